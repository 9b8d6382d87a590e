// Scales a symmetric matrix so that no entry exceeds 1, as the pivot tests of an indefinite factor assume.
#pragma once

#include "plugins/lib/linalg/factor/assembly.hpp"

namespace trivet::linalg {

// A size d(i) for each row of a sum of matrices, such that |a(i, j)|^2 <= d(i) d(j) in each of them. For a
// definite matrix it is the diagonal's magnitude, and for an empty row 0.
RawVector<double> row_sizes(const Device& device, std::span<const ScaledMatrix> terms);

}  // namespace trivet::linalg
