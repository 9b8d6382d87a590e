// The preconditioners `jacobi` and `none`.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"

namespace trivet::eigen {

class DiagonalPreconditioner : public Preconditioner {
 public:
  // Divides by `diagonal`, or by nothing if it is empty.
  DiagonalPreconditioner(BlockKernels& kernels, RawVector<double> diagonal)
      : kernels_(kernels), inverse_(kernels, std::ssize(diagonal)) {
    if (diagonal.empty()) return;
    for (double& cell : diagonal) cell = 1 / cell;
    kernels.upload(diagonal.data(), inverse_.reshape(1));
  }

  void apply(Block residuals, Block out, double /*shift*/) override {
    kernels_.pick(residuals, successive_columns(0, residuals.columns), inverse_.get(), out);
  }

 private:
  BlockKernels& kernels_;
  BlockBuffer inverse_;
};

}  // namespace trivet::eigen
