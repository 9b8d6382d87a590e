// Walks the kd-tree with a few neighbouring queries at once, one in each SIMD lane, in float64 throughout.
#include <array>
#include <vector>

#include "plugins/kernels/search/tree_finder.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/search/tree_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/kernels/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

using RealTag = hn::CappedTag<double, 8>;
using IntegerTag = hn::RebindToSigned<RealTag>;
using Reals = hn::Vec<RealTag>;
using Integers = hn::Vec<IntegerTag>;
using Lanes = hn::Mask<RealTag>;
constexpr RealTag kReal;
constexpr IntegerTag kInteger;
constexpr Index kLanes = hn::MaxLanes(kReal);
template <class T>
using PerLane = std::array<T, kLanes>;

// The shortlists of the lanes' queries. Short ones are kept sorted in vectors, and take a site in one sweep
// with no branch. A sweep costs k steps where a heap costs log k for each lane, so long ones are heaps.
class LaneLists {
 public:
  explicit LaneLists(Index k) : k_(k), sorted_(k <= 16 * kLanes ? 2 * k * kLanes : 0) {}

  // `found` has k places for each lane in use.
  void start(std::span<Neighbor> found, Reals limits) {
    found_ = found;
    hn::StoreU(limits, kReal, worst_.data());
    if (in_heaps()) {
      for (Index lane = 0; lane * k_ < std::ssize(found_); ++lane) heap(lane).clear(worst_[lane]);
      return;
    }
    for (Index place = 0; place < k_; ++place) {
      store(place, hn::BitCast(kInteger, limits), hn::Set(kInteger, Neighbor::none().tag));
    }
  }

  [[nodiscard]] Reals worst() const {
    return in_heaps() ? hn::LoadU(kReal, worst_.data()) : hn::BitCast(kReal, gaps_at(k_ - 1));
  }

  HWY_INLINE void offer(Reals gaps, Lanes lanes, std::int64_t tag) {
    if (in_heaps()) {
      offer_to_heaps(gaps, lanes, tag);
      return;
    }
    const Integers never = hn::Set(kInteger, INT64_MAX);
    const Integers gap = hn::IfThenElse(hn::RebindMask(kInteger, lanes), hn::BitCast(kInteger, gaps), never);
    const Integers just_less = gap - hn::Set(kInteger, 1);
    const Integers tags = hn::Set(kInteger, tag);
    // Each place keeps what it has, unless the site precedes it: then it takes the site, or what the place
    // before it had if the site precedes that too.
    Integers moving_gap = gap;
    Integers moving_tag = tags;
    std::int64_t* place = sorted_.data();
    for (const std::int64_t* end = place + 2 * k_ * kLanes; place != end; place += 2 * kLanes) {
      const Integers old_gap = hn::Load(kInteger, place);
      const Integers old_tag = hn::Load(kInteger, place + kLanes);
      const auto precedes = hn::IfThenElse(tags < old_tag, just_less, gap) < old_gap;
      hn::Store(hn::IfThenElse(precedes, moving_gap, old_gap), kInteger, place);
      hn::Store(hn::IfThenElse(precedes, moving_tag, old_tag), kInteger, place + kLanes);
      moving_gap = hn::IfThenElse(precedes, old_gap, gap);
      moving_tag = hn::IfThenElse(precedes, old_tag, tags);
    }
  }

  void finish() {
    for (Index lane = 0; lane * k_ < std::ssize(found_); ++lane) {
      if (in_heaps()) {
        heap(lane).sort();
        continue;
      }
      for (Index place = 0; place < k_; ++place) {
        found_[lane * k_ + place] = {sorted_[2 * place * kLanes + lane],
                                     sorted_[(2 * place + 1) * kLanes + lane]};
      }
    }
  }

 private:
  [[nodiscard]] bool in_heaps() const { return sorted_.size() == 0; }
  [[nodiscard]] Shortlist heap(Index lane) const { return Shortlist(found_.subspan(lane * k_, k_)); }
  [[nodiscard]] Integers gaps_at(Index place) const {
    return hn::Load(kInteger, &sorted_[2 * place * kLanes]);
  }
  void store(Index place, Integers gaps, Integers tags) {
    hn::Store(gaps, kInteger, &sorted_[2 * place * kLanes]);
    hn::Store(tags, kInteger, &sorted_[(2 * place + 1) * kLanes]);
  }

  HWY_NOINLINE void offer_to_heaps(Reals gaps, Lanes lanes, std::int64_t tag) {
    PerLane<std::int64_t> gap_bits;
    hn::StoreU(hn::BitCast(kInteger, gaps), kInteger, gap_bits.data());
    for (std::uint32_t left = bits_of(kReal, lanes); left != 0; left &= left - 1) {
      const int lane = std::countr_zero(left);
      if (heap(lane).offer({gap_bits[lane], tag})) worst_[lane] = heap(lane).worst().gap();
    }
  }

  Index k_;
  Buffer<std::int64_t> sorted_;  // for each place, a vector of gaps and one of tags
  std::span<Neighbor> found_;
  PerLane<double> worst_{};  // of the heaps
};

template <Norm kNorm, std::size_t kWidth>
class LaneSearch {
 public:
  LaneSearch(const PointTree<kWidth>& tree, const Packet& packet)
      : tree_(tree), packet_(packet), lists_(packet.k) {}

  void run(std::span<Neighbor> found) {
    // Gathered first, so that the cache misses overlap.
    const Index padded = (packet_.size() + kLanes - 1) / kLanes * kLanes;
    std::vector<double> columns((kWidth + 1) * padded);
    for (Index query = 0; query < packet_.size(); ++query) {
      for (Index c = 0; c < packet_.points->columns(); ++c)
        columns[c * padded + query] = (*packet_.points)(packet_.rows[query], c);
      columns[kWidth * padded + query] = packet_.limit(query) + 0.0;
    }
    for (Index first = 0; first < packet_.size(); first += kLanes) {
      const Index count = std::min(kLanes, packet_.size() - first);
      for (std::size_t c = 0; c < kWidth; ++c) at_[c] = hn::LoadU(kReal, &columns[c * padded + first]);
      lists_.start(found.subspan(first * packet_.k, count * packet_.k),
                   hn::LoadU(kReal, &columns[kWidth * padded + first]));
      if (packet_.admission != nullptr) load_rules(packet_.first + first, count);
      update_reach();
      visit(0, hn::FirstN(kReal, count));
      lists_.finish();
    }
  }

 private:
  // Below this many sites, the lanes stay together even where they would start with different children.
  static constexpr std::int32_t kLeastSitesToPart = 256;

  void load_rules(Index first, Index count) {
    const Partners& partners = packet_.admission->partners();
    first_ = first;
    PerLane<double> groups{};
    PerLane<double> rooms{};
    for (Index lane = 0; lane < count; ++lane) {
      groups[lane] = partners.group_of(packet_.admission->site_of(first + lane));
      if (partners.weight != nullptr) rooms[lane] = partners.room[first + lane];
    }
    groups_ = hn::LoadU(kReal, groups.data());
    rooms_ = hn::LoadU(kReal, rooms.data());
  }

  // A total whose root rounds to at most w is below w^2 (1 + 2^-52 + ...); squaring w errs by 2^-53, or by
  // less than the least normal number.
  HWY_INLINE void update_reach() {
    reach_ = lists_.worst();
    if (kNorm != Norm::kL2) return;
    reach_ =
        reach_ * reach_ * hn::Set(kReal, 1 + 0x1p-50) + hn::Set(kReal, std::numeric_limits<double>::min());
  }

  // Rounding never reverses an order, so the total to a box's nearest point, by the same operations as for a
  // site, is at most that of any site in it.
  [[nodiscard]] HWY_INLINE Lanes reaching(Index node, Lanes lanes) const {
    const KdBox<double, kWidth>& box = tree_.boxes[node];
    Reals total = hn::Zero(kReal);
    for (std::size_t c = 0; c < kWidth; ++c)
      total = accumulate_lanes<kNorm>(total, outside(kReal, at_[c], box.low[c], box.high[c]));
    lanes = hn::And(lanes, total <= reach_);
    if (packet_.admission == nullptr) return lanes;
    return mask_of(kReal, packet_.admission->sift(node, first_, bits_of(kReal, lanes)));
  }

  HWY_INLINE void try_to_visit(Index node, Lanes lanes) {
    lanes = reaching(node, lanes);
    if (!hn::AllFalse(kReal, lanes)) visit(node, lanes);
  }

  void visit(Index at, Lanes lanes) {
    const KdNode& node = tree_.tree[at];
    if (node.is_leaf()) {
      scan(node, lanes);
      return;
    }
    const Lanes high = hn::And(lanes, at_[node.axis] >= hn::Set(kReal, node.cut));
    const Lanes low = hn::AndNot(high, lanes);
    const std::size_t highs = hn::CountTrue(kReal, high);
    const std::size_t lows = hn::CountTrue(kReal, low);
    if (highs * lows != 0 && node.size() >= kLeastSitesToPart) {
      try_to_visit(node.low, low);
      try_to_visit(node.low + 1, lanes);
      try_to_visit(node.low, high);
      return;
    }
    try_to_visit(node.low + (highs > lows), lanes);
    try_to_visit(node.low + (highs <= lows), lanes);
  }

  [[nodiscard]] HWY_INLINE Lanes admitting(std::int32_t site, Lanes lanes) const {
    const Partners& partners = packet_.admission->partners();
    const std::int32_t group = partners.group_of(site);
    lanes = hn::AndNot(groups_ == hn::Set(kReal, group), lanes);
    if (partners.weight != nullptr) lanes = hn::And(lanes, hn::Set(kReal, partners.weight[site]) <= rooms_);
    if (partners.barred_begin == nullptr) return lanes;
    std::uint32_t bits = bits_of(kReal, lanes);
    for (std::uint32_t left = bits; left != 0; left &= left - 1) {
      if (partners.bars(first_ + std::countr_zero(left), group)) bits ^= left & -left;
    }
    return mask_of(kReal, bits);
  }

  // Sites that some lane may want are listed first, since a branch on each would be a coin toss.
  HWY_NOINLINE void scan(const KdNode& leaf, Lanes lanes) {
    std::array<Reals, kTreeLeafSites> totals;
    std::array<Lanes, kTreeLeafSites> wanting;
    std::array<std::int32_t, kTreeLeafSites> sites;
    std::size_t count = 0;
    for (std::int32_t site = leaf.begin; site < leaf.end; ++site) {
      Reals total = hn::Zero(kReal);
      for (std::size_t c = 0; c < kWidth; ++c)
        total = accumulate_lanes<kNorm>(total, at_[c] - hn::Set(kReal, tree_.sites[site].at[c]));
      Lanes near = hn::And(lanes, total <= reach_);
      if (packet_.admission != nullptr) near = admitting(site, near);
      totals[count] = total;
      wanting[count] = near;
      sites[count] = site;
      count += !hn::AllFalse(kReal, near);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Reals gaps = kNorm == Norm::kL2 ? hn::Sqrt(totals[i]) : totals[i];
      lists_.offer(gaps, wanting[i], Neighbor::tag_of(tree_.sites[sites[i]].row, sites[i]));
    }
    update_reach();
  }

  std::array<Reals, kWidth> at_;
  Reals reach_;  // no total above this can enter a lane's list
  Reals groups_;
  Reals rooms_;
  const PointTree<kWidth>& tree_;
  const Packet& packet_;
  LaneLists lists_;
  Index first_ = 0;  // the first lane's query, as the admission numbers it
};

template <std::size_t kWidth>
void search_in_lanes(const PointTree<kWidth>& tree, const Packet& packet, std::span<Neighbor> found) {
  const Norm norm = packet.points->norm();
  if (norm == Norm::kL2) LaneSearch<Norm::kL2, kWidth>(tree, packet).run(found);
  if (norm == Norm::kL1) LaneSearch<Norm::kL1, kWidth>(tree, packet).run(found);
  if (norm == Norm::kMax) LaneSearch<Norm::kMax, kWidth>(tree, packet).run(found);
}

void search_narrow(const PointTree<2>& tree, const Packet& packet, std::span<Neighbor> found) {
  search_in_lanes(tree, packet, found);
}
void search_wider(const PointTree<4>& tree, const Packet& packet, std::span<Neighbor> found) {
  search_in_lanes(tree, packet, found);
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(search_narrow);
HWY_EXPORT(search_wider);

void search_tree(const PointTree<2>& tree, const Packet& packet, std::span<Neighbor> found) {
  HWY_DYNAMIC_DISPATCH(search_narrow)(tree, packet, found);
}

void search_tree(const PointTree<4>& tree, const Packet& packet, std::span<Neighbor> found) {
  HWY_DYNAMIC_DISPATCH(search_wider)(tree, packet, found);
}

}  // namespace trivet::kernels
#endif
