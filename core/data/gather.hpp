// Copies some rows of a value.
#pragma once

#include <span>

#include "core/base/options.hpp"
#include "core/data/value.hpp"

namespace trivet::core {

// Row i of the result is row rows[i] of `value`. Distances and square sparse matrices lose the same columns
// as rows; only they take -1, for a row of NaN or of no entries, and a sparse matrix's rows must ascend.
Value gather_rows(const Value& value, std::span<const Index> rows, const files::Control& control);

// The same for distances, as TRIVET_SQUARE or TRIVET_CONDENSED.
Value gather_distances(const Value& distances, std::span<const Index> rows, trivet_kind kind,
                       const files::Control& control);

// 0, 1 ... count - 1.
std::vector<Index> first_numbers(Index count);

Value vector_of(std::span<const Index> numbers);

}  // namespace trivet::core
