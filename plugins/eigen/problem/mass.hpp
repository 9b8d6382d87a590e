// Judges the mass B once, before any solve, so that whether it is accepted depends on nothing else.
//
// Finite-element programs write singular masses: lumping leaves the rotations none, and reduced integration
// leaves some motions none. Rounding then makes those directions slightly negative.
#pragma once

#include "plugins/eigen/problem/checked_matrix.hpp"

namespace trivet::eigen {

enum class MassKind { kDefinite, kUndecided, kSingular };

// What conjugate gradients show B to be. Throws
// BadInput if its diagonal, a 2 x 2 minor or such a search shows it to be more negative than rounding
// explains.
MassKind judge_mass(const Call& call, const CheckedMatrix& mass);

// Throws BadInput for a row that is zero in both: any number would be an eigenvalue.
void refuse_empty_rows(const Csr& matrix, const Csr& mass);

}  // namespace trivet::eigen
