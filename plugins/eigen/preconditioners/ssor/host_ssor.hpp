// Symmetric successive over-relaxation (Young 1954), shifted by the current eigenvalue, in host memory. The
// triangular solves of the diagonal blocks run side by side.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/eigen/preconditioners/ssor/bordered.hpp"

namespace trivet::eigen {

// With A = D + L + L' and S = D - shift diag(B):  M = omega (2 - omega) (S + omega L')^-1 S (S + omega L)^-1.
std::unique_ptr<Preconditioner> host_ssor(const Device& device, const BorderedMatrix& matrix, double omega);

}  // namespace trivet::eigen
