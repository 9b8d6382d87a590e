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
inline Index rows_per_task(const Array& points) { return std::max<Index>(64, (1 << 16) / points.columns()); }

// Calls visit(row, column, value) for the cells of these rows, in order.
template <class Visit>
void for_cells(const Array& points, Range rows, const Visit& visit) {
  const trivet_value raw = points.raw();
  with_cells(raw.dtype, raw.data, [&](const auto* cells) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index c = 0; c < raw.columns; ++c)
        visit(row, c, static_cast<double>(cells[row * raw.row_stride + c * raw.column_stride]));
    }
  });
}

}  // namespace trivet::scale
