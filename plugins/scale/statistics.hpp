// Where each column lies and how far it spreads, as scikit-learn's scalers measure it.
#pragma once

#include <algorithm>
#include <vector>

#include "trivet/device.hpp"
#include "trivet/views.hpp"

namespace trivet::scale {

// A cell x becomes (x - centre) / spread. A column that does not vary has spread 1.
struct ColumnScale {
  double centre = 0;
  double spread = 1;
};

std::vector<ColumnScale> mean_and_deviation(const Array& points, const Device& device);
std::vector<ColumnScale> least_and_range(const Array& points, const Device& device);
std::vector<ColumnScale> median_and_quartile_range(const Array& points, const Device& device);

// Enough rows to outweigh handing out a task.
inline Index rows_per_task(const Array& points) {
  return std::max<Index>(64, (1 << 16) / std::max<Index>(1, points.columns()));
}

// Calls visit(row, column, value) for the cells of these rows; those of a column in order. The inner loop
// runs along memory, so that it compiles to vector code.
template <class Visit>
void for_cells(const Array& points, Range rows, const Visit& visit) {
  const Index columns = points.columns();
  const Index down = points.raw().row_stride;
  const Index across = points.raw().column_stride;
  with_cells(points.dtype(), points.raw().data, [&](const auto* cells) {
    if (across == 1) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        for (Index c = 0; c < columns; ++c) visit(row, c, static_cast<double>(cells[row * down + c]));
      }
      return;
    }
    for (Index c = 0; c < columns; ++c) {
      for (Index row = rows.begin; row < rows.end; ++row)
        visit(row, c, static_cast<double>(cells[row * down + c * across]));
    }
  });
}

}  // namespace trivet::scale
