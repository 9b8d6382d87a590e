// The SIMD kernels of the dense eigensolver: the symmetric product of its reduction, and the reflectors and
// rotations that make its vectors. Each works on one thread.
#pragma once

#include <vector>

#include "trivet/device.hpp"
#include "trivet/memory.hpp"

namespace trivet::linalg {

// A symmetric matrix is padded with zeros to whole tiles of this size. Only the tiles on and above the
// diagonal are read.
inline constexpr Index kSymmetricTile = 8;

// y += A x, as far as it comes from the rows of tiles that begin at `first`, `first + stride`, ... and their
// mirror images. `order` is the padded one.
void add_symmetric_product(const double* matrix, Index order, Index first, Index stride, const double* x,
                           double* y);

struct Rotation {
  double cosine, sine;
};

// Z' A Z is diagonal for Z = H(0) H(1) ... G(0)' G(1)' ..., with H(j) = I - v v' and rotations G.
struct Diagonalisation {
  Index order = 0;
  Index step = 0;
  RawVector<double> reflectors;  // v, `step` apart; that of H(j) is zero up to cell j
  std::vector<Range> sweeps;     // each rotates rows i and i + 1 for the i in its range, ascending
  RawVector<Rotation> rotations;
};

// The columns that `multiply_by_vectors` takes at once.
inline constexpr Index kStripColumns = 32;

// strip = Z strip, in at least its first `columns` columns.
void multiply_by_vectors(const Diagonalisation& z, double* strip, Index columns);

}  // namespace trivet::linalg
