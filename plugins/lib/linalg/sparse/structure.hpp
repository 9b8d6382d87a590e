// Reads a sparse symmetric matrix's entries and diagonal, and guesses from samples what kind of problem made
// it.
#pragma once

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/device.hpp"

namespace trivet::linalg {

// Rows in one piece of a parallel pass: enough to hide the cost of handing it out.
inline constexpr Index kRowGrain = 4096;

// Calls body(row) for each of `rows`, in parallel.
template <class Body>
void for_each_row(const Device& device, Range rows, const Body& body) {
  device.for_ranges(rows.size(), kRowGrain, [&](Range piece, int /*worker*/) {
    for (Index row = rows.begin + piece.begin; row < rows.begin + piece.end; ++row) body(row);
  });
}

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
