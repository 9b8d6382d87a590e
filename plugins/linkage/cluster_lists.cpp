#include "plugins/linkage/cluster_lists.hpp"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "plugins/linkage/centroids.hpp"
#include "plugins/linkage/members.hpp"

namespace trivet::linkage {
namespace {

constexpr Index kPairsPerTask = 64;

// In a short list each entry counts those before it, which takes no branch that depends on them.
template <class Entry>
void sort_by_cluster(std::vector<Entry>& entries) {
  constexpr std::int32_t kShort = 16;
  if (std::ranges::is_sorted(entries, {}, &Entry::cluster)) return;
  if (std::ssize(entries) > kShort) return void(std::ranges::sort(entries, {}, &Entry::cluster));
  std::array<Entry, kShort> before;
  std::array<Cluster, kShort> clusters;
  clusters.fill(INT32_MAX);
  const auto count = static_cast<std::int32_t>(entries.size());
  for (std::int32_t i = 0; i < count; ++i) clusters[i] = (before[i] = entries[i]).cluster;
  for (std::int32_t i = 0; i < count; ++i) {
    std::int32_t place = 0;
#pragma GCC unroll 1
    for (std::int32_t j = 0; j < kShort; ++j)
      place += std::int32_t{clusters[j] < clusters[i] + std::int32_t{j < i}};
    entries[place] = before[i];
  }
}

// An empty list keeps its memory if that is about right.
template <class Entry>
void make_room(std::vector<Entry>& entries, std::size_t count) {
  constexpr std::size_t kShortList = 8;
  if (entries.capacity() > 2 * count + kShortList) entries = std::vector<Entry>();
  entries.reserve(count);
}

// Null if the cluster is not listed.
template <class Entry>
const Entry* entry_for(const std::vector<Entry>& entries, Cluster cluster) {
  const auto found = std::ranges::lower_bound(entries, cluster, {}, &Entry::cluster);
  return found != entries.end() && found->cluster == cluster ? &*found : nullptr;
}

}  // namespace

template <class Measure>
ClusterLists<Measure>::ClusterLists(const Call& call, Clusters& clusters, Measure& measure, double limit)
    : call_(call),
      clusters_(clusters),
      measure_(measure),
      criterion_(measure.items().criterion),
      limit_(limit),
      lists_(clusters.sites()) {}

template <class Measure>
void ClusterLists<Measure>::start(const hierarchy::NeighborLists& found, kernels::Metric metric) {
  kernels::for_all(call_.device(), clusters_.sites(), [&](Cluster site) {
    const double size = clusters_.size(site);
    const auto bound = [&](Index place, double other_size) {
      const double reduced = found.reduced[site * found.k + place];
      if (reduced == kInfinity) return kInfinity;
      Link link{};
      add_pair(criterion_, link, pair_distance(criterion_, metric, reduced), size * other_size);
      return bounds_of(criterion_, link, {.size = size}, {.size = other_size}).lower;
    };
    List& list = lists_[site];
    list.floor = std::min(ceiling_above(limit_), bound(found.k - 1, 1));
    list.entries.reserve(found.k - 1);
    for (Index place = 0; place < found.k - 1; ++place) {
      const Cluster other = found.sites[site * found.k + place];
      if (other >= 0)
        list.entries.push_back({other, clusters_.size(other), bound(place, clusters_.size(other))});
    }
    sort_by_cluster(list.entries);
  });
}

template <class Measure>
void ClusterLists<Measure>::refill(std::span<const Cluster> active, std::span<const Candidate> run) {
  List& list = lists_[active[run[0].query]];
  std::vector<Entry> before;
  std::ranges::copy_if(list.entries, std::back_inserter(before),
                       [](const Entry& entry) { return entry.known.pairs() > 0; });
  list.floor = run.back().bound;
  list.entries.clear();
  make_room(list.entries, run.size() - 1);
  for (const Candidate& near : run.first(run.size() - 1)) {
    Entry entry{active[near.group], clusters_.size(active[near.group]), near.bound};
    if (near.is_measured()) {
      entry.known = measure_.known(active[near.query], entry.cluster, near.link);
    } else if (const Entry* listed = entry_for(before, entry.cluster); listed != nullptr) {
      entry.known = listed->known;
      if (listed->size == entry.size) entry.bound = std::max(entry.bound, listed->bound);
    }
    list.entries.push_back(entry);
  }
  sort_by_cluster(list.entries);
}

template <class Measure>
double ClusterLists<Measure>::least_bound(Cluster cluster) const {
  double least = lists_[cluster].floor;
  for (const Entry& entry : lists_[cluster].entries) least = std::min(least, entry.bound);
  return least;
}

// Replaces the entries of clusters that have merged by one for the whole, whose unlisted parts lie at the
// floor or beyond.
template <class Measure>
void ClusterLists<Measure>::update(List& list) {
  std::vector<Entry>& entries = list.entries;
  bool changed = false;
  for (Entry& entry : entries) {
    const std::int32_t size = clusters_.size(entry.cluster);
    changed |= size != entry.size;
    if (size == 0) entry = {clusters_.holder(entry.cluster), entry.size, entry.bound};
  }
  if (!changed) return;
  sort_by_cluster(entries);
  std::size_t kept = 0;
  for (std::size_t i = 0; i < entries.size();) {
    Entry whole = entries[i++];
    const auto take_in = [&](double bound, std::int32_t size) {
      whole.bound = bound_of_union(criterion_, whole.bound, whole.size, bound, size);
      whole.size += size;
    };
    for (; i < entries.size() && entries[i].cluster == whole.cluster; ++i) {
      take_in(entries[i].bound, entries[i].size);
      if (entries[i].known.pairs() > 0) whole.known = entries[i].known;
    }
    if (const std::int32_t unlisted = clusters_.size(whole.cluster) - whole.size)
      take_in(list.floor, unlisted);
    if (whole.bound < list.floor) entries[kept++] = whole;
  }
  entries.resize(kept);
}

// The listed cluster may have measured more of their pairs.
template <class Measure>
void ClusterLists<Measure>::share_known(Cluster cluster, Entry& entry) const {
  constexpr Index kPairsWorthALookup = 16;
  if (measure_.pairs_between(cluster, entry.cluster) - entry.known.pairs() < kPairsWorthALookup) return;
  const Entry* mirror = entry_for(lists_[entry.cluster].entries, cluster);
  if (mirror != nullptr && mirror->known.pairs() > entry.known.pairs())
    entry.known = mirror->known.mirrored();
}

template <class Measure>
Cluster ClusterLists<Measure>::nearest(Cluster cluster, Index idle_size) {
  List& list = lists_[cluster];
  update(list);
  std::vector<Entry>& entries = list.entries;
  NearestChoice choice;
  const auto could_win = [&](const Entry& entry) {
    return entry.bound <= std::min({choice.bounds().upper, list.floor, limit_});
  };
  const auto measure = [&](Entry& entry) {
    if (clusters_.size(entry.cluster) >= idle_size) share_known(cluster, entry);
    const Bounds bounds = measure_.measure(cluster, entry.cluster, entry.known,
                                           {.enough = list.floor, .in_parallel = idle_size == kAlone});
    entry.bound = bounds.lower;
    choice.offer(&entry - entries.data(), bounds);
  };
  // The likeliest comes first, since it spares most others.
  Entry* likeliest = std::to_address(std::ranges::min_element(entries, {}, &Entry::bound));
  if (!entries.empty() && could_win(*likeliest)) measure(*likeliest);
  for (Entry& entry : entries) {
    if (&entry != likeliest && could_win(entry)) measure(entry);
  }
  if (std::min(choice.bounds().lower, list.floor) > limit_) return kBeyond;
  if (choice.bounds().upper >= list.floor) return kUnlisted;
  choice.drop_losers([&](Index place, Index other) -> std::partial_ordering {
    const Cluster a = entries[place].cluster;
    const Cluster b = entries[other].cluster;
    const std::partial_ordering order = measure_.compare(cluster, a, b, choice.bounds().upper);
    return std::is_eq(order) ? clusters_.least_row(a) <=> clusters_.least_row(b) : order;
  });
  const auto rank = [&](Index place) {
    Entry& entry = entries[place];
    return std::pair(measure_.precise(cluster, entry.cluster, entry.known, idle_size == kAlone),
                     clusters_.least_row(entry.cluster));
  };
  return entries[choice.nearest(rank)].cluster;
}

// Keeps as many entries as a short list has, and lowers the floor to the least of the others.
template <class Measure>
void ClusterLists<Measure>::shorten(List& list) {
  constexpr Index kKept = 6;
  update(list);
  if (std::ssize(list.entries) <= kKept) return;
  const auto first_dropped = list.entries.begin() + kKept;
  std::ranges::nth_element(list.entries, first_dropped, {}, &Entry::bound);
  list = {{list.entries.begin(), first_dropped}, std::min(list.floor, first_dropped->bound)};
  sort_by_cluster(list.entries);
}

// The largest clusters keep their whole lists, since those cost most to measure again.
template <class Measure>
void ClusterLists<Measure>::list_all(Cluster cluster, std::span<const Cluster> others) {
  for (Cluster& listing : listing_all_) listing = clusters_.holder(listing);
  std::ranges::sort(listing_all_, {},
                    [&](Cluster listing) { return std::pair(-clusters_.size(listing), listing); });
  listing_all_.erase(std::unique(listing_all_.begin(), listing_all_.end()), listing_all_.end());
  std::erase_if(listing_all_, [&](Cluster listing) { return lists_[listing].floor < kInfinity; });
  if (std::ssize(listing_all_) == kWholeLists) {
    shorten(lists_[listing_all_.back()]);
    listing_all_.pop_back();
  }
  listing_all_.push_back(cluster);

  List& list = lists_[cluster];
  update(list);
  std::vector<Entry> entries;
  entries.reserve(others.size());
  for (const Cluster other : others) {
    if (other == cluster || clusters_.size(other) == 0) continue;
    const Entry* listed = entry_for(list.entries, other);
    entries.push_back(listed != nullptr ? *listed : Entry{other, clusters_.size(other), list.floor});
  }
  list = {std::move(entries), kInfinity};
}

// Returns the distance between the two, and leaves their union's list with the one that is kept.
template <class Measure>
Precise ClusterLists<Measure>::join(ClusterPair pair, std::vector<Entry>& scratch, bool is_alone) {
  List& kept = lists_[pair.kept];
  List absorbed = std::move(lists_[pair.absorbed]);
  update(kept);
  update(absorbed);
  typename Measure::Known known;
  if (const Entry* entry = entry_for(kept.entries, pair.absorbed)) known = entry->known;

  const Precise distance = measure_.precise(pair.kept, pair.absorbed, known, is_alone);
  measure_.join(pair, known);

  const auto of_union = [&, a = clusters_.size(pair.kept), b = clusters_.size(pair.absorbed)](
                            double x, double y) { return bound_of_union(criterion_, x, a, y, b); };
  const double floor = of_union(kept.floor, absorbed.floor);
  scratch.clear();
  auto a = kept.entries.begin();
  auto b = absorbed.entries.begin();
  while (a != kept.entries.end() || b != absorbed.entries.end()) {
    const bool in_a = b == absorbed.entries.end() || (a != kept.entries.end() && a->cluster <= b->cluster);
    const bool in_b = !in_a || (b != absorbed.entries.end() && a->cluster == b->cluster);
    Entry entry = in_a ? *a : Entry{b->cluster, b->size};
    entry.bound = of_union(in_a ? (a++)->bound : kept.floor, in_b ? (b++)->bound : absorbed.floor);
    if (entry.bound < floor && entry.cluster != pair.kept && entry.cluster != pair.absorbed)
      scratch.push_back(entry);
  }
  kept.floor = floor;
  kept.entries.clear();
  make_room(kept.entries, scratch.size());
  kept.entries.assign(scratch.begin(), scratch.end());
  return distance;
}

// The clusters change only once all lists are joined, so that each sees them as they were.
template <class Measure>
void ClusterLists<Measure>::merge(std::span<const ClusterPair> pairs) {
  if (pairs.size() == 1) return clusters_.join(pairs[0], join(pairs[0], scratch_, true));
  RawVector<Precise> distances(pairs.size());
  constexpr Index kPairsWorthAllWorkers = 1 << 14;
  std::vector<Index> small;
  for (Index i = 0; i < std::ssize(pairs); ++i) {
    if (measure_.pairs_between(pairs[i].kept, pairs[i].absorbed) < kPairsWorthAllWorkers) {
      small.push_back(i);
    } else {
      distances[i] = join(pairs[i], scratch_, true);
    }
  }
  call_.device().for_ranges(std::ssize(small), kPairsPerTask, [&](Range range, int /*worker*/) {
    call_.check_stop();
    std::vector<Entry> scratch;
    for (const Index i : std::span(small).subspan(range.begin, range.size()))
      distances[i] = join(pairs[i], scratch, false);
  });
  kernels::for_all(call_.device(), std::ssize(pairs),
                   [&](Index i) { clusters_.join(pairs[i], distances[i]); });
}

template class ClusterLists<Centroids>;
template class ClusterLists<Members>;

}  // namespace trivet::linkage
