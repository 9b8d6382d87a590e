#include "plugins/scale/logarithm.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/scale/logarithm.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::scale::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using kernels::HWY_NAMESPACE::Doubles;
using kernels::HWY_NAMESPACE::kLanes;
using kernels::HWY_NAMESPACE::Vector;

// Highway's own fuses multiply-adds on some targets only, so its bits would differ between machines.
//
// Let u, the rounded 1 + x, be 2^k (1 + f) with 1 + f between the roots of 1/2 and 2, and s = f / (2 + f).
// Then log(1 + f) = 2 s + s r, where r = 2 s^2 / 3 + 2 s^4 / 5 + ..., and 2 s = f - s f. As s^2 < 0.03, ten
// terms leave less than 2^-60. What rounding took from u adds its share of u.
HWY_INLINE Vector log1p_lanes(Vector x) {
  constexpr int kTerms = 10;
  // Multiples of the first part are exact.
  constexpr double kLog2Head = 0x1.62e42feep-1;
  constexpr double kLog2Tail = 0x1.a39ef35793c76p-33;
  const Doubles d;
  const hn::RebindToUnsigned<Doubles> du;
  const auto bits = [&](double value) HWY_ATTR { return hn::Set(du, std::bit_cast<std::uint64_t>(value)); };
  const Vector one = hn::Set(d, 1);
  const Vector u = one + x;
  const auto least = bits(std::numbers::sqrt2 / 2);
  const auto exponent = hn::ShiftRight<52>(hn::BitCast(du, u) + (bits(1) - least));
  const Vector k = hn::BitCast(d, exponent | bits(0x1p52)) - hn::Set(d, 0x1p52 + 1023);
  const Vector f = hn::BitCast(d, hn::BitCast(du, u) - hn::ShiftLeft<52>(exponent) + bits(1)) - one;
  const Vector s = f / (hn::Set(d, 2) + f);
  Vector r = hn::Zero(d);
  for (int term = kTerms; term > 0; --term) r = (r + hn::Set(d, 2.0 / (2 * term + 1))) * (s * s);
  const Vector small = k * hn::Set(d, kLog2Tail) + (x - (u - one)) / u;
  return hn::IfThenElse(u > hn::Zero(d), k * hn::Set(d, kLog2Head) + (f - (s * (f - r) - small)),
                        hn::Set(d, std::numeric_limits<double>::quiet_NaN()));
}

void take_log1p(std::span<double> values) {
  const Doubles d;
  const std::span<double> rest = values.last(values.size() % kLanes);
  for (double* x = values.data(); x != rest.data(); x += kLanes)
    hn::StoreU(log1p_lanes(hn::LoadU(d, x)), d, x);
  std::array<double, kLanes> last{};
  std::ranges::copy(rest, last.begin());
  hn::StoreU(log1p_lanes(hn::LoadU(d, last.data())), d, last.data());
  std::copy_n(last.begin(), rest.size(), rest.begin());
}

}  // namespace trivet::scale::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::scale {

HWY_EXPORT(take_log1p);

void take_log1p(std::span<double> values) { HWY_DYNAMIC_DISPATCH(take_log1p)(values); }

}  // namespace trivet::scale
#endif
