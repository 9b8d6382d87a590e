// The methods that solve one connected problem. The driver picks among them.
#pragma once

#include "plugins/eigen/methods/operators.hpp"
#include "plugins/eigen/methods/rayleigh_ritz.hpp"
#include "plugins/eigen/planning/adaptive_preconditioner.hpp"

namespace trivet::eigen {

// What an iterative method works with.
struct Iteration {
  const Context& context;
  const Problem& problem;
  DistributedKernels& kernels;
  const Operators& operators;
  AdaptivePreconditioner& preconditioner;
  std::shared_ptr<const RowDistribution> rows;  // as in Eigenpairs

  // Adds a step to the history.
  void record(Eigenpairs& pairs, double error_bound) const {
    pairs.history.push_back(error_bound);
    context.call.progress("iterating", static_cast<double>(pairs.history.size()));
  }
};

// It goes on from the history and any vectors of `earlier`, which must come from a search for the smallest.
Eigenpairs lobpcg(const Iteration& iteration, Eigenpairs earlier = {});

// It needs an exact preconditioner. The pairs have their true residuals, which may miss the tolerance. There
// is only a history if it cannot vouch that they are the smallest.
Eigenpairs lanczos(const Iteration& iteration);

// Conjugate gradients or steepest descent, as the settings say. Its pairs too have their true residuals, or
// are missing.
Eigenpairs rayleigh_descent(const Iteration& iteration);

// Whether A and B seem to have a null vector in common, after a method has `found` their smallest pairs.
bool meets_common_null_vector(const Iteration& iteration, const Eigenpairs& found);

// A dense solve, not yet certified. It gives nothing if `accuracy` cannot tell which values are the smallest.
Eigenpairs solve_dense(const Call& call, const Problem& problem, Accuracy accuracy);

}  // namespace trivet::eigen
