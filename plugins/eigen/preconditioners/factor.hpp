// The preconditioner `cholesky`: M is the inverse of the matrix, through its sparse factor on the host.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/lib/linalg/factor/cholesky.hpp"

namespace trivet::eigen {

class FactorPreconditioner : public Preconditioner {
 public:
  explicit FactorPreconditioner(std::unique_ptr<Factor> factor) : factor_(std::move(factor)) {}

  void apply(Block residuals, Block out, double /*shift*/) override { factor_->solve(residuals, out); }

 private:
  std::unique_ptr<Factor> factor_;
};

}  // namespace trivet::eigen
