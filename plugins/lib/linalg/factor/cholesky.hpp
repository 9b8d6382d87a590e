// The preconditioner `cholesky`: solves with a sparse factor of the matrix, on the host.
#pragma once

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::eigen {

enum class Precision { kSingle, kDouble };

class Factor : public Preconditioner {
 public:
  // The largest share of its diagonal entry that any row was raised by, to make the pivots positive.
  [[nodiscard]] virtual double largest_shift() const = 0;
};

// The diagonal of `matrix` is positive. The factor is that of the matrix plus `damping` times its diagonal,
// and M is the inverse of that sum, with no other factor. It takes this rank's rows of `plan.rows`.
std::unique_ptr<Factor> cholesky(const Call& call, const Csr& matrix, const Elimination& plan,
                                 Precision precision, double damping = 0);

}  // namespace trivet::eigen
