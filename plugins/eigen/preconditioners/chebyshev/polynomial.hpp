// The preconditioner `chebyshev`: a polynomial in the matrix, applied in float32 by Chebyshev's
// semi-iteration (Golub and Varga 1961).
//
// Let p be Chebyshev's polynomial for the interval from `cut` to the top of the spectrum, scaled so that
// p(shift) = 1. Then M = q(S A) S, with q(t) = (1 - p(t)) / (t - shift), which is positive. If r is the
// residual of a vector x and the shift is its Ritz value, then x - M r = p(S A) x. So LOBPCG searches the
// vectors of Chebyshev-filtered subspace iteration (Zhou, Saad, Tiago and Chelikowsky 2006), while float32
// rounds only their corrections.
#pragma once

#include <vector>

#include "plugins/eigen/preconditioners/chebyshev/scaled_matrix.hpp"

namespace trivet::eigen {

struct Polynomial {
  double cut = 0;
  int degree = 1;              // of p
  std::vector<double> shifts;  // one for each column, or one for all. None is above the cut
};

// For each degree, p at a value below the cut grows by e to this power.
double growth_rate(const SpectrumBounds& spectrum, double cut, double value);

// The columns that share each pass over the matrix: one vector of AVX2.
inline constexpr int kMostLanes = 8;

// A step is w(k + 1) = product G w(k) + gap (S r - w(k)) - previous w(k - 1), with these for each lane.
struct StepWeights {
  float product[kMostLanes];
  float gap[kMostLanes];
  float previous[kMostLanes];
};

// For the columns from `first` on, one for each degree. They begin with w(0) = 0, so w(1) is gap S r. Up to a
// positive factor, the last w is M r.
std::vector<StepWeights> step_weights(const SpectrumBounds& spectrum, const Polynomial& polynomial,
                                      int first);

}  // namespace trivet::eigen
