// Shortlists for a query in each float64 lane. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_LANE_LISTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_LANE_LISTS_INL
#undef TRIVET_SEARCH_LANE_LISTS_INL
#else
#define TRIVET_SEARCH_LANE_LISTS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/lanes-inl.hpp"
#include "plugins/lib/search/shortlist.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE::tree_lanes {

using RealTag = hn::CappedTag<double, 8>;
using IntegerTag = hn::RebindToSigned<RealTag>;
using Reals = hn::Vec<RealTag>;
using Integers = hn::Vec<IntegerTag>;
using Lanes = hn::Mask<RealTag>;
inline constexpr RealTag kReal;
inline constexpr IntegerTag kInteger;
inline constexpr Index kLanes = hn::MaxLanes(kReal);
template <class T>
using PerLane = std::array<T, kLanes>;

// The shortlists of the lanes' queries. Short ones are kept sorted in vectors, and take a site in one sweep
// with no branch. A sweep costs k steps, so long ones are kept apart.
class LaneLists {
 public:
  explicit LaneLists(Index k)
      : k_(k), sorted_(k <= 8 * kLanes ? 2 * k * kLanes : 0), apart_(are_apart() ? kLanes : 0, k) {}

  // `found` has k places for each lane in use.
  void start(std::span<Neighbor> found, Reals limits) {
    found_ = found;
    hn::StoreU(limits, kReal, worst_.data());
    if (are_apart()) {
      for (Index lane = 0; lane * k_ < std::ssize(found_); ++lane) apart_.clear(lane, worst_[lane]);
      return;
    }
    for (Index place = 0; place < k_; ++place) {
      store(place, hn::BitCast(kInteger, limits), hn::Set(kInteger, Neighbor::none().tag));
    }
  }

  [[nodiscard]] Reals worst() const {
    return are_apart() ? hn::LoadU(kReal, worst_.data()) : hn::BitCast(kReal, reduced_at(k_ - 1));
  }

  HWY_INLINE void offer(Reals reduced, Lanes lanes, std::int64_t tag) {
    if (are_apart()) {
      offer_apart(reduced, lanes, tag);
      return;
    }
    const Integers never = hn::Set(kInteger, INT64_MAX);
    const Integers bits =
        hn::IfThenElse(hn::RebindMask(kInteger, lanes), hn::BitCast(kInteger, reduced), never);
    const Integers just_less = bits - hn::Set(kInteger, 1);
    const Integers tags = hn::Set(kInteger, tag);
    // Each place keeps what it has, unless the site precedes it: then it takes the site, or what the place
    // before it had if the site precedes that too.
    Integers moving_bits = bits;
    Integers moving_tag = tags;
    std::int64_t* place = sorted_.data();
    for (const std::int64_t* end = place + 2 * k_ * kLanes; place != end; place += 2 * kLanes) {
      const Integers old_bits = hn::Load(kInteger, place);
      const Integers old_tag = hn::Load(kInteger, place + kLanes);
      const auto precedes = hn::IfThenElse(tags < old_tag, just_less, bits) < old_bits;
      hn::Store(hn::IfThenElse(precedes, moving_bits, old_bits), kInteger, place);
      hn::Store(hn::IfThenElse(precedes, moving_tag, old_tag), kInteger, place + kLanes);
      moving_bits = hn::IfThenElse(precedes, old_bits, bits);
      moving_tag = hn::IfThenElse(precedes, old_tag, tags);
    }
  }

  void finish() {
    for (Index lane = 0; lane * k_ < std::ssize(found_); ++lane) {
      if (are_apart()) {
        apart_.write(lane, &found_[lane * k_]);
        continue;
      }
      for (Index place = 0; place < k_; ++place) {
        found_[lane * k_ + place] = {sorted_[2 * place * kLanes + lane],
                                     sorted_[(2 * place + 1) * kLanes + lane]};
      }
    }
  }

 private:
  [[nodiscard]] bool are_apart() const { return sorted_.size() == 0; }
  [[nodiscard]] Integers reduced_at(Index place) const {
    return hn::Load(kInteger, &sorted_[2 * place * kLanes]);
  }
  void store(Index place, Integers reduced, Integers tags) {
    hn::Store(reduced, kInteger, &sorted_[2 * place * kLanes]);
    hn::Store(tags, kInteger, &sorted_[(2 * place + 1) * kLanes]);
  }

  HWY_NOINLINE void offer_apart(Reals reduced, Lanes lanes, std::int64_t tag) {
    PerLane<std::int64_t> reduced_bits;
    hn::StoreU(hn::BitCast(kInteger, reduced), kInteger, reduced_bits.data());
    for (std::uint32_t left = bits_of(kReal, lanes); left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      apart_.offer(lane, {reduced_bits[lane], tag});
      worst_[lane] = apart_.bound(lane);
    }
  }

  Index k_;
  Buffer<std::int64_t> sorted_;  // for each place, a vector of reduced distances and one of tags
  Shortlists apart_;
  std::span<Neighbor> found_;
  PerLane<double> worst_{};  // of the lists apart
};

}  // namespace trivet::kernels::HWY_NAMESPACE::tree_lanes
HWY_AFTER_NAMESPACE();

#endif
