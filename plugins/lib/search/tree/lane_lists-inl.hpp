// Brings the pairs of a query in each float64 lane to a collector. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_LANE_LISTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_LANE_LISTS_INL
#undef TRIVET_SEARCH_LANE_LISTS_INL
#else
#define TRIVET_SEARCH_LANE_LISTS_INL
#endif

#include <hwy/highway.h>

#include <array>

#include "plugins/lib/distance/lanes-inl.hpp"
#include "plugins/lib/search/collector.hpp"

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

// Short lists of the nearest are kept sorted in vectors, and take a site in one sweep with no branch. A sweep
// costs k steps, so the pairs for long lists go to the collector, as do those for any
// other.
class LaneLists {
 public:
  explicit LaneLists(Collector& collector)
      : collector_(collector),
        nearest_(dynamic_cast<NearestCollector*>(&collector)),
        k_(nearest_ != nullptr && collector.wanted() <= 8 * kLanes ? collector.wanted() : 0),
        sorted_(2 * k_ * kLanes) {}

  [[nodiscard]] bool keeps_one() const { return k_ == 1; }

  void open(Range queries) {
    queries_ = queries;
    if (k_ == 0) collector_.open(queries);
    const Reals limits = hn::LoadU(kReal, collector_.bounds() + queries.begin);
    for (Index place = 0; place < k_; ++place) {
      hn::Store(hn::BitCast(kInteger, limits), kInteger, &sorted_[2 * place * kLanes]);
      hn::Store(hn::Set(kInteger, Neighbor::none().tag), kInteger, &sorted_[(2 * place + 1) * kLanes]);
    }
  }

  [[nodiscard]] HWY_INLINE Reals bounds() const {
    if (k_ > 0) return hn::BitCast(kReal, hn::Load(kInteger, &sorted_[2 * (k_ - 1) * kLanes]));
    return hn::LoadU(kReal, collector_.bounds() + queries_.begin);
  }

  HWY_INLINE void offer(Reals reduced, Lanes lanes, std::int32_t row, std::int32_t site) {
    if (k_ == 0) {
      hand_over(reduced, lanes, row, site);
      return;
    }
    const Integers never = hn::Set(kInteger, INT64_MAX);
    const Integers bits =
        hn::IfThenElse(hn::RebindMask(kInteger, lanes), hn::BitCast(kInteger, reduced), never);
    const Integers just_less = bits - hn::Set(kInteger, 1);
    const Integers tags = hn::Set(kInteger, Neighbor::tag_of(row, site));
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

  void close() {
    if (k_ == 0) collector_.close(queries_);
    for (Index lane = 0; k_ > 0 && lane < queries_.size(); ++lane) {
      Neighbor* found = nearest_->of(queries_.begin + lane).data();
      for (Index place = 0; place < k_; ++place)
        found[place] = {sorted_[2 * place * kLanes + lane], sorted_[(2 * place + 1) * kLanes + lane]};
    }
  }

 private:
  HWY_NOINLINE void hand_over(Reals reduced, Lanes lanes, std::int32_t row, std::int32_t site) {
    PerLane<double> of_lane;
    hn::StoreU(reduced, kReal, of_lane.data());
    for (std::uint32_t left = bits_of(kReal, lanes); left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      const auto query = static_cast<std::int32_t>(queries_.begin + lane);
      if (nearest_ != nullptr) {
        nearest_->offer(query, Neighbor::at(of_lane[lane], row, site));
      } else {
        collector_.collect(std::array{Pair{query, row, site, of_lane[lane]}});
      }
    }
  }

  Collector& collector_;
  NearestCollector* nearest_;    // the same, if it is one
  Index k_;                      // 0 if the pairs go to the collector
  Buffer<std::int64_t> sorted_;  // for each place, a vector of reduced distances and one of tags
  Range queries_;
};

}  // namespace trivet::kernels::HWY_NAMESPACE::tree_lanes
HWY_AFTER_NAMESPACE();

#endif
