// Solves a small problem as a dense one, and measures the residuals with the sparse matrices.
#include <algorithm>
#include <cmath>

#include "plugins/eigen/methods/methods.hpp"

namespace trivet::eigen {
namespace {

DenseMatrix as_dense(const Csr& matrix) {
  DenseMatrix dense(static_cast<int>(matrix.rows), static_cast<int>(matrix.rows));
  for (int row = 0; row < dense.rows; ++row) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      dense(row, matrix.columns[at]) = matrix.values[at];
    }
  }
  return dense;
}

DenseMatrix times(const Csr& matrix, const DenseMatrix& vectors) {
  DenseMatrix product(vectors.rows, vectors.columns);
  for (int row = 0; row < vectors.rows; ++row) {
    double* __restrict sums = &product(row, 0);
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const double* cells = &vectors.cells[Index{matrix.columns[at]} * vectors.columns];
      for (int j = 0; j < vectors.columns; ++j) sums[j] += matrix.values[at] * cells[j];
    }
  }
  return product;
}

// For each column, the sum of term(cell) over its cells.
template <class Term>
std::vector<double> column_sums(const DenseMatrix& shape, const Term& term) {
  std::vector<double> sums(shape.columns);
  for (int row = 0; row < shape.rows; ++row) {
    for (int j = 0; j < shape.columns; ++j) sums[j] += term(row, j);
  }
  return sums;
}

}  // namespace

Eigenpairs solve_dense(const Call& call, const Problem& problem, Accuracy accuracy) {
  constexpr double kWidestRange = 1e6;  // the last value kept is then known to nine digits
  const int k = problem.target.count;
  const RitzStep found = dense_pairs(
      call, {as_dense(problem.matrix), problem.mass ? as_dense(*problem.mass) : DenseMatrix()}, k, accuracy);
  const double largest = std::max(found.values.back(), -found.values.front());
  if (accuracy == Accuracy::kOfLargest && largest > kWidestRange * std::abs(found.values[k - 1])) return {};

  const DenseMatrix& x = found.coefficients;
  const DenseMatrix ax = times(problem.matrix, x);
  const DenseMatrix bx = problem.mass ? times(*problem.mass, x) : x;
  const std::vector<double> values = accuracy == Accuracy::kOfEach
                                         ? found.values
                                         : column_sums(x, [&](int i, int j) { return x(i, j) * ax(i, j); });
  const auto residuals =
      column_sums(x, [&](int i, int j) { return std::pow(ax(i, j) - values[j] * bx(i, j), 2); });
  const auto weighted = column_sums(x, [&](int i, int j) { return bx(i, j) * bx(i, j); });
  Eigenpairs pairs{.vectors = RawVector<double>(x.cells.begin(), x.cells.end())};
  for (int j = 0; j < k; ++j) {
    pairs.ritz_values.push_back({values[j], std::sqrt(residuals[j]), std::sqrt(weighted[j])});
  }
  return pairs;
}

}  // namespace trivet::eigen
