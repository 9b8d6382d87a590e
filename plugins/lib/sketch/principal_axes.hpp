// Principal component analysis of a sample of the rows, by a few steps of subspace iteration.
#pragma once

#include <vector>

#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

// Rows drawn with a fixed seed, less each column's median, which outliers do not move.
struct CentredSample {
  explicit CentredSample(const Points& points);
  CentredSample(const Points& points, Index most_rows);

  Index rows;
  Index columns;
  std::vector<double> centre;
  std::vector<double> cells;  // row after row
};

// A columns x count matrix, row after row, whose columns are the leading axes, roughly and in rough order.
// They are orthonormal to within columns x 2^-50, whatever the sample. `count` is at most the number of
// columns.
std::vector<double> principal_axes(const CentredSample& sample, Index count);

}  // namespace trivet::kernels
