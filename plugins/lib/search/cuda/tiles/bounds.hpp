// The low-precision tests of the tile search, and why none of them discards a pair within a query's limit.
//
// Boxes are of sketches, whose bound is SketchRule::reach(). The filters see a row x in a frame, as
// y = float(clamp(scale (x - centre))). Clamping never moves two points apart, under any of the norms, so it
// costs only time. Float32 moves y by 2^-24 of its length, which each filter's bound allows for.
#pragma once

#include <cuda_fp16.h>

#include "plugins/lib/search/cuda/index/box.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels::cuda {

TRIVET_PORTABLE inline float in_frame(double value, double centre, double scale) {
  constexpr float kMost = 0x1p15F;  // a finite half
  return std::fmin(std::fmax(static_cast<float>((value - centre) * scale), -kMost), kMost);
}

// Rows whose float64 distance is at most `limit` are at most this far apart in a frame, before y is rounded.
// The distance's own rounding is far below 2^-20 of it.
TRIVET_PORTABLE inline float frame_radius(double limit, double scale) {
  constexpr float kMost = 0x1p60F;  // beyond every distance between clamped rows, with a finite square
  return std::fmin(static_cast<float>((limit + kUnderflowDistance) * scale) * (1 + 0x1p-20F), kMost);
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

// No row within `radius` of a query, whose y is at most `length` long, has a greater total. That row's y is
// at most length + radius long, and rounding moves both by 2^-24 of that, or by 2^-150 a column where it
// underflows. Then each difference and each addition errs by at most 2^-24 of a sum of terms that are not
// negative.
TRIVET_PORTABLE inline float greatest_total(float radius, float length, int columns) {
  const float reach = radius + (length + radius) * 0x1p-22F + 0x1p-100F;
  return reach * std::exp(static_cast<float>(columns + 8) * 0x1p-23F);
}

// ---- The half-precision filter, for the Euclidean norm ----
//
// Each y is rounded to halves h. Tensor cores then give the score h_q . h_r - |h_r|^2 / 2, which is
// (|h_q|^2 - |h_q - h_r|^2) / 2.

inline constexpr int kSlabColumns = 32;  // two steps of a tensor core
inline constexpr int kNormColumns = 3;   // three halves hold a float

struct alignas(16) Slab : std::array<__half, kSlabColumns> {};

// A power of two that brings a frame's coordinates under 32, so that half the squared length of two slabs is
// a finite half. Queries can then lie a thousand times as far out before they are clamped.
TRIVET_PORTABLE inline double frame_scale(double extent) {
  return std::ldexp(1.0, 4 - ::ilogb(std::fmax(extent, kUnderflowDistance)));
}

// Rounds y(column) for a slab's columns, and adds the squares of the results to `squares`.
template <class Coordinate>
TRIVET_PORTABLE Slab round_slab(const Coordinate& y, float& squares) {
  Slab slab;
  for (int c = 0; c < kSlabColumns; ++c) {
    slab[c] = __float2half(y(c));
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
TRIVET_PORTABLE inline void append_factor(Slab& query, float factor) {
  for (int c = kSlabColumns - kNormColumns; c < kSlabColumns; ++c) query[c] = __float2half(factor);
}

// Every row within `radius` of the query, in the frame's units, scores above this. `squares` is |h_q|^2.
//
// 1. The roundings move a row by 2^-11 + 2^-24 of its length, and by 2^-22 a slab where they underflow. The
//    row is no longer than the query plus the radius. So |h_q - h_r| <= reach, and |h_r| <= |h_q| + reach.
// 2. The halves are exact operands, so only sums err. None exceeds `size`, even if it starts from this bound.
// 3. A tensor core adds 16 products to a total, keeping 24 bits of the largest term and cutting off the rest:
//    it errs by under 18 x 2^-23 size, or 20 x 2^-23 in the two steps of sm_75. With the float32 sums of
//    squares, a slab errs by under 2^-17 size.
// Twice that is allowed, and 2^-22 for the underflow of append_norm().
TRIVET_PORTABLE inline float least_score(float radius, float squares, int slabs) {
  const auto count = static_cast<float>(slabs);
  const float length = std::sqrt(squares);
  const float reach = radius + (2 * length + radius) * (1.01F * 0x1p-11F) + count * 0x1p-20F;
  const float size = 0.5F * ((2 * length + reach) * (2 * length + reach) + reach * reach);
  return 0.5F * (squares - reach * reach) - count * 0x1p-16F * size - 0x1p-22F;
}

// ---- Rows that are rounded from anchors (see anchors.hpp) ----
//
// All is in the anchors' scale. The score is h_u . h_v + site_term() + query_term(), about -|q - p|^2 / 2.

inline constexpr float kFarFromAnchor = 0x1p13F;

// A term is cut to float32's range only for rows more than 2^45 apart.
TRIVET_PORTABLE inline float finite_term(double term) {
  return static_cast<float>(std::fmin(std::fmax(term, -0x1p100), 0x1p90));
}
// From |q - b|^2 and |a - b|^2.
TRIVET_PORTABLE inline float query_term(double square, double anchors_square) {
  return finite_term(0.5 * (anchors_square - square));
}
// From |p - a|^2 and |v|^2. If v may have been clamped, that has taken at most |u| |v| from the product.
TRIVET_PORTABLE inline float site_term(double square, double own_square) {
  return finite_term((own_square < 0x1p30 ? 0 : kFarFromAnchor * std::sqrt(own_square)) - 0.5 * square);
}

// Every site within `radius` of the query scores above this. `squares` is |h_u|^2.
//
// 1. The site's anchor is its nearest, so |v| <= |p - a| <= |u| + radius = reach, and |a - b| <= 2 reach.
// 2. Rounding u and v moves their product by just over 2^-10 |u| reach, and by 2^-21 reach a slab where they
//    underflow.
// 3. No sum exceeds `size`. It errs as in least_score(), and twice that is allowed.
TRIVET_PORTABLE inline float least_anchored_score(float radius, float squares, int slabs) {
  const auto count = static_cast<float>(slabs);
  const float length = std::sqrt(squares) * (1 + 0x1p-10F + count * 0x1p-19F) + count * 0x1p-22F;
  if (length > kFarFromAnchor || radius > 0x1p40F) return -INFINITY;
  const float reach = length + radius;
  const float size = reach * (0.5F * reach + 3.5F * length);
  return -0.5F * radius * radius - (1.01F * 0x1p-10F * length + count * 0x1p-20F) * reach -
         count * 0x1p-16F * size;
}

// ---- A query in a frame that was laid over some sites ----
//
// least_score() widens the radius by 2^-10 of the query's length. From another cluster far away, that is more
// than the whole frame. Yet rounding the query moves all its scores nearly alike, so a far query takes a
// bound from its unrounded length. It is also shrunk, and its scores with it, so that its halves are finite.

inline constexpr float kFarShrink = 0x1p-14F;  // the least normal half
// Twice the longest site of two slabs, squared. From here on the far bound is the tighter.
inline constexpr float kFarSquares = 0x1p18F;

// Every row within `radius` of a far query scores above this. `squares` is |q|^2, for q = t y and the shrink
// t. A site p is at most `extent` long, since its coordinates are under 32.
//
// 1. |y - p| <= radius means q . p - t |p|^2 / 2 >= (|q|^2 - (t radius)^2) / 2t. Float32 errs in that by
//    just over 2^-20 |q|^2 / t a slab, or, where the radius is the larger by far, by 2^-22 of the result.
// 2. Rounding q and p, each by 2^-11 + 2^-24 of its length, moves the left side by just over 2^-10 `size`.
//    Their underflow adds under 2^-15 `size`, since |q| > 2^-6, and the tensor core 2^-17 `size` a slab.
// 3. The tensor core also errs by 2^-17 of this bound, a slab, if it starts from it.
// Nearly twice each is allowed.
TRIVET_PORTABLE inline float least_far_score(float radius, float squares, int slabs) {
  const auto count = static_cast<float>(slabs);
  const float extent = 32 * std::sqrt(count * kSlabColumns);
  const float size = extent * (std::sqrt(squares) + kFarShrink * extent);
  const float reach = kFarShrink * radius;
  const float exact = (squares * (1 - count * 0x1p-18F) - reach * reach) * (0.5F / kFarShrink);
  return exact - 0x1p-9F * size - count * 0x1p-16F * std::fabs(exact);
}

struct FramedQuery {
  float squares;
  bool is_far;

  [[nodiscard]] TRIVET_PORTABLE float least(float radius, int slabs) const {
    return is_far ? least_far_score(radius, squares, slabs) : least_score(radius, squares, slabs);
  }
};

// read(slab, scale, y) gives a slab's coordinates by in_frame(), and write(slab, halves) takes the result.
template <int kSlabs, class Read, class Write>
TRIVET_PORTABLE FramedQuery round_in_frame(double scale, const Read& read, const Write& write) {
  for (bool is_far = false;; is_far = true) {
    const float factor = is_far ? kFarShrink : 1;
    float squares = 0;
    float unrounded_squares = 0;
    for (int s = 0; s < kSlabs; ++s) {
      std::array<float, kSlabColumns> y;
      read(s, scale * factor, y);
      for (int c = 0; c < kSlabColumns && is_far; ++c) unrounded_squares += y[c] * y[c];
      Slab slab = round_slab([&](int c) { return y[c]; }, squares);
      if (s + 1 == kSlabs) append_factor(slab, factor);
      write(s, slab);
    }
    if (is_far || squares < kFarSquares) return {is_far ? unrounded_squares : squares, is_far};
  }
}

}  // namespace trivet::kernels::cuda
