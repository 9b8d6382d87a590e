// The preconditioner `cholesky`: solves with a sparse factor of the matrix, on the host.
#pragma once

#include "plugins/eigen/cholesky/elimination.hpp"
#include "plugins/eigen/kernels.hpp"

namespace trivet::eigen {

enum class Precision { kSingle, kDouble };

// The diagonal of `matrix` is positive. The factor is that of the matrix plus `damping` times its diagonal,
// and M is the inverse of that sum, with no other factor.
std::unique_ptr<Preconditioner> cholesky(const Call& call, Kernels& kernels, const Csr& matrix,
                                         const Elimination& plan, Precision precision, double damping = 0);

}  // namespace trivet::eigen
