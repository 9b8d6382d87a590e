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

// Rows are sized in rounds, from a first guess. That is the diagonal in the first round. Rows with none, such
// as those of Lagrange multipliers, have units of their own, and later rounds guess what makes their largest
// link to a sized row 1. Within a round, an entry a beside a guess d >= a needs a size of a^2 / d, and beside
// a smaller one both rows take a.
RawVector<double> row_sizes(const Device& device, std::span<const ScaledMatrix> terms) {
  constexpr int kRounds = 3;  // unknowns, their multipliers, and constraints on those
  const Range rows{0, terms.front().matrix.rows};
  RawVector<double> sizes(rows.end, 0);
  RawVector<double> guesses(rows.end);
  for (int round = 0; round <= kRounds && std::ranges::count(sizes, 0) > 0; ++round) {
    for_each_row(device, rows, [&](Index row) {
      guesses[row] = 0;
      if (round == 0) {
        for (const auto& [matrix, factor] : terms) guesses[row] += std::abs(factor * entry(matrix, row, row));
      } else if (sizes[row] == 0) {
        guesses[row] = largest_need(terms, row, [&](double cell, Index column) {
          return sizes[column] > 0 ? cell * cell / sizes[column] : (round == kRounds ? cell : 0);
        });
      }
    });
    for_each_row(device, rows, [&](Index row) {
      const double own = guesses[row];
      if (own == 0) return;
      const auto need = [&](double cell, Index column) {
        const double other = guesses[column];
        return cell * cell <= own * other || other == 0 ? 0 : cell * cell / std::max(cell, other);
      };
      sizes[row] = std::max(own, largest_need(terms, row, need));
    });
  }
  return sizes;
}

}  // namespace trivet::linalg
