// The sparse Cholesky factorisation A = L L', and solves with it, on the host's threads and on several ranks.
//
// It takes three steps: elimination.hpp orders the matrix, layout.hpp gives L its supernodes, and numeric.hpp
// computes them. substitution.hpp solves.
#pragma once

#include <memory>

#include "plugins/lib/linalg/dense/block.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::linalg {

enum class Precision { kSingle, kDouble };

class Factor {
 public:
  virtual ~Factor() = default;

  // out = A^-1 in. The two are the same block, or do not overlap.
  virtual void solve(Block in, Block out) = 0;
  // The largest share of its diagonal entry that any row was raised by, to make the pivots positive.
  [[nodiscard]] virtual double largest_shift() const = 0;
};

// The diagonal of `matrix` is positive. The factor is that of the matrix plus `damping` times its diagonal,
// with more added where a pivot would not be positive. It takes this rank's rows of `plan.rows`.
std::unique_ptr<Factor> cholesky(const Call& call, const Csr& matrix, const SymbolicFactor& plan,
                                 Precision precision, double damping = 0);

}  // namespace trivet::linalg
