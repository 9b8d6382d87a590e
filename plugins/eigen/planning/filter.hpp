// Chooses the cut and the degree of each Chebyshev polynomial that a solve applies.
//
// As a filter it damps all values above the block's Ritz values, and is as long as the slowest pair needs. A
// pair then gains sqrt(gap / width) e-folds twice over with each product, as in Lanczos's method. But the
// products are in float32, on eight vectors at once, and no sums over rows come between them.
#pragma once

#include <span>

#include "plugins/eigen/preconditioners/chebyshev/polynomial.hpp"
#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// A column of LOBPCG's block that adds a direction.
struct MovingColumn {
  int column = 0;
  double tolerance = 0;  // that it has yet to meet; infinite for a guard vector
};

// For random vectors.
Polynomial first_filter(const SpectrumBounds& spectrum);

// For the residuals of some of the block's columns, after filters of `products` degrees in all.
Polynomial next_filter(const SpectrumBounds& spectrum, std::span<const RitzValue> block,
                       std::span<const MovingColumn> moving, Index products);

// An approximate inverse of a positive semidefinite matrix, the same at each step.
Polynomial inverse_polynomial(const SpectrumBounds& spectrum);

}  // namespace trivet::eigen
