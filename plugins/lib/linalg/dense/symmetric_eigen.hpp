// The eigenpairs of a dense symmetric matrix: Householder's reduction to tridiagonal form, then implicit QR
// iteration (Golub and Van Loan, section 8.3). The rotations are stored, and applied only to the vectors that
// are wanted.
#pragma once

#include <vector>

#include "plugins/lib/linalg/dense/block.hpp"
#include "trivet/call.hpp"

namespace trivet::linalg {

// Up to this order, the dense algebra starts no parallel loop, and so may run inside one.
inline constexpr Index kMostSerialOrder = 128;

struct Spectrum {
  std::vector<double> values;   // all, ascending
  std::vector<double> vectors;  // those of the lowest, one after another
};

// It reads the upper triangle of `cells`, row after row. The errors
// are a few roundings of the largest value. The result does not depend on the threads.
Spectrum lowest_pairs(const Call& call, const double* cells, Index order, Index keep);

}  // namespace trivet::linalg
