// Takes pairs in order, as the definition does, but sees only those in each site's list of its nearest
// partners. A heap holds each site's next pair. A list that has run out stays there, as a bound below all
// of the site's unseen pairs, and when such a bound comes to the top, merging must wait for a search.
//
// So the work goes in rounds. Each picks a horizon, a gap below which a batch of lists end, searches again
// for the stale ones among them, and merges until it reaches the horizon or a bound.
#include "plugins/single_linkage/limited_merges.hpp"

#include <algorithm>

#include "plugins/single_linkage/clusters.hpp"
#include "plugins/single_linkage/collect.hpp"
#include "plugins/single_linkage/equal_rows.hpp"

namespace trivet::single_linkage {
namespace {

using SiteList = std::vector<std::int32_t>;

// Each round passes over all sites, and a batch of this share of them repays that. In a larger one, more
// sites would search that were about to fall asleep.
constexpr Index kBatchesInAll = 32;
constexpr Index kLeastBatch = 256;
// A list is stale when no more than this many of its entries may still merge.
constexpr Index kMostLiveWhenStale = kLimitedNeighbors / 2;
// For passes that read a whole list of each site.
constexpr Index kListGrain = 256;
constexpr Index kPairsBetweenReports = 1 << 10;

struct Waiting {
  Edge edge;
  std::int32_t site;

  bool operator<(const Waiting& other) const { return other.edge < edge; }  // the least is the heap's top
};

class Merger {
 public:
  Merger(const Call& call, const Sites& sites, Clusters& clusters, const Limits& limits, Edges& merges)
      : call_(call),
        device_(call.device()),
        sites_(sites),
        clusters_(clusters),
        limits_(limits),
        merges_(merges),
        lists_(sites.nearest_of_all(kLimitedNeighbors, widest_)),
        used_(sites.size()),
        next_gaps_(sites.size()) {}

  void run() {
    for (bool more = true; more && !has_enough();) {
      clusters_.choose_sleepers();
      horizon_ = choose_horizon();
      const SiteList near = awake_within_horizon();
      search_again(find_stale(near));
      more = !merge_to_horizon(near) || horizon_ < kInfinity;
    }
  }

 private:
  [[nodiscard]] bool has_enough() const { return std::ssize(merges_) >= limits_.merges; }
  [[nodiscard]] bool is_awake(std::int32_t site) const { return !clusters_.is_asleep(clusters_.root(site)); }
  // An entry of the site's list; past the end, the last one.
  [[nodiscard]] static Index entry(std::int32_t site, Index place) {
    return site * kLimitedNeighbors + std::min(place, kLimitedNeighbors - 1);
  }
  // Infinite if the list holds every partner.
  [[nodiscard]] double list_end(std::int32_t site) const {
    return lists_.gaps[entry(site, kLimitedNeighbors)];
  }
  [[nodiscard]] bool is_within_horizon(double gap) const { return gap <= horizon_ && gap < kInfinity; }

  // Judged from a sample of the lists.
  [[nodiscard]] double choose_horizon() const {
    constexpr Index kSampledInBatch = 64;
    const Index stride = std::max(kLeastBatch, sites_.size() / kBatchesInAll) / kSampledInBatch;
    std::vector<double> ends;
    for (Index site = 0; site < sites_.size(); site += stride) {
      if (is_awake(static_cast<std::int32_t>(site)))
        ends.push_back(list_end(static_cast<std::int32_t>(site)));
    }
    if (std::ssize(ends) <= kSampledInBatch) return kInfinity;
    std::ranges::nth_element(ends, ends.begin() + kSampledInBatch);
    return ends[kSampledInBatch];
  }

  // Passes over the entries that cannot merge.
  void advance(std::int32_t site) {
    const std::int32_t root = clusters_.root(site);
    Index place = used_[site];
    for (; place < kLimitedNeighbors; ++place) {
      const std::int32_t other = lists_.sites[entry(site, place)];
      if (other < 0 || clusters_.may_merge(root, clusters_.root(other))) break;
    }
    used_[site] = static_cast<std::uint8_t>(place);
    next_gaps_[site] = lists_.gaps[entry(site, place)];
  }

  SiteList awake_within_horizon() {
    return collect<std::int32_t>(device_, sites_.size(), [&](std::int32_t site, SiteList& near) {
      if (!is_within_horizon(next_gaps_[site]) || !is_awake(site)) return;
      advance(site);
      near.push_back(site);
    });
  }

  // Counts the entries that may still merge, as far as matters, and notes those that prove too wide.
  Index count_live(std::int32_t site, std::vector<Refusal>& refusals) const {
    const std::int32_t root = clusters_.root(site);
    Index live = 0;
    std::int32_t tested = root;
    bool fits = false;
    for (Index place = used_[site]; place < kLimitedNeighbors && live <= kMostLiveWhenStale; ++place) {
      const std::int32_t other = clusters_.root(lists_.sites[entry(site, place)]);
      if (!clusters_.may_merge(root, other)) continue;
      if (other != tested) {
        tested = other;
        fits = !clusters_.plainly_too_wide(root, other);
        if (!fits) refusals.push_back({root, other});
      }
      live += static_cast<Index>(fits);
    }
    return live;
  }

  SiteList find_stale(const SiteList& near) {
    std::vector<char> is_stale(near.size());
    const auto examine = [&](std::int32_t i, std::vector<Refusal>& refusals) {
      if (!is_within_horizon(list_end(near[i]))) return;
      is_stale[i] = static_cast<char>(count_live(near[i], refusals) <= kMostLiveWhenStale);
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

  void search_again(const SiteList& stale) {
    if (stale.empty()) return;
    const std::vector<double> limits(widest_ < kInfinity ? stale.size() : 0, widest_);
    const NeighborLists found = sites_.nearest(
        {.sites = stale, .k = kLimitedNeighbors, .limits = limits, .partners = clusters_.partners(stale)});
    for_all(device_, std::ssize(stale), [&](std::int32_t q) {
      lists_.copy_list(stale[q], found, q);
      used_[stale[q]] = 0;
      next_gaps_[stale[q]] = lists_.gaps[entry(stale[q], 0)];
    });
  }

  // Appends the site's next pair or bound to the heap's array, if it lies within the horizon.
  bool append(std::int32_t site) {
    const double gap = next_gaps_[site];
    // A cluster that fits this one lies wholly within the width of each site, so it would be in the list.
    if (gap == kInfinity && limits_.gap >= limits_.width) clusters_.finish(clusters_.root(site));
    if (!is_within_horizon(gap)) return false;
    heap_.push_back({sites_.edge(site, lists_.sites[entry(site, used_[site])], gap), site});
    return true;
  }

  // False if a bound came first.
  bool merge_to_horizon(const SiteList& near) {
    heap_.clear();
    for (const std::int32_t site : near) append(site);
    std::make_heap(heap_.begin(), heap_.end());
    for (Index taken = 0; !heap_.empty() && !has_enough(); ++taken) {
      if (taken % kPairsBetweenReports == 0) report_progress();
      std::pop_heap(heap_.begin(), heap_.end());
      const auto [edge, site] = heap_.back();
      heap_.pop_back();
      if (!is_awake(site)) continue;
      if (used_[site] == kLimitedNeighbors) return false;
      const std::int32_t root = clusters_.root(site);
      const std::int32_t other = clusters_.root(lists_.sites[entry(site, used_[site]++)]);
      if (clusters_.may_merge(root, other) && clusters_.try_merge(root, other)) merges_.push_back(edge);
      advance(site);
      if (is_awake(site) && append(site)) std::push_heap(heap_.begin(), heap_.end());
    }
    return true;
  }

  void report_progress() const {
    call_.progress("merging", static_cast<double>(merges_.size()), static_cast<double>(limits_.merges));
  }

  const Call& call_;
  Device device_;
  const Sites& sites_;
  Clusters& clusters_;
  Limits limits_;
  Edges& merges_;
  double widest_ = std::min(limits_.gap, limits_.width);
  double horizon_ = 0;
  std::vector<Waiting> heap_;

  // For each site:
  NeighborLists lists_;
  std::vector<std::uint8_t> used_;  // how many entries of its list are behind it
  std::vector<double> next_gaps_;   // at most the gap of its next pair
};

}  // namespace

Edges limited_merges(const Call& call, const kernels::Pairs& pairs, const kernels::SearchEngine& engine,
                     const Limits& limits) {
  if (limits.size == 1) return {};
  EqualRows equal(call.device(), pairs, limits.size);
  const Sites sites(call, pairs, engine, equal.last_groups);
  const Phase phase(call, "merge");
  Clusters clusters(call, pairs, sites, equal.sizes, limits);
  Edges merges = std::move(equal.merges);
  Merger(call, sites, clusters, limits, merges).run();
  return merges;
}

}  // namespace trivet::single_linkage
