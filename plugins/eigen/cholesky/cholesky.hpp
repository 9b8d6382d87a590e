// The preconditioner `cholesky`: solves with a sparse factor of the matrix, on the host.
#pragma once

#include "plugins/eigen/cholesky/elimination.hpp"
#include "plugins/eigen/kernels.hpp"

namespace trivet::eigen {

enum class Precision { kSingle, kDouble };

// The diagonal of `matrix` is positive.
std::unique_ptr<Preconditioner> cholesky(const Call& call, Kernels& kernels, const Csr& matrix,
                                         const Elimination& plan, Precision precision);

}  // namespace trivet::eigen
