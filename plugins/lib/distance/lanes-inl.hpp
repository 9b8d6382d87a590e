// SIMD forms of the norms of metric.hpp and of a point's offset from a box, and conversions between masks and
// bits. Include it after hwy/highway.h.
#if defined(TRIVET_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_LANES_INL
#undef TRIVET_LANES_INL
#else
#define TRIVET_LANES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "plugins/lib/distance/metric.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D, class T>
HWY_INLINE hn::Vec<D> load_as_double(D d, const T* cells) {
  if constexpr (std::is_same_v<T, float>) return hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, D>(), cells));
  if constexpr (std::is_same_v<T, double>) return hn::LoadU(d, cells);
}

// accumulate(), in every lane and with the same rounding.
template <Norm kNorm, class V>
HWY_INLINE V accumulate_lanes(V total, V difference) {
  if constexpr (kNorm == Norm::kL2) return total + difference * difference;
  if constexpr (kNorm == Norm::kL1) return total + hn::Abs(difference);
  return hn::Max(total, hn::Abs(difference));
}

template <Norm kNorm, class D>
HWY_INLINE double total_of_lanes(D d, hn::Vec<D> totals) {
  return hn::GetLane(kNorm == Norm::kMax ? hn::MaxOfLanes(d, totals) : hn::SumOfLanes(d, totals));
}

// The difference between each lane's coordinate and the nearest one from `low` to `high`.
template <class D, class T>
HWY_INLINE hn::Vec<D> outside(D d, hn::Vec<D> at, T low, T high) {
  return at - hn::Min(hn::Max(at, hn::Set(d, low)), hn::Set(d, high));
}

// Lane i is bit i. There are at most 16 lanes.
template <class D>
HWY_INLINE std::uint32_t bits_of(D d, hn::Mask<D> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(d, mask, bytes.data());
  return bytes[0] | (std::uint32_t{bytes[1]} << 8);
}

template <class D>
HWY_INLINE hn::Mask<D> mask_of(D d, std::uint64_t bits) {
  const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(bits),
                                          static_cast<std::uint8_t>(bits >> 8)};
  return hn::LoadMaskBits(d, bytes.data());
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
