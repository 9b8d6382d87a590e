// Facts about a matrix's rows that several parts of the solver need.
#pragma once

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/device.hpp"

namespace trivet::linalg {

// Rows in one piece of a parallel pass: enough to hide the cost of handing it out.
inline constexpr Index kRowGrain = 4096;

// Zero if it is not stored.
double entry(const Csr& matrix, Index row, Index column);

RawVector<double> diagonal(const Device& device, const Csr& matrix);

// The unknowns that a finite-element node has: the largest of 6, 3 and 2 for which the matrix consists of
// well-filled square blocks of that size, judged from a sample of rows. Otherwise 1.
int node_size(const Csr& matrix);

// The mean length of the runs of rows that have the same columns, from a sample.
double run_length(const Csr& matrix);

// Whether the matrix is close to a Laplacian, whose one near-null vector is positive and smooth. Its diagonal
// is positive.
bool diffusion_like(const Csr& matrix);

}  // namespace trivet::linalg
