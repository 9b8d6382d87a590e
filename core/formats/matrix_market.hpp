// NIST's Matrix Market format.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// A comment that begins so holds one of `Table::remarks`.
inline constexpr std::string_view kMatrixMarketRemark = "%trivet: ";

bool is_matrix_market(std::string_view bytes);

// The cells are a finite CSR matrix with both triangles. It may be neither square nor symmetric.
Table read_matrix_market(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
