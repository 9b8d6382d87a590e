// Walks the kd-tree with a whole packet of queries, depth first, in float64 throughout. The more columns, the
// fewer leaves even neighbouring queries share. So the boxes are tested with a query in each SIMD lane, and a
// leaf is measured with a site in each, for just the queries that reach it.
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/tree/packet_walk.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/search/tree/query_strips-inl.hpp"
#include "plugins/lib/search/tree/ranked_lists-inl.hpp"
#include "plugins/lib/search/tree/seed_sample-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

constexpr int kMostSites = 4 * kStrip;  // that are measured at once, since their totals fit the registers
constexpr Index kUsualTies = 16;        // for each query, as on a grid

template <Norm kNorm>
class PacketWalk {
 public:
  PacketWalk(const PointTreeView& tree, const Packet& packet, NearestCollector& collector)
      : tree_(tree),
        packet_(packet),
        filter_(packet.filter),
        collector_(collector),
        columns_(std::max<Index>(2, packet.points->columns())) {}

  void run() {
    load_queries();
    is_seeded_ = admits_all_others() && lie_close();
    if (admits_all_others() && collector_.wanted() <= RankedLists<kNorm>::kLongest) {
      ranked_.emplace(collector_, packet_.size(), tree_.rows.data(), is_seeded_);
    } else {
      collector_.open({0, packet_.size()});
    }
    for (Index first = 0; is_seeded_ && first < packet_.size(); first += kLanes) seed(first);
    Queries all;
    for (Index first = 0; first < packet_.size(); first += kStrip)
      all.add(static_cast<std::uint16_t>(first), (1U << std::min<Index>(kStrip, packet_.size() - first)) - 1);
    visit(0, all);
    ranked_ ? ranked_->close() : collector_.close({0, packet_.size()});
  }

 private:
  void load_queries() {
    const Index count = packet_.size();
    for (Index query = 0; query < count; ++query) {
      const std::int32_t site = filter_ != nullptr ? filter_->site_of(packet_.first + query) : -1;
      labels_[query] = site >= 0 ? tests_.own_label(site) : SiteSummary::kNone;
      if (constexpr Index kAhead = 24; site < 0 && query + kAhead < count)
        prefetch_row(*packet_.points, packet_.rows[query + kAhead]);
      for (Index c = 0; c < columns_; ++c)
        at_[c][query] = site >= 0                       ? tree_.column(c)[site]
                        : c < packet_.points->columns() ? (*packet_.points)(packet_.rows[query], c)
                                                        : 0;
      reach_[query] = reach_of<kNorm>(collector_.bounds()[query]);
    }
    std::fill_n(rows_to_beat_.begin(), count + kStrip, kInfinity);
    for (Index query = count; query % kStrip != 0; ++query) {
      for (Index c = 0; c < columns_; ++c) at_[c][query] = 0;
      reach_[query] = labels_[query] = 0;
    }
  }

  [[nodiscard]] bool admits_all_others() const {
    return !tests_.needs_summaries() && tests_.excluded_begin == nullptr;
  }
  // Whether the filter has tests beyond those that run in SIMD lanes here.
  [[nodiscard]] bool has_further_tests() const {
    return tests_.levels != nullptr || tests_.excluded_begin != nullptr;
  }

  // A run of this many sites near a query, from the least node around it that has more.
  [[nodiscard]] Index first_site_near(Index query, Index count) const {
    const KdNode* node = &tree_.nodes[0];
    const KdNode* parent = node;
    while (!node->is_leaf() && node->size() > count) {
      parent = node;
      node = &tree_.nodes[node->low + static_cast<int>(at_[node->axis][query] >= node->cut)];
    }
    return std::min<Index>(node->begin, parent->end - count);
  }

  // Whether the queries of a vector have much the same sites near them, and there are enough for seed().
  [[nodiscard]] bool lie_close() const {
    constexpr Index kMostSitesPerQuery = 6;
    const Index count = SeedSample(wanted()).sites();
    return count <= std::ssize(tree_.rows) &&
           first_site_near(packet_.size() - 1, count) - first_site_near(0, count) <=
               kMostSitesPerQuery * packet_.size();
  }
  [[nodiscard]] Index wanted() const {
    return collector_.wanted() + (filter_ != nullptr ? 1 : 0);
  }  // with the query itself

  // Gives a vector of queries their first reach. That spares most of the candidates that an endless one
  // finds.
  void seed(Index first) {
    const SeedSample sample(wanted());
    const Index begin = first_site_near(std::min(first + kLanes / 2, packet_.size() - 1), sample.sites());
    HWY_ALIGN std::array<double, kLanes> totals;
    const auto query_cells = [&](Index c) HWY_ATTR { return hn::Load(kReal, &at_[c][first]); };
    hn::Store(sample.total_around<kNorm>(tree_, begin, columns_, query_cells), kReal, totals.data());
    for (Index lane = 0; lane < kLanes; ++lane)
      reach_[first + lane] =
          std::min(reach_[first + lane], reach_of<kNorm>(reduced_from_total(kNorm, totals[lane])));
  }

  // The queries whose filter may admit a site of the node, within their bound.
  HWY_NOINLINE void keep_admitting(Index node, const Queries& queries, Queries& kept) const {
    const SiteSummary sites = filter_->summary(node);
    const Vector label = hn::Set(kReal, sites.label);
    const Vector floor = hn::Set(kReal, sites.least_floor);
    for (const auto [first, bits] : queries.all()) {
      unsigned left = bits & strip_bits([&, first = first](Index place) HWY_ATTR {
                        return hn::AndNot(hn::Load(kReal, &labels_[first + place]) == label,
                                          floor <= hn::LoadU(kReal, collector_.bounds() + first + place));
                      });
      if (has_further_tests()) left = static_cast<unsigned>(filter_->sift(node, packet_.first + first, left));
      kept.add(first, left);
    }
  }

  // Rounding never reverses an order, so the total to a box's nearest point, by the same operations as for a
  // site, is at most that of any site in it. A reach has room for the fused ones used here. With the columns
  // known, the box stays in registers.
  template <Index kColumns>
  HWY_NOINLINE void keep_reaching(Index node, const Queries& queries, Queries& kept) const {
    std::array<double, kColumns> low;
    std::array<double, kColumns> high;
    std::copy_n(tree_.low(node), kColumns, low.begin());
    std::copy_n(tree_.high(node), kColumns, high.begin());
    int count = 0;
    for (const auto [first, bits] : queries.all()) {
      const unsigned left =
          bits & strip_bits([&, first = first](Index place) HWY_ATTR {
            const auto offset = [&](Index c) HWY_ATTR {
              return outside(kReal, hn::Load(kReal, &at_[c][first + place]), low[c], high[c]);
            };
            Vector total = kNorm == Norm::kL2 ? offset(0) * offset(0) : hn::Abs(offset(0));
#pragma GCC unroll 8
            for (Index c = 1; c < kColumns; ++c) {
              total = kNorm == Norm::kL2 ? hn::MulAdd(offset(c), offset(c), total)
                                         : accumulate_lanes<kNorm>(total, offset(c));
            }
            return total <= hn::Load(kReal, &reach_[first + place]);
          });
      kept.strips[count] = {first, static_cast<std::uint16_t>(left)};
      count += left != 0;
    }
    kept.count = count;
  }

  using BoxTest = void (PacketWalk::*)(Index, const Queries&, Queries&) const;
  template <std::size_t... kBeyondTwo>
  [[nodiscard]] BoxTest box_test(std::index_sequence<kBeyondTwo...> /*widths*/) const {
    return std::array<BoxTest, sizeof...(kBeyondTwo)>{
        &PacketWalk::keep_reaching<2 + kBeyondTwo>...}[columns_ - 2];
  }

  // Beside a huge cell, such as a fill value, the other columns are lost to rounding, and whole clusters lie
  // at one distance. Leaves out the queries that the node could give only a tie, with a higher row than they
  // have.
  [[nodiscard]] HWY_NOINLINE Queries without_ties(Index node, const Queries& queries) const {
    Queries kept;
    for (const auto [first, bits] : queries.all()) {
      kept.add(first, bits & strip_bits([&, first = first](Index place) HWY_ATTR {
                        Vector total = hn::Zero(kReal);
                        for (Index c = 0; c < columns_; ++c)
                          total = accumulate_lanes<kNorm>(
                              total, outside(kReal, hn::Load(kReal, &at_[c][first + place]),
                                             tree_.low(node)[c], tree_.high(node)[c]));
                        const Vector least = kNorm == Norm::kL2 ? hn::Sqrt(total) : total;
                        return hn::Or(least < hn::LoadU(kReal, collector_.bounds() + first + place),
                                      hn::Set(kReal, tree_.lowest_rows[node]) <
                                          hn::Load(kReal, &rows_to_beat_[first + place]));
                      }));
    }
    return kept;
  }

  void visit(Index at, const Queries& queries) {
    Queries kept;
    if (tests_.needs_summaries()) {
      Queries admitting;
      keep_admitting(at, queries, admitting);
      (this->*keep_reaching_)(at, admitting, kept);
    } else {
      (this->*keep_reaching_)(at, queries, kept);
    }
    if (ties_ > kUsualTies * packet_.size()) kept = without_ties(at, kept);
    if (kept.count == 0) return;
    const KdNode& node = tree_.nodes[at];
    if (node.is_leaf()) {
      scan(node, kept);
    } else if (!is_seeded_ && node.size() >= least_parted_) {
      visit_near_sides_first(node, kept);
    } else {
      const auto [first, bits] = kept.strips[kept.count / 2];
      const bool is_high = at_[node.axis][first + std::countr_zero(bits)] >= node.cut;
      visit(node.low + static_cast<int>(is_high), kept);
      visit(node.low + static_cast<int>(!is_high), kept);
    }
  }

  // Each query begins on its own side of the cut, and most of them cross it together.
  void visit_near_sides_first(const KdNode& node, const Queries& queries) {
    Queries low;
    Queries high;
    for (const auto [first, bits] : queries.all()) {
      const unsigned above = strip_bits([&, first = first](Index place) HWY_ATTR {
        return hn::Load(kReal, &at_[node.axis][first + place]) >= hn::Set(kReal, node.cut);
      });
      low.add(first, bits & ~above);
      high.add(first, bits & above);
    }
    const bool most_are_high = high.count > low.count;
    const Queries& most = most_are_high ? high : low;
    const Queries& rest = most_are_high ? low : high;
    const Index side = node.low + static_cast<int>(most_are_high);
    const Index other = node.low + static_cast<int>(!most_are_high);
    if (rest.count > 0) visit(other, rest);
    visit(side, queries);
    visit(other, most);
  }

  HWY_NOINLINE void scan(const KdNode& leaf, const Queries& queries) {
    const Index count = queries.list(chosen_.data());
    for (std::int32_t first = leaf.begin; first < leaf.end; first += kMostSites) {
      const int sites = std::min(kMostSites, leaf.end - first);
      for (int i = 0; has_labels_ && i < sites; ++i) site_labels_[i] = tests_.labels[first + i];
      const Index hits = sites > 3 * kStrip   ? measure<4>(first, sites, count)
                         : sites > 2 * kStrip ? measure<3>(first, sites, count)
                         : sites > kStrip     ? measure<2>(first, sites, count)
                                              : measure<1>(first, sites, count);
      if (hits > 0) ranked_ ? add_candidates(first, hits) : offer(first, hits);
    }
  }

  // Keeps the totals of those of the chosen queries that reach a site of these strips, and returns their
  // number.
  template <int kStrips>
  HWY_NOINLINE Index measure(std::int32_t first_site, int sites, Index count) {
    constexpr int kVectors = kStrips * kStripVectors;
    const double* const cells = tree_.column(0) + first_site;
    const Index stride = tree_.stride;
    const Index columns = columns_;
    const auto in_leaf = static_cast<unsigned>((std::uint64_t{1} << sites) - 1);
    Index hits = 0;
    for (Index i = 0; i < count; ++i) {
      const std::uint8_t query = chosen_[i];
      std::array<Vector, kVectors> totals;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        totals[v] = !has_labels_ ? hn::Zero(kReal)
                                 : hn::IfThenElseZero(hn::Load(kReal, &site_labels_[v * kLanes]) ==
                                                          hn::Set(kReal, labels_[query]),
                                                      hn::Set(kReal, kInfinity));
      }
      Index c = 0;
      do {
        const Vector at = hn::Set(kReal, at_[c][query]);
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          totals[v] =
              accumulate_lanes<kNorm>(totals[v], at - hn::LoadU(kReal, cells + c * stride + v * kLanes));
      } while (++c < columns);
      unsigned bits = 0;
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        bits |= bits_of(kReal, totals[v] <= hn::Set(kReal, reach_[query])) << (v * kLanes);
        hn::Store(totals[v], kReal, &totals_[hits][v * kLanes]);
      }
      bits &= in_leaf;
      hits_[hits] = {bits, query};
      hits += static_cast<Index>(bits != 0);
    }
    return hits;
  }

  // Without labels, a query's label is the site that it refuses.
  [[nodiscard]] HWY_INLINE unsigned others_hit(Index hit, std::int32_t first_site) const {
    if (has_labels_) return hits_[hit].bits;
    const auto own =
        static_cast<std::uint32_t>(static_cast<std::int32_t>(labels_[hits_[hit].query]) - first_site);
    return hits_[hit].bits &
           ~static_cast<std::uint32_t>(std::uint64_t{1} << std::min<std::uint32_t>(own, kMostSites));
  }

  HWY_NOINLINE void add_candidates(std::int32_t first_site, Index hits) {
    for (Index hit = 0; hit < hits; ++hit) {
      const std::int32_t query = hits_[hit].query;
      if (ranked_->add(query, others_hit(hit, first_site), first_site, totals_[hit].data()))
        reach_[query] = std::min(reach_[query], ranked_->rank(query));
    }
  }

  void note_tie(Index query, std::int32_t row) {
    ++ties_;
    rows_to_beat_[query] = std::min<double>(rows_to_beat_[query], row);
  }

  HWY_NOINLINE void offer(std::int32_t first_site, Index hits) {
    const bool keeps_one = collector_.wanted() == 1;
    const bool tests_each = has_further_tests();
    const double* const floors = tests_.floors;
    for (Index hit = 0; hit < hits; ++hit) {
      const std::int32_t query = hits_[hit].query;
      for (unsigned left = others_hit(hit, first_site); left != 0; left &= left - 1) {
        const std::int32_t site = first_site + std::countr_zero(left);
        if (tests_each && !filter_->admits(packet_.first + query, site)) continue;
        const double reduced = reduced_from_total(kNorm, totals_[hit][site - first_site]);
        const double weight =
            floors != nullptr ? filter_->weight(packet_.first + query, site, reduced) : reduced;
        if (keeps_one && reduced == collector_.bounds()[query] && weight == reduced)
          note_tie(query, tree_.rows[site]);
        if (keeps_one && weight < collector_.bounds()[query]) rows_to_beat_[query] = tree_.rows[site];
        collector_.offer(query, Neighbor::at(weight, tree_.rows[site], site));
      }
      reach_[query] = std::min(reach_[query], reach_of<kNorm>(collector_.bounds()[query]));
    }
  }

  struct Hit {
    unsigned bits;  // of the sites in reach
    std::int32_t query;
  };
  static_assert(kMostSites <= RankedLists<kNorm>::kMostAdded);
  template <class T>
  using PerQuery = std::array<T, kTreePacketQueries + kStrip>;

  HWY_ALIGN std::array<PerQuery<double>, kMostTreeColumns> at_;
  HWY_ALIGN PerQuery<double> reach_;         // no total above this can be collected
  HWY_ALIGN PerQuery<double> labels_;        // that the queries refuse
  HWY_ALIGN PerQuery<double> rows_to_beat_;  // no higher row wins at a query's bound; known only if k is 1
  HWY_ALIGN std::array<double, kMostSites> site_labels_{};
  HWY_ALIGN PerQuery<std::array<double, kMostSites>> totals_;  // of each hit
  PerQuery<Hit> hits_;
  PerQuery<std::uint8_t> chosen_;  // the queries that reach a leaf
  const PointTreeView tree_;
  const Packet& packet_;
  const TreeFilter* filter_;
  const SiteFilter tests_ = filter_ != nullptr ? filter_->tests() : SiteFilter();
  NearestCollector& collector_;
  Index columns_;
  bool has_labels_ = tests_.labels != nullptr;
  // In smaller nodes the queries stay together. That costs less where they come with limits.
  std::int32_t least_parted_ = collector_.bounds()[0] < kInfinity ? 1024 : 64;
  BoxTest keep_reaching_ = box_test(std::make_index_sequence<kMostTreeColumns - 1>());
  bool is_seeded_ = false;
  Index ties_ = 0;                            // of the sites that were offered, with a bound
  std::optional<RankedLists<kNorm>> ranked_;  // if none, the pairs go to the collector
};

template <Norm kNorm>
void walk_in_norm(const PointTreeView& tree, const Packet& packet, NearestCollector& collector) {
  PacketWalk<kNorm> walk(tree, packet, collector);
  walk.run();
}

void walk_packet(const PointTreeView& tree, const Packet& packet, NearestCollector& collector) {
  with_norm(packet.points->norm(),
            [&](auto norm) HWY_ATTR { walk_in_norm<norm()>(tree, packet, collector); });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(walk_packet);

void walk_as_packet(const PointTreeView& tree, const Packet& packet, NearestCollector& collector) {
  HWY_DYNAMIC_DISPATCH(walk_packet)(tree, packet, collector);
}

}  // namespace trivet::kernels
#endif
