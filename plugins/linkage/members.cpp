#include "plugins/linkage/members.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::linkage {

using kernels::kTileLanes;

Members::Members(const Call& call, const Clusters& clusters, kernels::PairDistances sites,
                 Criterion criterion, int workers)
    : call_(call),
      workers_(workers),
      uses_balls_(bounds_by_balls(criterion, sites.columns())),
      rounds_(ranks_round_alike(call.communicator()) && criterion == Criterion::kAverage && sites.points() &&
              sites.metric() != kernels::Metric::kHaversine),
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

Link Members::gathered(std::span<const std::int32_t> a, std::span<const std::int32_t> b) const {
  if (a.size() > b.size()) std::swap(a, b);
  const Criterion criterion = items_.criterion;
  constexpr Index kRowsWorthATile = 4;
  constexpr Index kPairsWorthATile = 128;
  if (items_.pairs.points() && std::ssize(a) >= kRowsWorthATile &&
      std::ssize(a) * std::ssize(b) >= kPairsWorthATile) {
    LinkTile tile(items_, call_.device());
    LaneLinks lanes{};
    for (Index first = 0; first < std::ssize(b); first += kTileLanes) {
      tile.load(b.subspan(first, std::min(kTileLanes, std::ssize(b) - first)));
      tile.add_pairs(a, lanes);
    }
    return lanes.link(criterion, {0, std::min(kTileLanes, std::ssize(b))});
  }
  const kernels::Metric metric = items_.pairs.metric();
  std::array<double, kTileLanes> reduced;
  Link total{};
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
  return total;
}

// Only the greatest distance can be known to be enough before the end.
void Members::add_tiles(Link& link, const Merged& cluster, Range tiles, std::span<const std::int32_t> others,
                        Effort effort) const {
  LaneLinks lanes{};
  for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
    if (std::ssize(others) > kTileLanes) call_.check_stop();
    cluster.tiles[tile].add_pairs(others, lanes);
    if (!sums_pairs(items_.criterion) && std::ranges::max(lanes.sums) >= effort.enough) break;
  }
  add(link, lanes.link(items_.criterion, {0, kTileLanes}));
}

// The fewer members float32 adds up, the closer its bounds.
void Members::add_tiles(Bounds& sum, const Merged& cluster, Range tiles, std::span<const std::int32_t> others,
                        Effort /*effort*/) const {
  std::vector<float> offsets(items_.pairs.columns());
  for (Index first = 0; first < std::ssize(others); first += kTileLanes) {
    if (first > 0) call_.check_stop();
    const auto some = others.subspan(first, std::min(kTileLanes, std::ssize(others) - first));
    for (Index tile = tiles.begin; tile < tiles.end; ++tile)
      add(sum, sum_distances(items_, cluster.rounded[tile], some, offsets.data()));
  }
}

// The longer part's whole tiles are measured as such, and its ends pair by pair. The workers' parts are added
// in order, so that all ranks get the same bits.
template <class Value>
void Members::add_pairs(Value& value, Part a, Part b, Effort effort) const {
  if (a.places.size() < b.places.size()) std::swap(a, b);
  if (b.places.size() == 0) return;
  const auto members = [&](Cluster cluster, Index begin, Index end) {
    return of(cluster).subspan(begin, end - begin);
  };
  const auto others = members(b.cluster, b.places.begin, b.places.end);
  const Range tiles{kernels::tiles_for(a.places.begin), a.places.end / kTileLanes};
  if (tiles.size() <= 0)
    return add(value, gathered(members(a.cluster, a.places.begin, a.places.end), others));

  constexpr Index kPairsPerTask = 1 << 11;
  constexpr Index kTasksPerWorker = 4;
  const Index grain = std::max(kPairsPerTask / (kTileLanes * std::ssize(others)),
                               tiles.size() / (kTasksPerWorker * workers_)) +
                      1;
  const bool is_divided = effort.in_parallel && workers_ > 1 && tiles.size() > grain;
  if (is_divided) {
    std::vector<Value> parts((tiles.size() + grain - 1) / grain);
    call_.device().for_ranges(tiles.size(), grain, [&](Range some, int /*worker*/) {
      Value part{};
      add_tiles(part, *merged_[a.cluster], {tiles.begin + some.begin, tiles.begin + some.end}, others,
                effort);
      parts[some.begin / grain] = part;
    });
    for (const Value& part : parts) add(value, part);
  } else {
    add_tiles(value, *merged_[a.cluster], tiles, others, effort);
  }
  if (is_enough(value, effort)) return;
  add(value, gathered(members(a.cluster, a.places.begin, tiles.begin * kTileLanes), others));
  add(value, gathered(members(a.cluster, tiles.end * kTileLanes, a.places.end), others));
}

// If what it finds is enough, it covers no more than before.
template <class Value>
void Members::add_new_pairs(Cluster a, Cluster b, Covered<Value>& known, Effort effort) const {
  const auto own = static_cast<std::int32_t>(of(a).size());
  const auto other = static_cast<std::int32_t>(of(b).size());
  add_pairs(known.value, {a, {known.own, own}}, {b, {0, other}}, effort);
  if (!is_enough(known.value, effort))
    add_pairs(known.value, {a, {0, known.own}}, {b, {known.other, other}}, effort);
  if (!is_enough(known.value, effort)) known = {known.value, own, other};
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
      add_tiles(link, a, {static_cast<Index>(i), static_cast<Index>(i + 1)}, others, {});
    }
  }
}

Members::Known Members::known(Cluster a, Cluster b, const Link& found) const {
  if (is_sampled(a) || is_sampled(b)) return {.exact = {found}};
  return {.exact = {found, static_cast<std::int32_t>(of(a).size()), static_cast<std::int32_t>(of(b).size())}};
}

void Members::update_exact(Cluster a, Cluster b, Covered<Link>& known, Effort effort) const {
  const auto in_tiles = [&](Cluster cluster) {
    return static_cast<std::int32_t>(of(cluster).size() / kTileLanes * kTileLanes);
  };
  // The balls pay unless nearly all pairs are known.
  if (uses_balls_ && Index{in_tiles(a)} * in_tiles(b) - known.pairs() >
                         (std::ssize(of(a)) + std::ssize(of(b))) * kTileLanes / 2) {
    add_farthest_tiles(known.value, *merged_[a], *merged_[b]);
    known = {known.value, in_tiles(a), in_tiles(b)};
  }
  add_new_pairs(a, b, known, effort);
}

Bounds Members::measure(Cluster a, Cluster b, Known& known, Effort effort) const {
  constexpr Index kPairsWorthRounding = 4 * kTileLanes;
  if (rounds_ && pairs_between(a, b) - known.exact.pairs() >= kPairsWorthRounding) {
    if (known.exact.pairs() > known.rounded.pairs()) {
      known.rounded = {{}, known.exact.own, known.exact.other};
      add(known.rounded.value, known.exact.value);
    }
    add_new_pairs(a, b, known.rounded, effort);
    const auto [lower, upper] = known.rounded.value;
    constexpr double kWidest = 1.001;
    if (upper < lower * kWidest) {
      return {bounds_of(items_.criterion, {lower, 0}, summary(a), summary(b)).lower,
              bounds_of(items_.criterion, {upper, 0}, summary(a), summary(b)).upper};
    }
  }
  update_exact(a, b, known.exact, effort);
  const Bounds bounds = bounds_of(items_.criterion, known.exact.value, summary(a), summary(b));
  return is_enough(known.exact.value, effort) ? Bounds{bounds.lower, kInfinity} : bounds;
}

Precise Members::precise(Cluster a, Cluster b, Known& known, bool in_parallel) const {
  update_exact(a, b, known.exact, {.in_parallel = in_parallel});
  return precise_distance(items_.criterion, known.exact.value, summary(a), summary(b));
}

void Members::append_tile(Merged& cluster) const {
  const auto members = std::span(cluster.members).subspan(cluster.tiles.size() * kTileLanes, kTileLanes);
  cluster.tiles.emplace_back(items_, call_.device()).load(members);
  if (rounds_) {
    const Index cells = items_.pairs.columns() * kTileLanes;
    float* own =
        cluster.rounded_cells.emplace_back(std::make_unique_for_overwrite<float[]>(cells + kTileLanes)).get();
    std::ranges::transform(members, own + cells,
                           [&](Index site) { return static_cast<float>(items_.weight(site)); });
    cluster.rounded.emplace_back(round_members(items_, members, kTileLanes, own)).weights = own + cells;
  }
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
  add_link(items_.criterion, whole->within, known.exact.value);
  add_link(items_.criterion, whole->within, summary(pair.absorbed).within);
  const std::span<const std::int32_t> added = of(pair.absorbed);
  whole->members.insert(whole->members.end(), added.begin(), added.end());
  merged_[pair.absorbed].reset();
  while (std::ssize(whole->tiles) < std::ssize(whole->members) / kTileLanes) append_tile(*whole);
}

Groups Members::groups(std::span<const Cluster> clusters) const {
  Groups groups{.items = items_, .starts = {0}};
  groups.members.reserve(sites_.size());
  groups.starts.reserve(clusters.size() + 1);
  groups.summaries.resize(clusters.size());
  for (Index group = 0; group < groups.size(); ++group) {
    const std::span<const std::int32_t> members = of(clusters[group]);
    if (is_sampled(clusters[group])) {
      for (Index i = 0; i < kSampledMembers; ++i)
        groups.members.push_back(members[i * std::ssize(members) / kSampledMembers]);
    } else {
      groups.members.insert(groups.members.end(), members.begin(), members.end());
    }
    groups.starts.push_back(static_cast<std::int32_t>(groups.members.size()));
    groups.summaries[group] = summary(clusters[group]);
  }
  return groups;
}

}  // namespace trivet::linkage
