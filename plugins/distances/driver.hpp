// The step `distances`: every pair of rows, for steps and programs that take a distance matrix.
#pragma once

#include "plugins/distances/gower.hpp"
#include "plugins/lib/distance/pairs.hpp"
#include "trivet/plugin.hpp"

namespace trivet::distances {

// Where the output keeps each pair. A row's cells are consecutive, and rows follow each other.
struct Layout {
  Index rows;
  bool condensed;

  [[nodiscard]] TRIVET_PORTABLE Index first_column(Index row) const { return condensed ? row + 1 : 0; }
  // The cell of the row's first column. That of `rows` is the end.
  [[nodiscard]] TRIVET_PORTABLE Index start(Index row) const {
    return condensed ? row * (2 * rows - row - 1) / 2 : row * rows;
  }
  [[nodiscard]] TRIVET_PORTABLE Index cell(Index row, Index column) const {
    return start(row) + column - first_column(row);
  }
};

// Each fills every cell of `out`.
struct Kernels {
  void (*reduced_distances)(const Call& call, const kernels::PairDistances& pairs, Layout layout,
                            double* out);
  void (*gower)(const Call& call, const GowerRows& rows, Layout layout, double* out);
  bool gives_distances = false;  // `reduced_distances` has also taken distance_from_reduced()
};

Declaration declare();
// With the time for one cell of the output, and for one column of it.
Estimate estimate(const Call& call, double cell_seconds, double term_seconds);
void run(const Call& call, const Kernels& kernels);

}  // namespace trivet::distances
