// Distances as lines of unequal length, each a row of one triangle; and PHYLIP's distances, which are those
// or a square, under a line that counts the rows.
#pragma once

#include <span>

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// Which cells of a square matrix are listed.
struct Listed {
  bool lower = true;
  bool diagonal = true;
  bool upper = true;

  [[nodiscard]] Index in_row(Index row, Index order) const {
    return (lower ? row : 0) + (diagonal ? 1 : 0) + (upper ? order - 1 - row : 0);
  }
};

// The square distances whose listed cells are `numbers`, row after row. The others are their mirror images,
// or 0.
core::Value square_of(std::span<const double> numbers, Index order, Listed listed, std::string_view file,
                      const Control& control);

bool is_triangle(std::string_view bytes);

// Square distances, or if the rows have names, a table of those beside the square.
Table read_triangle(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
