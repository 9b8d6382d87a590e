// Vectors of float64 for Highway kernels, loaded from cells of either width. Include it after hwy/highway.h.
#if defined(TRIVET_VECTORS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_VECTORS_INL
#undef TRIVET_VECTORS_INL
#else
#define TRIVET_VECTORS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

using Doubles = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Doubles>;
inline constexpr Index kLanes = hn::MaxLanes(Doubles());
using Square = std::array<Vector, kLanes>;

template <class T>
HWY_INLINE void widen(const T* from, Index count, double* to) {
  Index c = 0;
  for (; c + kLanes <= count; c += kLanes) hn::StoreU(load_as_double(Doubles(), from + c), Doubles(), to + c);
  for (Index rest = 0; rest < count % kLanes; ++rest) to[c + rest] = from[c + rest];
}

// Dealing the cells into two piles rotates the bits of their numbers by one.
HWY_INLINE void transpose([[maybe_unused]] Square& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (Index piles = 1; piles < kLanes; piles *= 2) {
    const Square before = square;
#pragma GCC unroll 4
    for (Index i = 0; i < kLanes / 2; ++i) {
      square[i] = hn::ConcatEven(Doubles(), before[2 * i + 1], before[2 * i]);
      square[kLanes / 2 + i] = hn::ConcatOdd(Doubles(), before[2 * i + 1], before[2 * i]);
    }
  }
#endif
}

// Lane i of vector c is lane c of load(i).
template <class Load>
HWY_INLINE Square load_transposed(const Load& load) {
  Square square;
#pragma GCC unroll 8
  for (Index i = 0; i < kLanes; ++i) square[i] = load(i);
  transpose(square);
  return square;
}

// The totals (see accumulate()) of a pair of rows in each lane, which sums its columns in order.
// differences(i, c) is a vector of pair i's differences from column c on. There are at least kLanes columns.
template <Norm kNorm, class Differences>
HWY_INLINE Vector totals_of_pairs(Index columns, const Differences& differences) {
  Vector totals = hn::Zero(Doubles());
  Index column = 0;
  for (; column + kLanes <= columns; column += kLanes) {
    const Square square = load_transposed([&](Index i) HWY_ATTR { return differences(i, column); });
#pragma GCC unroll 8
    for (Index c = 0; c < kLanes; ++c) totals = accumulate_lanes<kNorm>(totals, square[c]);
  }
  if (column == columns) return totals;
  const Index last = columns - kLanes;  // this square overlaps the one before
  const Square square = load_transposed([&](Index i) HWY_ATTR { return differences(i, last); });
#pragma GCC unroll 8
  for (Index c = 1; c < kLanes; ++c) {
    if (last + c >= column) totals = accumulate_lanes<kNorm>(totals, square[c]);
  }
  return totals;
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
