// What the solvers ask of a preconditioner.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"

namespace trivet::eigen {

// An approximate inverse M of A, symmetric and positive definite also where A is only semidefinite.
class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;
  virtual ~Preconditioner() = default;

  // out = M residuals, up to one positive factor. The two are the same block, or have the same columns and do
  // not overlap. No cell of a residual exceeds 1. `shift` is the least current eigenvalue estimate.
  virtual void apply(Block residuals, Block out, double shift) = 0;
};

}  // namespace trivet::eigen
