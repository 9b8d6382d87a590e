// NumPy's .npy format.
#pragma once

#include <span>
#include <string>

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

inline bool is_npy(std::string_view bytes) { return bytes.starts_with(kNpyMagic); }

Table read_npy(Contents contents, const ReadOptions& options, const Control& control);

// What comes before the cells of a float64 or int64 array of one or two dimensions.
std::string npy_header(trivet_dtype dtype, std::span<const Index> shape);

}  // namespace trivet::files
