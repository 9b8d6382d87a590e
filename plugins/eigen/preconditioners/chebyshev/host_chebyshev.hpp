// Chebyshev's recurrence on the host's threads, and on rows that are distributed among ranks.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/eigen/preconditioners/chebyshev/polynomial.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// It applies `polynomial` as that is at the time. If they fit in `spare_bytes`, it keeps a compact copy of
// the matrix and wide vectors, and is two or three times as fast. Else it keeps 8 bytes a row, and takes 48
// more while it is applied.
std::unique_ptr<Preconditioner> host_chebyshev(const Call& call, const RowScaledMatrix& matrix,
                                               const Polynomial& polynomial, const RowDistribution& rows,
                                               double spare_bytes);

}  // namespace trivet::eigen
