// What the solvers ask of a preconditioner.
#pragma once

#include <span>

#include "block.hpp"

namespace trivet::eigen {

// An approximate inverse M of A, symmetric and positive definite also where A is only semidefinite.
class Preconditioner {
 public:
  Preconditioner() = default;
  Preconditioner(const Preconditioner&) = delete;
  Preconditioner& operator=(const Preconditioner&) = delete;
  virtual ~Preconditioner() = default;

  // out = M residuals, up to one positive factor. Both blocks have the same columns, any number of them, and
  // do not overlap. Each residual has length 1 or 0. `shift` is the least current eigenvalue estimate.
  virtual void apply(Block residuals, Block out, double shift) = 0;

  // While this is not 0, LOBPCG iterates at least so many vectors, so that `learn` has enough to go by.
  [[nodiscard]] virtual int vectors_wanted() const { return 0; }

  // Called after every LOBPCG step with the Ritz vectors, ascending, and |Ax - value Bx| / |value Bx| of
  // each. Returns true if the preconditioner rebuilt itself from them.
  virtual bool learn(Block /*vectors*/, std::span<const double> /*values*/,
                     std::span<const double> /*relative_residuals*/) {
    return false;
  }
};

}  // namespace trivet::eigen
