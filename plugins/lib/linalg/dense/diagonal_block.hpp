// The inverse Cholesky factor of a small dense block, such as the diagonal block of a panel of a sparse
// factor.
#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::linalg {

// Factors the lower triangle of `block` + shift I = D D', and replaces the block by D^-T. Changes nothing,
// and returns false, at a pivot that rounding could have made up. It eliminates in [block I], which leaves
// D^-1 on the right.
template <class T>
bool invert_diagonal_block(T* block, Index width, double shift, std::vector<double>& room,
                           double least_pivot = 4 * std::numeric_limits<T>::epsilon()) {
  room.assign(2 * width * width, 0);
  const auto left = [&](Index row) { return &room[2 * row * width]; };
  const auto right = [&](Index row) { return left(row) + width; };
  for (Index i = 0; i < width; ++i) {
    for (Index j = i; j < width; ++j) left(i)[j] = block[j * width + i];
    left(i)[i] += shift;
    right(i)[i] = 1;
  }
  for (Index k = 0; k < width; ++k) {
    double* __restrict pivot_row = left(k);
    if (!(pivot_row[k] > least_pivot)) return false;
    const double scale = 1 / std::sqrt(pivot_row[k]);
    const Index end = width + k + 1;
    for (Index j = k; j < end; ++j) pivot_row[j] *= scale;
    for (Index i = k + 1; i < width; ++i) {
      double* __restrict row = left(i);
      for (Index j = i; j < end; ++j) row[j] -= pivot_row[i] * pivot_row[j];
    }
  }
  for (Index i = 0; i < width; ++i) {
    for (Index j = 0; j < width; ++j) block[i * width + j] = static_cast<T>(right(j)[i]);
  }
  return true;
}

}  // namespace trivet::linalg
