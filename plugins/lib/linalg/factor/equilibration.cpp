#include "plugins/lib/linalg/factor/equilibration.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {
namespace {

// The largest need(|a(row, j)|, j).
template <class Need>
double largest_need(std::span<const ScaledMatrix> terms, Index row, const Need& need) {
  double largest = 0;
  for (const auto& [matrix, factor] : terms) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      largest = std::max(largest, need(std::abs(factor * matrix.values[at]), matrix.columns[at]));
    }
  }
  return largest;
}

}  // namespace

// An entry a beside a diagonal entry d >= a needs a size of a^2 / d; beside a smaller one, both rows take a.
// Rows with no diagonal, such as those of Lagrange multipliers, have units of their own and adapt to the
// others.
RawVector<double> row_sizes(const Device& device, std::span<const ScaledMatrix> terms) {
  const Range rows{0, terms.front().matrix.rows};
  RawVector<double> diagonals(rows.end);
  for_each_row(device, rows, [&](Index row) {
    diagonals[row] = 0;
    for (const auto& [matrix, factor] : terms) diagonals[row] += std::abs(factor * entry(matrix, row, row));
  });
  RawVector<double> sizes(rows.end);
  for_each_row(device, rows, [&](Index row) {
    const double own = diagonals[row];
    if (own == 0) return;
    sizes[row] =
        std::max(own, largest_need(terms, row, [&](double cell, Index column) {
                   const double other = diagonals[column];
                   return cell * cell <= own * other || other == 0 ? 0 : cell * cell / std::max(cell, other);
                 }));
  });
  for_each_row(device, rows, [&](Index row) {
    if (diagonals[row] > 0) return;
    sizes[row] = largest_need(terms, row, [&](double cell, Index column) {
      return diagonals[column] > 0 ? cell * cell / sizes[column] : cell;
    });
  });
  return sizes;
}

}  // namespace trivet::linalg
