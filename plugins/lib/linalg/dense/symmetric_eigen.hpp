// The lowest eigenpairs of a dense symmetric matrix.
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

// Householder's reduction and QR iteration. It reads the upper triangle of `cells`, row after row. The errors
// are a few roundings of the largest value. The result does not depend on the threads.
Spectrum lowest_pairs(const Call& call, const double* cells, Index order, Index keep);

}  // namespace trivet::linalg
