// The low-precision tests of the tile search, and why none of them discards a pair within a query's limit.
//
// All start from the query's radius, SketchRule::reach(). Boxes are of sketches, which it is made for. The
// filters take a row x in working coordinates, w = float(clamp(scale (x - centre))), and it holds for them
// too: clamping never moves two points apart, under any of the norms, and float32 moves a row by 2^-24 of its
// gap from the centre, which is less than reach() allows for a sketch.
#pragma once

#include <cuda_fp16.h>

#include "plugins/kernels/search/cuda/box.hpp"
#include "plugins/kernels/sketch.hpp"

namespace trivet::kernels::cuda {

TRIVET_PORTABLE inline float working_coordinate(double value, double centre, double scale) {
  constexpr double kMost = 0x1p30;  // gaps stay below the greatest radius
  return static_cast<float>(std::fmin(std::fmax((value - centre) * scale, -kMost), kMost));
}

TRIVET_PORTABLE inline float accumulate_float(Norm norm, float total, float difference) {
  if (norm == Norm::kL2) return total + difference * difference;
  return norm == Norm::kL1 ? total + std::fabs(difference) : std::fmax(total, std::fabs(difference));
}

// ---- Boxes ----

inline constexpr int kBoxAxes = kSketchWidth + 1;  // the last is 0
using TilePosition = Position<float, kBoxAxes>;
using TileBox = Box<float, kBoxAxes>;

TRIVET_PORTABLE inline bool box_reaches(Norm norm, const TilePosition& query, const TileBox& box,
                                        float radius) {
  float total = 0;
  for (int a = 0; a < kSketchWidth; ++a) total = accumulate_float(norm, total, box.outside(query, a));
  return total <= (norm == Norm::kL2 ? radius * radius : radius);
}

// ---- The float32 filter, for the Manhattan and Chebyshev norms ----

// Each difference and each addition is off by at most 2^-24 of a sum of terms that are not negative.
TRIVET_PORTABLE inline float greatest_total(float radius, int columns) {
  return radius * std::exp(static_cast<float>(columns + 4) * 0x1p-23F) * (1 + 0x1p-20F);
}

// ---- The half-precision filter, for the Euclidean norm ----
//
// Rows are moved into a frame, y = clamp(frame scale (w - frame centre)), and rounded to halves h. Tensor
// cores then give the score h_q . h_r - |h_r|^2 / 2, which is (|h_q|^2 - |h_q - h_r|^2) / 2.

inline constexpr int kSlabColumns = 32;  // two steps of a tensor core
inline constexpr int kNormColumns = 3;   // three halves hold a float

struct alignas(16) Slab : std::array<__half, kSlabColumns> {};

// A power of two that brings a frame's coordinates under 32, so that half the squared length of two slabs is
// a finite half. Queries can then lie a thousand times as far out before they are clamped.
TRIVET_PORTABLE inline float frame_scale(float extent) {
  return std::ldexp(1.0F, 4 - ::ilogbf(std::fmax(extent, 0x1p-50F)));
}

// Rounds y(column) for a slab's columns, and adds the squares of the results to `squares`.
template <class Coordinate>
TRIVET_PORTABLE Slab round_slab(const Coordinate& y, float& squares) {
  constexpr float kMost = 0x1p15F;
  Slab slab;
  for (int c = 0; c < kSlabColumns; ++c) {
    slab[c] = __float2half(std::fmin(std::fmax(y(c), -kMost), kMost));
    squares += __half2float(slab[c]) * __half2float(slab[c]);
  }
  return slab;
}

// Where a row's last slab has spare columns, these two make the product itself subtract |h_r|^2 / 2.
TRIVET_PORTABLE inline void append_norm(Slab& site, float squares) {
  float rest = -0.5F * squares;
  for (int c = kSlabColumns - kNormColumns; c < kSlabColumns; ++c) {
    site[c] = __float2half(rest);
    rest -= __half2float(site[c]);
  }
}
TRIVET_PORTABLE inline void append_ones(Slab& query) {
  for (int c = kSlabColumns - kNormColumns; c < kSlabColumns; ++c) query[c] = __float2half(1);
}

// Every row within `radius` of the query, in the frame's units, scores above this. `squares` is |h_q|^2.
//
// With a = |h_q|: rounding moves a row by at most 2^-11 of its length, and by 2^-22 a slab where it
// underflows. The row's length is at most the query's plus the radius. So |h_q - h_r| <= reach, and |h_r| <=
// a + reach. The rounded rows are then exact operands, and only sums err. No partial sum exceeds `size`, even
// one that starts from this bound. A tensor core adds 16 products and the total with an error under 18 2^-23
// size, as it keeps 24 bits of the largest and cuts off the rest. With the float32 sums of squares, a slab
// errs by under 2^-17 size. Twice that is allowed, and 2^-22 for the underflow of append_norm().
TRIVET_PORTABLE inline float least_score(float radius, float squares, int slabs) {
  const auto count = static_cast<float>(slabs);
  const float length = std::sqrt(squares);
  const float reach = radius + (2 * length + radius) * (1.01F * 0x1p-11F) + count * 0x1p-20F;
  const float size = 0.5F * ((2 * length + reach) * (2 * length + reach) + reach * reach);
  return 0.5F * (squares - reach * reach) - count * 0x1p-16F * size - 0x1p-22F;
}

}  // namespace trivet::kernels::cuda
