#include "plugins/single_linkage/kruskal.hpp"

#include <cfloat>
#include <optional>

#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/single_linkage/closed_clusters.hpp"
#include "plugins/single_linkage/partner_lists.hpp"

namespace trivet::single_linkage {
namespace {

using SiteList = std::vector<std::int32_t>;

// Each round passes over all sites, and a batch of this share of them repays that. In a larger one, more
// sites would search that were about to fall asleep.
constexpr Index kBatchesInAll = 256;
constexpr Index kLeastBatch = 256;
// No more than this many batches of sites bring their pairs to a round, since most would die waiting.
constexpr Index kBatchesInRound = 16;
// A sweep refills at least this many lists at once. If all are alike, one list's merges use up the others.
constexpr Index kLeastSweepBatch = kPartnersInList;
// For passes that read a whole list of each site.
constexpr Index kListGrain = 256;
// A pair of a round lies in growing vectors, in their union, and in the sorted one with its keys.
constexpr Index kPairBytes = 3 * Index{sizeof(ListedPair)} + 16;
constexpr Index kPairsBetweenReports = 1 << 10;

// The merges at distance 0, which are made before any search. Equal rows merge in row order, into groups of
// the greatest size and a last group. Only that one can still grow, so each point goes on as one site.
struct EqualRows {
  // Given distances are left as they are: rows at distance 0 may differ in their distances to others.
  EqualRows(const Device& device, const kernels::PairDistances& pairs, std::int32_t max_size)
      : sizes(pairs.size(), 1) {
    const std::optional<kernels::Points>& points = pairs.points();
    if (!points) return;
    const kernels::Duplicates duplicates = kernels::find_duplicates(device, *points);
    for (std::int32_t group : duplicates.distinct) {
      for (std::int32_t row = duplicates.next[group]; row >= 0; row = duplicates.next[row]) {
        if (sizes[group] == max_size) {
          group = row;
        } else {
          merges.push_back({0, group, row});
          ++sizes[group];
        }
      }
      last_groups.push_back(group);
    }
    if (std::ranges::equal(last_groups, duplicates.distinct)) last_groups.clear();
    std::ranges::sort(last_groups);
  }

  Edges merges;
  std::vector<std::int32_t> sizes;  // of each last group, at its lowest row
  // Those lowest rows, ascending; empty if every point has only one group.
  std::vector<std::int32_t> last_groups;
};

class Kruskal {
 public:
  Kruskal(const Call& call, Clusters& clusters, const Limits& limits, Edges& merges)
      : call_(call), clusters_(clusters), limits_(limits), merges_(merges) {}

  void run() {
    for (std::int32_t site = 0; site < sites_; ++site) close_if_alone(site);
    for (bool more = true; more && !has_enough();) {
      clusters_.choose_sleepers();
      const double horizon = choose_horizon();
      const SiteList near = awake_within(horizon);
      refill_stale(near, horizon);
      for (const std::int32_t site : near) close_if_alone(site);
      const std::optional<double> stop = merge_within(horizon, near);
      if (stop && is_stuck(*stop, std::ssize(near))) sweep(*stop);
      more = stop || horizon < DBL_MAX;
    }
  }

 private:
  [[nodiscard]] bool has_enough() const { return std::ssize(merges_) >= limits_.max_merges; }
  [[nodiscard]] bool is_awake(std::int32_t site) const { return !clusters_.is_asleep(clusters_.root(site)); }
  [[nodiscard]] bool needs_list(std::int32_t site) const {
    const std::int32_t root = clusters_.root(site);
    return !clusters_.is_closed(root) && !clusters_.is_full(root);
  }

  // About the weight below which `count` of the awake sites have theirs, judged from a sample.
  template <class WeightOf>
  double weight_of_lowest(Index count, const WeightOf& weight_of) {
    constexpr Index kSampled = 32;
    std::vector<double> weights;
    for (Index i = 0; i < sites_; i += count / kSampled) {
      if (const auto site = static_cast<std::int32_t>(i); is_awake(site)) weights.push_back(weight_of(site));
    }
    if (std::ssize(weights) <= kSampled) return kInfinity;
    std::ranges::nth_element(weights, weights.begin() + kSampled);
    return weights[kSampled];
  }

  // Finite, so that no padding lies within it.
  double choose_horizon() {
    const Index batch = std::max(kLeastBatch, sites_ / kBatchesInAll);
    const auto end_weight = [&](std::int32_t site) { return lists_.end_weight(site); };
    const auto next_weight = [&](std::int32_t site) {
      lists_.advance(site);
      return lists_.next_weight(site);
    };
    return std::min({weight_of_lowest(batch, end_weight),
                     weight_of_lowest(batch * kBatchesInRound, next_weight), DBL_MAX});
  }

  SiteList awake_within(double horizon) {
    return collect<std::int32_t>(device_, sites_, [&](std::int32_t site, SiteList& near) {
      if (lists_.next_weight(site) <= horizon && is_awake(site)) near.push_back(site);
    });
  }

  SiteList find_stale(const SiteList& near, double horizon) {
    std::vector<char> is_stale(near.size());
    const auto examine = [&](std::int32_t i, std::vector<Refusal>& refusals) {
      lists_.advance(near[i]);
      is_stale[i] =
          static_cast<char>(lists_.end_weight(near[i]) <= horizon && lists_.is_stale(near[i], refusals));
    };
    for (const Refusal refusal : collect<Refusal>(device_, std::ssize(near), examine, kListGrain)) {
      clusters_.refuse(refusal);
    }
    SiteList stale;
    for (std::size_t i = 0; i < near.size(); ++i) {
      if (is_stale[i] != 0) stale.push_back(near[i]);
    }
    return stale;
  }

  void refill_stale(const SiteList& near, double horizon) {
    SiteList stale = find_stale(near, horizon);
    closed_.close_instead_of_searching(stale);
    std::erase_if(stale, [&](std::int32_t site) { return !needs_list(site); });
    lists_.refill(stale, horizon);
  }

  // An open cluster that fits with a site's own lies wholly within max_diameter of it, so it would be in its
  // list.
  void close_if_alone(std::int32_t site) {
    if (limits_.max_weight >= limits_.max_diameter && lists_.next_weight(site) == kInfinity)
      clusters_.close(clusters_.root(site));
  }

  // The listed pairs of every `stride`-th near site, up to the edge `last`, in order.
  [[nodiscard]] RawVector<ListedPair> pairs_within(const SiteList& near, Index stride,
                                                   const Edge& last) const {
    const auto append = [&](std::int32_t i, std::vector<ListedPair>& pairs) {
      if (!is_awake(near[i * stride])) return;
      lists_.append_pairs(near[i * stride], last.weight, pairs);
      while (!pairs.empty() && last < pairs.back()) pairs.pop_back();
    };
    return hierarchy::sorted_edges<ListedPair>(
        device_, collect<ListedPair>(device_, std::ssize(near) / stride, append, kListGrain));
  }

  // An edge short of `last` at which a round must end for its pairs to fit in memory, judged from a sample.
  [[nodiscard]] std::optional<Edge> last_that_fits(const SiteList& near, const Edge& last) const {
    constexpr Index kStride = 16;
    const Index most_pairs = (kRoundBytes * sites_ + limits_.spare_bytes / 2) / kPairBytes;
    if (std::ssize(near) * kPartnersInList <= most_pairs) return std::nullopt;
    const RawVector<ListedPair> sample = pairs_within(near, kStride, last);
    const Index affordable = most_pairs / kStride * 3 / 4;
    return affordable < std::ssize(sample) ? std::optional<Edge>(sample[affordable]) : std::nullopt;
  }

  void report_progress() {
    if (taken_++ % kPairsBetweenReports != 0) return;
    call_.progress("merging", static_cast<double>(merges_.size()), static_cast<double>(limits_.max_merges));
  }

  void try_merge(std::int32_t root, std::int32_t other, const Edge& edge) {
    if (has_enough() || !clusters_.accept(root, other)) return;
    closed_.merge(root, other);
    merges_.push_back(edge);
  }

  void take_links_before(const Edge& edge) {
    while (!closed_.empty() && closed_.least().edge < edge) {
      report_progress();
      const Link link = closed_.least();
      closed_.drop_least();
      try_merge(clusters_.root(link.site), clusters_.root(link.other), link.edge);
    }
  }

  // False if it is the end of its list.
  bool take(const ListedPair& pair) {
    lists_.pass(pair);
    if (pair.other == ListedPair::kEnd) return false;
    const std::int32_t root = clusters_.root(pair.site);
    const std::int32_t other = clusters_.root(pair.other);
    if (clusters_.may_merge(root, other)) try_merge(root, other, pair);
    return true;
  }

  // Returns the weight at which a list or the memory ends, if one does first.
  std::optional<double> merge_within(double horizon, const SiteList& near) {
    const Edge last{.weight = horizon, .low = INT32_MAX, .high = INT32_MAX};
    const std::optional<Edge> early_end = last_that_fits(near, last);
    for (const ListedPair& pair : pairs_within(near, 1, early_end.value_or(last))) {
      report_progress();
      take_links_before(pair);
      if (is_awake(pair.site) && !take(pair)) return pair.weight;
    }
    if (early_end) return early_end->weight;
    take_links_before(last);
    return std::nullopt;
  }

  // Notes a round that read so many lists and stopped at a weight. A sweep may read the list of
  // every site, so it is due once the rounds that failed to leave one weight have read as many.
  bool is_stuck(double weight, Index lists_read) {
    read_at_stop_ = weight == last_stop_ ? read_at_stop_ + lists_read : 0;
    last_stop_ = weight;
    return read_at_stop_ >= sites_;
  }

  // Takes a site's pairs up to a weight. False if its list ends first.
  bool take_list(std::int32_t site, double weight) {
    std::vector<ListedPair> pairs;
    if (needs_list(site)) lists_.append_pairs(site, weight, pairs);
    return std::ranges::all_of(pairs, [&](const ListedPair& pair) {
      report_progress();
      take_links_before(pair);
      return !needs_list(site) || take(pair);
    });
  }

  // Takes all the pairs at a weight, once those below it are taken. They go by their lower rows, so
  // the sites, asleep or not, take turns in order of row, and none needs a list before its turn. A pair that
  // comes up again, from its higher row, has merged or never will.
  //
  // A batch is twice the turns that the last one completed, or the least. So searches are linear in the turns
  // and the batches, and without max_diameter each batch completes a turn or makes a merge.
  void sweep(double weight) {
    SiteList turns = collect<std::int32_t>(device_, sites_, [&](std::int32_t site, SiteList& tied) {
      if (lists_.next_weight(site) <= weight && needs_list(site)) tied.push_back(site);
    });
    std::ranges::sort(turns, {}, [&](std::int32_t site) { return clusters_.sites().rows()[site]; });
    Index completed = 0;
    for (auto turn = turns.begin(); turn != turns.end() && !has_enough(); turn += completed) {
      const auto end = turn + std::min<Index>(std::max(kLeastSweepBatch, 2 * completed), turns.end() - turn);
      SiteList batch(turn, end);
      std::erase_if(batch, [&](std::int32_t site) { return !needs_list(site); });
      std::ranges::sort(batch);
      refill_stale(batch, weight);
      completed =
          std::find_if_not(turn, end, [&](std::int32_t site) { return take_list(site, weight); }) - turn;
    }
    take_links_before({weight, INT32_MAX, INT32_MAX});
  }

  const Call& call_;
  Clusters& clusters_;
  Limits limits_;
  Edges& merges_;
  Device device_ = call_.device();
  Index sites_ = clusters_.sites().size();
  PartnerLists lists_{device_, clusters_, std::min(limits_.max_weight, limits_.max_diameter)};
  ClosedClusters closed_{call_, clusters_, limits_};
  Index taken_ = 0;
  double last_stop_ = kInfinity;
  Index read_at_stop_ = 0;
};

}  // namespace

Edges constrained_kruskal(const Call& call, const kernels::PairDistances& pairs,
                          const kernels::SearchEngine& engine, const Limits& limits) {
  if (limits.max_size == 1) return {};
  EqualRows equal(call.device(), pairs, limits.max_size);
  const Sites sites(call, pairs, engine, equal.last_groups);
  const Phase phase(call, "merge");
  Clusters clusters(call, pairs, sites, equal.sizes, limits);
  Edges merges = std::move(equal.merges);
  Kruskal(call, clusters, limits, merges).run();
  // The merges of equal rows alone may be too many.
  if (std::ssize(merges) > limits.max_merges) {
    merges = hierarchy::sorted_edges<Edge>(call.device(), merges);
    merges.resize(limits.max_merges);
  }
  return merges;
}

}  // namespace trivet::single_linkage
