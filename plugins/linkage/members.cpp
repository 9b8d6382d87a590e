#include "plugins/linkage/members.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <numeric>

#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::linkage {

using kernels::kTileLanes;

Members::Members(const Call& call, const Clusters& clusters, kernels::PairDistances sites,
                 Criterion criterion)
    : call_(call),
      uses_balls_(bounds_by_balls(criterion, sites.columns())),
      clusters_(clusters),
      sites_(clusters.sites()),
      merged_(clusters.sites()),
      items_{criterion, std::move(sites)} {
  std::iota(sites_.begin(), sites_.end(), 0);
  const auto has_copies = [&](Cluster site) { return clusters.size(site) > 1; };
  if (!sums_pairs(criterion) || std::ranges::none_of(sites_, has_copies)) return;
  for (const Cluster site : sites_) weights_.push_back(clusters.size(site));
  items_.weights = weights_;
}

void Members::add_gathered(Link& link, std::span<const std::int32_t> a,
                           std::span<const std::int32_t> b) const {
  if (a.size() > b.size()) std::swap(a, b);
  const Criterion criterion = items_.criterion;
  const kernels::Metric metric = items_.pairs.metric();
  std::array<double, kTileLanes> reduced;
  Link total = link;
  for (Index first = 0; first < std::ssize(b) && !a.empty(); first += kTileLanes) {
    const auto some = b.subspan(first, std::min(kTileLanes, std::ssize(b) - first));
    for (const std::int32_t from : a) {
      items_.pairs.reduced_distances(from, some, reduced.data());
      for (Index i = 0; i < std::ssize(some); ++i) {
        add_pair(criterion, total, pair_distance(criterion, metric, reduced[i]),
                 items_.weight(from) * items_.weight(some[i]));
      }
    }
  }
  link = total;
}

// Only the greatest distance can be known to be enough before the end.
Link Members::link_with_tiles(std::span<const LinkTile> tiles, std::span<const std::int32_t> others,
                              double enough) const {
  LaneLinks lanes{};
  for (const LinkTile& tile : tiles) {
    if (std::ssize(others) > kTileLanes) call_.check_stop();
    tile.add_pairs(others, lanes);
    if (!sums_pairs(items_.criterion) && std::ranges::max(lanes.sums) >= enough) break;
  }
  return lanes.link(items_.criterion, {0, kTileLanes});
}

// The longer part's whole tiles are measured as such, and its ends pair by pair.
void Members::add_pairs(Link& link, Part a, Part b, Effort effort) const {
  if (a.places.size() < b.places.size()) std::swap(a, b);
  if (b.places.size() == 0 || is_enough(link, effort)) return;
  const auto members = [&](Cluster cluster, Index begin, Index end) {
    return of(cluster).subspan(begin, end - begin);
  };
  const auto others = members(b.cluster, b.places.begin, b.places.end);
  const Range tiles{kernels::tiles_for(a.places.begin), a.places.end / kTileLanes};
  if (tiles.size() <= 0) return add_gathered(link, members(a.cluster, a.places.begin, a.places.end), others);

  const auto whole = std::span(merged_[a.cluster]->tiles).subspan(tiles.begin, tiles.size());
  constexpr Index kPairsPerTask = 1 << 12;
  const Index tiles_per_task = kPairsPerTask / (kTileLanes * std::ssize(others)) + 1;
  if (effort.in_parallel && call_.workers() > 1 && tiles.size() > tiles_per_task) {
    std::mutex adding;
    std::atomic<bool> has_enough = false;
    call_.device().for_ranges(tiles.size(), tiles_per_task, [&](Range some, int /*worker*/) {
      if (has_enough) return;
      const Link part = link_with_tiles(whole.subspan(some.begin, some.size()), others, effort.enough);
      const std::scoped_lock lock(adding);
      add_link(items_.criterion, link, part);
      has_enough = is_enough(link, effort);
    });
  } else {
    add_link(items_.criterion, link, link_with_tiles(whole, others, effort.enough));
  }
  if (is_enough(link, effort)) return;
  add_gathered(link, members(a.cluster, a.places.begin, tiles.begin * kTileLanes), others);
  add_gathered(link, members(a.cluster, tiles.end * kTileLanes, a.places.end), others);
}

// Takes in the pairs between the tiles of two clusters. Two pivots are a pair, and no pair of their tiles is
// farther apart than they are plus both radii.
void Members::add_farthest_tiles(Link& link, const Merged& a, const Merged& b) const {
  std::vector<double> apart(b.pivots.size());
  for (const std::int32_t pivot : a.pivots) {
    items_.pairs.reduced_distances(pivot, b.pivots, apart.data());
    link.sum = std::max(link.sum, std::ranges::max(apart));
  }
  for (std::size_t i = 0; i < a.pivots.size(); ++i) {
    call_.check_stop();
    items_.pairs.reduced_distances(a.pivots[i], b.pivots, apart.data());
    for (std::size_t j = 0; j < b.pivots.size(); ++j) {
      if ((apart[j] + a.radii[i] + b.radii[j]) * (1 + kSlack) + kernels::kUnderflowDistance < link.sum)
        continue;
      const auto others = std::span(b.members).subspan(j * kTileLanes, kTileLanes);
      add_link(items_.criterion, link, link_with_tiles({&a.tiles[i], 1}, others, kInfinity));
    }
  }
}

Members::Known Members::known(Cluster a, Cluster b, const Link& found) const {
  if (is_sampled(a) || is_sampled(b)) return {.link = found};
  return {found, static_cast<std::int32_t>(of(a).size()), static_cast<std::int32_t>(of(b).size())};
}

Bounds Members::measure(Cluster a, Cluster b, Known& known, Effort effort) const {
  const auto own = static_cast<std::int32_t>(of(a).size());
  const auto other = static_cast<std::int32_t>(of(b).size());
  if (uses_balls_) {
    // The balls pay unless nearly all pairs are known.
    const auto in_tiles = [](Index members) {
      return static_cast<std::int32_t>(members / kTileLanes * kTileLanes);
    };
    if (Index{in_tiles(own)} * in_tiles(other) - known.pairs() > (Index{own} + other) * kTileLanes / 2) {
      add_farthest_tiles(known.link, *merged_[a], *merged_[b]);
      known = {known.link, in_tiles(own), in_tiles(other)};
    }
  }
  Link link = known.link;
  add_pairs(link, {a, {known.own, own}}, {b, {0, other}}, effort);
  add_pairs(link, {a, {0, known.own}}, {b, {known.other, other}}, effort);
  // What was found by then depends on the workers' timing, which must not make the ranks' lists differ.
  if (is_enough(link, effort)) return {effort.enough, kInfinity};
  known = {link, own, other};
  return bounds_of(items_.criterion, link, summary(a), summary(b));
}

void Members::add_tile(Merged& cluster) const {
  const auto members = std::span(cluster.members).subspan(cluster.tiles.size() * kTileLanes, kTileLanes);
  cluster.tiles.emplace_back(items_, call_.device()).load(members);
  if (!uses_balls_) return;
  LaneLinks farthest{};
  cluster.tiles.back().add_pairs(members, farthest);
  const auto* central = std::ranges::min_element(farthest.sums);
  cluster.pivots.push_back(members[central - farthest.sums.begin()]);
  cluster.radii.push_back(*central);
}

void Members::join(ClusterPair pair, const Known& known) {
  std::unique_ptr<Merged>& whole = merged_[pair.kept];
  if (whole == nullptr) whole = std::make_unique<Merged>(Merged{.members = {pair.kept}});
  add_link(items_.criterion, whole->within, known.link);
  add_link(items_.criterion, whole->within, summary(pair.absorbed).within);
  const std::span<const std::int32_t> added = of(pair.absorbed);
  whole->members.insert(whole->members.end(), added.begin(), added.end());
  merged_[pair.absorbed].reset();
  while (std::ssize(whole->tiles) < std::ssize(whole->members) / kTileLanes) add_tile(*whole);
}

Groups Members::groups(std::span<const Cluster> clusters) const {
  Groups groups{.items = items_, .starts = {0}};
  groups.members.reserve(sites_.size());
  groups.starts.reserve(clusters.size() + 1);
  groups.summaries.resize(clusters.size());
  for (Index group = 0; group < groups.size(); ++group) {
    const std::span<const std::int32_t> members = of(clusters[group]);
    const Index taken = is_sampled(clusters[group]) ? kSampledMembers : std::ssize(members);
    for (Index i = 0; i < taken; ++i) groups.members.push_back(members[i * std::ssize(members) / taken]);
    groups.starts.push_back(static_cast<std::int32_t>(groups.members.size()));
    groups.summaries[group] = summary(clusters[group]);
  }
  return groups;
}

}  // namespace trivet::linkage
