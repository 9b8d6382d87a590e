#include "plugins/lib/linalg/dense/symmetric_eigen_kernels.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/linalg/dense/symmetric_eigen_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::linalg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Tile = hn::CappedTag<double, kSymmetricTile>;
// Enough independent sums to hide the latency of a multiply-add.
constexpr int kStripVectors = 4;

void symmetric_product(const double* matrix, Index order, Index first, Index stride, const double* x,
                       double* y) {
  const Tile d;
  const Index lanes = hn::Lanes(d);
  for (Index row = first; row < order; row += stride) {
    const double* cells = matrix + row * order;
    hn::Vec<Tile> sums[kSymmetricTile];
    hn::Vec<Tile> weights[kSymmetricTile];
#pragma GCC unroll 8
    for (int i = 0; i < kSymmetricTile; ++i) {
      sums[i] = hn::Zero(d);
      weights[i] = hn::Set(d, x[row + i]);
    }
    for (Index column = row; column < order; column += lanes) {
      const auto across = hn::LoadU(d, x + column);
      auto mirrored = hn::LoadU(d, y + column);
#pragma GCC unroll 8
      for (int i = 0; i < kSymmetricTile; ++i) {
        const auto part = hn::LoadU(d, cells + i * order + column);
        sums[i] = hn::MulAdd(part, across, sums[i]);
        mirrored = hn::MulAdd(part, weights[i], mirrored);
      }
      if (column >= row + kSymmetricTile) hn::StoreU(mirrored, d, y + column);
    }
#pragma GCC unroll 8
    for (int i = 0; i < kSymmetricTile; ++i) y[row + i] += hn::GetLane(hn::SumOfLanes(d, sums[i]));
  }
}

// The row that two successive rotations share stays in registers.
void rotate_back(const Diagonalisation& z, double* strip) {
  const Tile d;
  const Index lanes = hn::Lanes(d);
  const Rotation* rotation = z.rotations.data() + z.rotations.size();
  for (auto sweep = z.sweeps.rbegin(); sweep != z.sweeps.rend(); ++sweep) {
    double* row = strip + sweep->end * kStripColumns;
    hn::Vec<Tile> lower[kStripVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kStripVectors; ++v) lower[v] = hn::LoadU(d, row + v * lanes);
    for (Index left = sweep->size(); left > 0; --left, row -= kStripColumns) {
      --rotation;
      const auto cosine = hn::Set(d, rotation->cosine);
      const auto sine = hn::Set(d, rotation->sine);
#pragma GCC unroll 4
      for (int v = 0; v < kStripVectors; ++v) {
        const auto upper = hn::LoadU(d, row - kStripColumns + v * lanes);
        hn::StoreU(hn::MulAdd(cosine, lower[v], hn::Mul(sine, upper)), d, row + v * lanes);
        lower[v] = hn::NegMulAdd(sine, lower[v], hn::Mul(cosine, upper));
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < kStripVectors; ++v) hn::StoreU(lower[v], d, row + v * lanes);
  }
}

// One pass applies reflector j, and measures the strip along the one before it. The last is all zeros.
void reflect_back(const Diagonalisation& z, double* strip) {
  const Tile d;
  const Index lanes = hn::Lanes(d);
  hn::Vec<Tile> along[kStripVectors];
  hn::Vec<Tile> next[kStripVectors];
#pragma GCC unroll 4
  for (auto& sum : next) sum = hn::Zero(d);
  for (Index j = z.order - 1; j >= 0; --j) {
    const double* reflector = &z.reflectors[j * z.step];
    const double* before = j > 0 ? reflector - z.step : reflector;
#pragma GCC unroll 4
    for (int v = 0; v < kStripVectors; ++v) {
      along[v] = next[v];
      next[v] = hn::Zero(d);
    }
    for (Index i = j; i < z.order; ++i) {
      double* row = strip + i * kStripColumns;
#pragma GCC unroll 4
      for (int v = 0; v < kStripVectors; ++v) {
        const auto cells = hn::NegMulAdd(hn::Set(d, reflector[i]), along[v], hn::LoadU(d, row + v * lanes));
        next[v] = hn::MulAdd(hn::Set(d, before[i]), cells, next[v]);
        hn::StoreU(cells, d, row + v * lanes);
      }
    }
  }
}

void times_vectors(const Diagonalisation& z, double* strip, Index columns) {
  for (Index first = 0; first < columns; first += kStripVectors * hn::Lanes(Tile())) {
    rotate_back(z, strip + first);
    reflect_back(z, strip + first);
  }
}

}  // namespace trivet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::linalg {

HWY_EXPORT(symmetric_product);
HWY_EXPORT(times_vectors);

void add_symmetric_product(const double* matrix, Index order, Index first, Index stride, const double* x,
                           double* y) {
  HWY_DYNAMIC_DISPATCH(symmetric_product)(matrix, order, first, stride, x, y);
}
void multiply_by_vectors(const Diagonalisation& z, double* strip, Index columns) {
  HWY_DYNAMIC_DISPATCH(times_vectors)(z, strip, columns);
}

}  // namespace trivet::linalg
#endif
