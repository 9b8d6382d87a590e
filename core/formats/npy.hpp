// NumPy's .npy format.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

inline bool is_npy(std::string_view bytes) { return bytes.starts_with(kNpyMagic); }

Table read_npy(Contents contents, const ReadOptions& options, const Control& control);

// An array of any shape and type, where it lies.
struct NpyArray {
  std::string_view type;  // such as "f4", without the byte order
  bool swapped = false;
  bool by_columns = false;
  std::vector<Index> shape;
  std::string_view cells;  // and whatever follows them

  // Of an array that `require_numbers` has passed.
  [[nodiscard]] Index cell_count() const;
};

// These two throw `BadInput`, placed at `file`. The second wants real numbers, and all that the shape claims.
NpyArray npy_array(const std::string& file, std::string_view bytes);
void require_numbers(const std::string& file, const NpyArray& array);

// Of an array that `require_numbers` has passed, `count` cells in the order in which they lie.
void copy_numbers(const NpyArray& array, Index first, Index count, double* to);

// What comes before the cells of an array of at most two dimensions, whose type is such as "<f8".
std::string npy_header(std::string_view type, std::span<const Index> shape);

}  // namespace trivet::files
