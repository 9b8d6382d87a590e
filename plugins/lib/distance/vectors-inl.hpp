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

// Lane i of vector c is lines[i][column + c].
template <class T>
HWY_INLINE Square load_transposed(const T* const* lines, Index column) {
  Square square;
#pragma GCC unroll 8
  for (Index i = 0; i < kLanes; ++i) square[i] = load_as_double(Doubles(), lines[i] + column);
#if HWY_TARGET != HWY_SCALAR
    // Dealing the cells into two piles rotates the bits of their numbers by one.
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
  return square;
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
