// A matrix with scaled rows, S A, and what can be told of its spectrum from its entries.
//
// With S the inverse of a diagonal B, its values are those of A x = value B x. With S the inverse of A's
// diagonal, they are those that Jacobi's preconditioner leaves.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/device.hpp"

namespace trivet::eigen {

struct SpectrumBounds {
  double bottom = 0;  // no value lies outside these two, by Gershgorin's theorem
  double top = 0;
  double mean = 0;  // of the values, and their standard deviation, from a sample of rows
  double deviation = 0;

  [[nodiscard]] double width() const { return top - bottom; }
};

struct RowScaledMatrix {
  Csr matrix;
  RawVector<double> scales;  // S; empty for the identity
  double largest_scale = 1;
  SpectrumBounds spectrum;

  [[nodiscard]] double scale(Index row) const { return scales.empty() ? 1 : scales[row]; }

  // The recurrence works on G = (top - S A) / width, whose values lie in [0, 1] and so suit float32.
  // This turns a row's entries off the diagonal into those of G.
  [[nodiscard]] double row_factor(Index row) const { return -scale(row) / spectrum.width(); }
  [[nodiscard]] float diagonal(Index row) const;
  // By which a residual's cell is multiplied.
  [[nodiscard]] double weight(Index row) const { return scale(row) / largest_scale; }
};

// S is the inverse of `divisors`, or the identity if there are none.
RowScaledMatrix scaled_matrix(const Device& device, const Csr& matrix, RawVector<double> divisors);

}  // namespace trivet::eigen
