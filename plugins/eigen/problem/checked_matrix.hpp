// Refuses matrices that the solvers cannot take, and puts the others in the form they expect.
#pragma once

#include "plugins/eigen/problem/problem.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// An input as a square, finite, exactly symmetric matrix whose squares neither overflow nor vanish.
struct CheckedMatrix {
  Csr csr;
  int exponent = 0;  // the input is `csr` times 2 to this power, which is even
  SparseRows copy;   // what `csr` points into, unless the input would do as it was
};

CheckedMatrix checked_stiffness(const Call& call);
// Refuses what its diagonal shows not to be positive semidefinite.
void check_diagonal(const Device& device, const CheckedMatrix& stiffness, const LaplacianBounds& laplacian);
// Also refuses what its 1 x 1 and 2 x 2 minors, or a few steps of conjugate gradients, show not to be
// positive definite.
CheckedMatrix checked_mass(const Call& call, const CheckedMatrix& stiffness);

}  // namespace trivet::eigen
