// Walks the kd-tree with a few neighbouring queries at once, one in each SIMD lane, in float64 throughout. It
// goes bottom-up: from the smallest cell that holds them all, out to ever larger siblings.
#include <array>
#include <vector>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/tree/lane_walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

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

// Brings the lanes' pairs to a collector. Short lists of the nearest are kept sorted in vectors, and take a
// site in one sweep with no branch. A sweep costs k steps, so all other pairs are handed over one by one.
class LaneLists {
 public:
  explicit LaneLists(NearestCollector& collector)
      : collector_(collector),
        k_(collector.wanted() <= 8 * kLanes ? collector.wanted() : 0),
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
      Neighbor* found = collector_.of(queries_.begin + lane).data();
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
      collector_.offer(query, Neighbor::at(of_lane[lane], row, site));
    }
  }

  NearestCollector& collector_;
  Index k_;                      // 0 if the pairs go to the collector
  Buffer<std::int64_t> sorted_;  // for each place, a vector of reduced distances and one of tags
  Range queries_;
};

template <Norm kNorm, std::size_t kWidth>
class LaneWalk {
 public:
  LaneWalk(const PointTreeView& tree, const Packet& packet, NearestCollector& collector)
      : tree_(tree), packet_(packet), lists_(collector) {}

  void run() {
    const Index padded = (packet_.size() + kLanes - 1) / kLanes * kLanes;
    const std::vector<double> columns = gather(padded);
    KdBox<double, kWidth> everywhere;
    everywhere.low.fill(-kInfinity);
    everywhere.high.fill(kInfinity);
    path_ = {{0, everywhere}};
    for (Index first = 0; first < packet_.size(); first += kLanes) {
      const Index count = std::min(kLanes, packet_.size() - first);
      for (std::size_t c = 0; c < kWidth; ++c) at_[c] = hn::LoadU(kReal, &columns[c * padded + first]);
      lists_.open({first, first + count});
      if (packet_.filter != nullptr) load_filter(packet_.first + first, count);
      update_reach();
      search_outward(hn::FirstN(kReal, count));
      lists_.close();
    }
  }

 private:
  // Below this many sites, the lanes stay together even where they would start with different children.
  static constexpr std::int32_t kLeastSitesToPart = 256;

  // A node, and the part of space that its ancestors' cuts leave to it.
  struct Cell {
    Index node;
    KdBox<double, kWidth> bounds;
  };

  // The queries column by column. Done for all at once, the cache misses overlap.
  [[nodiscard]] std::vector<double> gather(Index padded) const {
    std::vector<double> columns(kWidth * padded);
    for (Index query = 0; query < packet_.size(); ++query) {
      if (constexpr Index kAhead = 24; packet_.filter == nullptr && query + kAhead < packet_.size())
        prefetch_row(*packet_.points, packet_.rows[query + kAhead]);
      for (Index c = 0; c < packet_.points->columns(); ++c) {
        columns[c * padded + query] = packet_.filter != nullptr
                                          ? tree_.column(c)[packet_.filter->site_of(packet_.first + query)]
                                          : (*packet_.points)(packet_.rows[query], c);
      }
    }
    return columns;
  }

  // How far each lane is from leaving the cell along an axis; negative outside it.
  [[nodiscard]] HWY_INLINE Reals depth_in(const Cell& cell) const {
    Reals depth = hn::Set(kReal, kInfinity);
    for (std::size_t c = 0; c < kWidth; ++c) {
      depth = hn::Min(depth, hn::Min(at_[c] - hn::Set(kReal, cell.bounds.low[c]),
                                     hn::Set(kReal, cell.bounds.high[c]) - at_[c]));
    }
    return depth;
  }

  // Makes the path end at the smallest cell that holds all lanes. It is seldom far from the last one.
  void move_path_to(Lanes lanes) {
    while (!hn::AllFalse(kReal, hn::And(lanes, depth_in(path_.back()) < hn::Zero(kReal)))) path_.pop_back();
    while (!tree_.nodes[path_.back().node].is_leaf()) {
      Cell cell = path_.back();
      const KdNode& node = tree_.nodes[cell.node];
      const Lanes high = hn::And(lanes, at_[node.axis] >= hn::Set(kReal, node.cut));
      const bool any_high = !hn::AllFalse(kReal, high);
      if (any_high && !hn::AllFalse(kReal, hn::AndNot(high, lanes))) return;
      cell.node = node.low + any_high;
      (any_high ? cell.bounds.low : cell.bounds.high)[node.axis] = node.cut;
      path_.push_back(cell);
    }
  }

  // Searches that cell, and then the siblings along the path, until no lane can reach out of the cell: a site
  // of another cell differs from it by at least its depth in some column.
  void search_outward(Lanes lanes) {
    move_path_to(lanes);
    try_to_visit(path_.back().node, lanes);
    for (std::size_t level = path_.size() - 1; level > 0; --level) {
      lanes = hn::And(lanes, accumulate_lanes<kNorm>(hn::Zero(kReal), depth_in(path_[level])) <= reach_);
      if (hn::AllFalse(kReal, lanes)) return;
      const Index low = tree_.nodes[path_[level - 1].node].low;
      try_to_visit(path_[level].node == low ? low + 1 : low, lanes);
    }
  }

  void load_filter(Index first, Index count) {
    const SiteFilter& tests = packet_.filter->tests();
    first_ = first;
    PerLane<double> labels{};
    PerLane<double> most_levels{};
    PerLane<double> floors{};
    for (Index lane = 0; lane < count; ++lane) {
      labels[lane] = tests.own_label(packet_.filter->site_of(first + lane));
      floors[lane] = tests.floor_of(packet_.filter->site_of(first + lane));
      if (tests.levels != nullptr) most_levels[lane] = tests.most_levels[first + lane];
    }
    own_labels_ = hn::LoadU(kReal, labels.data());
    most_levels_ = hn::LoadU(kReal, most_levels.data());
    own_floors_ = hn::LoadU(kReal, floors.data());
  }

  // A total whose root rounds to at most w is below w^2 (1 + 2^-52 + ...); squaring w errs by 2^-53, or by
  // less than the least normal number. The same margin covers all totals that share a root.
  HWY_INLINE static Reals widened(Reals total) {
    return total * hn::Set(kReal, 1 + 0x1p-50) + hn::Set(kReal, std::numeric_limits<double>::min());
  }
  HWY_INLINE void update_reach() {
    const Reals worst = lists_.bounds();
    reach_ = kNorm == Norm::kL2 ? widened(worst * worst) : worst;
  }

  // Rounding never reverses an order, so the total to a box's nearest point, by the same operations as for a
  // site, is at most that of any site in it.
  [[nodiscard]] HWY_INLINE Lanes reaching(Index node, Lanes lanes) const {
    const double* low = tree_.low(node);
    Reals total = hn::Zero(kReal);
    for (std::size_t c = 0; c < kWidth; ++c)
      total = accumulate_lanes<kNorm>(total, outside(kReal, at_[c], low[c], low[kWidth + c]));
    lanes = hn::And(lanes, total <= reach_);
    if (packet_.filter == nullptr) return lanes;
    lanes = hn::And(lanes, hn::Set(kReal, packet_.filter->summary(node).least_floor) <= lists_.bounds());
    return mask_of(kReal, packet_.filter->sift(node, first_, bits_of(kReal, lanes)));
  }

  HWY_INLINE void try_to_visit(Index node, Lanes lanes) {
    lanes = reaching(node, lanes);
    if (!hn::AllFalse(kReal, lanes)) visit(node, lanes);
  }

  void visit(Index at, Lanes lanes) {
    const KdNode& node = tree_.nodes[at];
    if (node.is_leaf()) {
      packet_.filter != nullptr ? scan<true>(node, lanes) : scan<false>(node, lanes);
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
    const SiteFilter& tests = packet_.filter->tests();
    const std::int32_t label = tests.label_of(site);
    lanes = hn::AndNot(own_labels_ == hn::Set(kReal, label), lanes);
    if (tests.levels != nullptr) lanes = hn::And(lanes, hn::Set(kReal, tests.levels[site]) <= most_levels_);
    if (tests.excluded_begin == nullptr) return lanes;
    std::uint32_t bits = bits_of(kReal, lanes);
    for (std::uint32_t left = bits; left != 0; left &= left - 1) {
      if (tests.excludes(first_ + std::countr_zero(left), label)) bits ^= left & -left;
    }
    return mask_of(kReal, bits);
  }

  // Sites that some lane may want are listed first, since a branch on each would be a coin toss.
  template <bool kFilters>
  HWY_NOINLINE void scan(const KdNode& leaf, Lanes lanes) {
    std::array<Reals, kLaneLeafSites> totals;  // infinite where a lane may not have the site
    std::array<std::int32_t, kLaneLeafSites> sites;
    const Reals never = hn::Set(kReal, kInfinity);
    Reals reach = hn::IfThenElse(lanes, hn::Min(reach_, hn::Set(kReal, std::numeric_limits<double>::max())),
                                 hn::Neg(never));
    Reals least = never;
    for (std::int32_t site = leaf.begin; site < leaf.end; ++site) {
      Reals total = hn::Zero(kReal);
      for (std::size_t c = 0; c < kWidth; ++c)
        total = accumulate_lanes<kNorm>(total, at_[c] - hn::Set(kReal, tree_.column(c)[site]));
      if (kFilters) total = hn::IfThenElse(admitting(site, total <= reach), total, never);
      totals[site - leaf.begin] = total;
      least = hn::Min(least, total);
    }
    if (hn::AllFalse(kReal, least <= reach)) return;
    const double* floors = kFilters ? packet_.filter->tests().floors : nullptr;
    if (lists_.keeps_one() && floors == nullptr) reach = hn::Min(reach, widened(least));
    std::size_t count = 0;
    for (std::int32_t site = leaf.begin; site < leaf.end; ++site) {
      sites[count] = site;
      count += !hn::AllFalse(kReal, totals[site - leaf.begin] <= reach);
    }
    for (const std::int32_t site : std::span(sites).first(count)) {
      const Reals total = totals[site - leaf.begin];
      Reals weight = kNorm == Norm::kL2 ? hn::Sqrt(total) : total;
      if (floors != nullptr) weight = hn::Max(weight, hn::Max(own_floors_, hn::Set(kReal, floors[site])));
      lists_.offer(weight, total <= reach, tree_.rows[site], site);
    }
    update_reach();
  }

  std::array<Reals, kWidth> at_;
  Reals reach_;  // no total above this can enter a lane's list
  Reals own_labels_;
  Reals most_levels_;
  Reals own_floors_;
  const PointTreeView tree_;
  const Packet& packet_;
  LaneLists lists_;
  std::vector<Cell> path_;  // from the root
  Index first_ = 0;         // the first lane's query, as the filter numbers it
};

void walk_lanes(const PointTreeView& tree, const Packet& packet, NearestCollector& collector) {
  with_norm(packet.points->norm(), [&](auto norm) HWY_ATTR {
    tree.width == 2 ? LaneWalk<norm(), 2>(tree, packet, collector).run()
                    : LaneWalk<norm(), kMostLaneColumns>(tree, packet, collector).run();
  });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(walk_lanes);

void walk_in_lanes(const PointTreeView& tree, const Packet& packet, NearestCollector& collector) {
  HWY_DYNAMIC_DISPATCH(walk_lanes)(tree, packet, collector);
}

}  // namespace trivet::kernels
#endif
