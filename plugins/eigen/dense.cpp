#include <cmath>

#include "plugins/eigen/methods.hpp"
#include "plugins/eigen/small_algebra.hpp"

namespace trivet::eigen {
namespace {

Small as_dense(const Csr& matrix) {
  Small dense(static_cast<int>(matrix.rows), static_cast<int>(matrix.rows));
  for (int row = 0; row < dense.rows; ++row) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      dense(row, matrix.columns[at]) = matrix.values[at];
    }
  }
  return dense;
}

double row_times_column(const Csr& matrix, int row, const Small& vectors, int column) {
  double sum = 0;
  for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
    sum += matrix.values[at] * vectors(matrix.columns[at], column);
  }
  return sum;
}

}  // namespace

Pairs solve_dense(const Problem& problem) {
  const RitzStep found =
      dense_pairs({as_dense(problem.matrix), problem.mass ? as_dense(*problem.mass) : Small()}, problem.k);
  const Small& vectors = found.coefficients;
  Pairs pairs{.vectors = RawVector<double>(vectors.cells.size())};
  std::ranges::copy(vectors.cells, pairs.vectors.begin());
  for (int j = 0; j < problem.k; ++j) {
    double residual = 0;
    double weighted = 0;
    for (int row = 0; row < vectors.rows; ++row) {
      const double bx = problem.mass ? row_times_column(*problem.mass, row, vectors, j) : vectors(row, j);
      const double miss = row_times_column(problem.matrix, row, vectors, j) - found.values[j] * bx;
      residual += miss * miss;
      weighted += bx * bx;
    }
    pairs.readings.push_back({found.values[j], std::sqrt(residual), std::sqrt(weighted)});
  }
  return pairs;
}

}  // namespace trivet::eigen
