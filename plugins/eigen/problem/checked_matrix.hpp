// Refuses matrices that the solvers cannot take, and puts the others in the form they expect.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// The input `name` as a square, finite, exactly symmetric matrix whose squares neither overflow nor vanish.
struct CheckedMatrix {
  Csr csr;
  int exponent = 0;  // the input is `csr` times 2 to this power, which is even
  SparseRows copy;   // what `csr` points into, unless the input would do as it was
};

// Also refuses what its diagonal shows not to be positive semidefinite.
CheckedMatrix checked_stiffness(const Call& call);
// Also refuses what its 1 x 1 and 2 x 2 minors show not to be positive definite.
CheckedMatrix checked_mass(const Call& call, Index rows);

}  // namespace trivet::eigen
