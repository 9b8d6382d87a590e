// The products with A and B, on the backend, and the treatment of rows that a penalty holds at zero.
#pragma once

#include "plugins/eigen/kernels/distributed_kernels.hpp"
#include "plugins/eigen/problem/problem.hpp"
#include "trivet/declaration.hpp"

namespace trivet::eigen {

class Operators {
 public:
  Operators(DistributedKernels& kernels, const Problem& problem);

  // y = A x.
  void multiply(Block x, Block y) const {
    if (x.columns > 0) matrix_->multiply(x, y);
  }
  // B x: made in `room`, or x itself where there is no mass.
  Block times_mass(Block x, BlockBuffer& room) const;
  [[nodiscard]] bool has_mass() const { return mass_ != nullptr; }

  // Finite-element programs often hold an unknown at zero by a penalty such as 1e30 on its diagonal. An error
  // in that row has too little energy for a Rayleigh quotient to see, and still dominates the residual. So
  // such rows are solved for directly: x(i) -= r(i) / a(i, i). Returns false if there are none.
  bool settle_penalty_rows(Block x, Block residuals, std::span<const double> values, BlockBuffer& room) const;

 private:
  void find_penalty_rows(const Problem& problem);

  DistributedKernels& kernels_;
  std::unique_ptr<Operator> matrix_;
  std::unique_ptr<Operator> mass_;
  BlockBuffer penalty_weights_;  // 1 / a(i, i) in penalty rows, and else 0
  double least_penalty_ = kInfinity;
};

}  // namespace trivet::eigen
