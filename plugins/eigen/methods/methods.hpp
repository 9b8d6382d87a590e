// The methods that solve one connected problem.
#pragma once

#include "plugins/eigen/methods/rayleigh_ritz.hpp"
#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// Locally optimal block preconditioned conjugate gradients (Knyazev 2001).
Eigenpairs lobpcg(const Context& context, const Problem& problem);

// Conjugate gradients on the Rayleigh quotient, or steepest descent: one pair after the other.
Eigenpairs rayleigh_descent(const Context& context, const Problem& problem);

// A dense solve, not yet certified. It gives nothing if `accuracy` cannot tell which values are the lowest.
Eigenpairs solve_dense(const Call& call, const Problem& problem, Accuracy accuracy);

}  // namespace trivet::eigen
