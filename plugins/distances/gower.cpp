#include "plugins/distances/gower.hpp"

#include <algorithm>

#include "trivet/declaration.hpp"

namespace trivet::distances {

GowerRows::GowerRows(const Table& table) : columns(table.columns()), cells(table.rows() * columns) {
  for (Index c = 0; c < columns; ++c) {
    const Column column = table[c];
    double least = kInfinity;
    double most = -kInfinity;
    for (Index row = 0; row < table.rows(); ++row) {
      if (column.is_gap(row)) continue;
      least = std::min(least, column[row]);
      most = std::max(most, column[row]);
      if (!std::isfinite(most - least))
        throw BadInput("with this value, the column's range is not finite", {"points", row, c});
    }
    const double range = column.is_text() || most <= least ? 1 : most - least;
    for (Index row = 0; row < table.rows(); ++row)
      cells[row * columns + c] = column.is_gap(row) ? NAN : (column[row] - least) / range;
  }
}

}  // namespace trivet::distances
