// The Chebyshev smoother's two needs: the largest eigenvalue of a level, by a few Lanczos steps, and the
// weights of its steps.
#pragma once

#include <cmath>
#include <numbers>

#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

namespace trivet::eigen::amg {

// An estimate from above of the largest eigenvalue.
float spectral_top(const Device& device, const BlockMatrix& matrix);

// The weight of step `step` of `steps` in x += weight (b - A x). Together they make Chebyshev's polynomial of
// the fourth kind, which needs no lower end of the spectrum (Lottes 2023). It damps the most energy.
inline float smoothing_weight(float top, int step, int steps) {
  const double sine = std::sin((step + 1) * std::numbers::pi / (2 * steps + 1));
  return static_cast<float>(1 / (top * sine * sine));
}

}  // namespace trivet::eigen::amg
