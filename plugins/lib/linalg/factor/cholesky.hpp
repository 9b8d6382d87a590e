// The sparse Cholesky factorisation A = L L', and solves with it, on the host's threads and on several ranks.
//
// It takes three steps: elimination.hpp orders the matrix, layout.hpp gives L its supernodes, and numeric.hpp
// computes them.
#pragma once

#include <optional>

#include "plugins/lib/linalg/dense/block.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::linalg {

enum class Precision { kSingle, kDouble };

// How many eigenvalues of a symmetric matrix are of each sign. Zero is what rounding cannot tell from it.
struct Inertia {
  Index negative = 0;
  Index zero = 0;
  Index positive = 0;

  bool operator==(const Inertia&) const = default;
};

class Factor {
 public:
  virtual ~Factor() = default;

  // out = A^-1 in. The two are the same block, or do not overlap.
  virtual void solve(Block in, Block out) = 0;
  // The largest share of its diagonal entry that any row was raised by, to make the pivots positive.
  [[nodiscard]] virtual double largest_shift() const = 0;
  // The matrix's own, by Sylvester's law. A Cholesky factor can tell it only in float64, with no damping, and
  // if every pivot before the last panel of each tree was clearly positive. All ranks must call it.
  [[nodiscard]] virtual std::optional<Inertia> inertia(const Call& call) const = 0;
};

// The diagonal of `matrix` is positive. The factor is that of the matrix plus `damping` times its diagonal,
// with more added where a pivot would not be positive. It takes this rank's rows of `plan.rows`.
std::unique_ptr<Factor> cholesky(const Call& call, const Csr& matrix, const SymbolicFactor& plan,
                                 Precision precision, double damping = 0);

}  // namespace trivet::linalg
