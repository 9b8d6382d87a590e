#include "plugins/hdbscan/prediction.hpp"

#include <tuple>

namespace trivet::hdbscan {
namespace {

constexpr std::int32_t kUnsettled = -1;  // as a departure's cluster

// Climbs a condensed tree in logarithmic time, by Myers' skew-binary jump pointers (1983).
class Ancestors {
 public:
  explicit Ancestors(const CondensedTree& tree) : tree_(tree), jumps_(tree.clusters(), kRoot) {
    std::vector<std::int32_t> depths(tree.clusters());
    for (std::int32_t cluster = kRoot + 1; cluster < tree.clusters(); ++cluster) {
      const std::int32_t parent = tree[cluster].parent;
      const std::int32_t next = jumps_[parent];
      depths[cluster] = depths[parent] + 1;
      const bool are_equal = depths[parent] - depths[next] == depths[next] - depths[jumps_[next]];
      jumps_[cluster] = are_equal ? jumps_[next] : parent;
    }
  }

  // The cluster itself, or else its lowest ancestor, that is born above this distance; or the root.
  [[nodiscard]] std::int32_t alive_at(double distance, std::int32_t cluster) const {
    return climb(cluster, [&](std::int32_t above) { return tree_[above].birth <= distance; });
  }
  // The lowest cluster that is, or holds, each of these.
  [[nodiscard]] std::int32_t common(std::int32_t a, std::int32_t b) const {
    while (a != b) {
      if (a < b) std::swap(a, b);
      a = climb(a, [&](std::int32_t above) { return above > b; });
    }
    return a;
  }

 private:
  template <class IsTooLow>
  [[nodiscard]] std::int32_t climb(std::int32_t cluster, const IsTooLow& is_too_low) const {
    while (cluster != kRoot && is_too_low(cluster))
      cluster = is_too_low(jumps_[cluster]) ? jumps_[cluster] : tree_[cluster].parent;
    return cluster;
  }

  const CondensedTree& tree_;
  std::vector<std::int32_t> jumps_;
};

// A query's nearest distinct points, in order.
struct Neighbors {
  std::span<const Index> points;
  std::span<const double> distances;
};

// The list holds at least min_samples points, or all of them.
double core_distance(const Predictor& predictor, Neighbors neighbors) {
  Index last = -1;
  for (Index rows = 0; rows < predictor.min_samples;)
    rows += predictor.points.copies[neighbors.points[++last]];
  return neighbors.distances[last];
}

// Unsettled if a point beyond the list could be as good as the best in it.
Departure departure_among(const Predictor& predictor, const Ancestors& ancestors, Neighbors neighbors) {
  const double core = core_distance(predictor, neighbors);
  std::tuple best{kInfinity, kInfinity, kInfinity};
  const auto& [least_reachability, its_distance, departs_at] = best;
  std::int32_t cluster = kUnsettled;
  for (std::size_t i = 0; i < neighbors.points.size(); ++i) {
    const double distance = neighbors.distances[i];
    if (distance >= least_reachability && distance > its_distance) break;
    const std::int32_t row = predictor.points.rows[neighbors.points[i]];
    const double reachability = std::max({core, predictor.core_distances[row], distance});
    if (std::pair(reachability, distance) > std::pair(least_reachability, its_distance)) continue;
    const Departure point = predictor.tree.rows()[row];
    const std::tuple rank{reachability, distance, std::max(reachability, point.distance)};
    if (rank > best) continue;
    const std::int32_t joined = ancestors.alive_at(std::get<2>(rank), point.cluster);
    cluster = rank < best ? joined : ancestors.common(cluster, joined);
    best = rank;
  }
  const double beyond = neighbors.distances.back();
  const bool is_whole = neighbors.points.size() == predictor.points.rows.size();
  if (!is_whole && !(beyond >= least_reachability && beyond > its_distance)) return {0, kUnsettled};
  return {std::max(departs_at, predictor.tree[cluster].death), cluster};
}

// From k neighbours of each query.
RawVector<Departure> departures_of_batch(const Call& call, const Predictor& predictor,
                                         const Ancestors& ancestors, const kernels::Points& queries, Index k,
                                         kernels::Stage stage) {
  const Range mine = call.communicator().share(queries.rows());
  RawVector<Index> points(mine.size() * k);
  RawVector<double> distances(points.size());
  predictor.points.index->nearest_rows(call, {&queries, mine, k, stage}, points, distances);
  RawVector<Departure> departures(queries.rows());
  constexpr Index kNeighborsInTask = 1 << 14;
  call.device().for_ranges(mine.size(), kNeighborsInTask / k + 1, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) {
      const Neighbors neighbors{std::span(points).subspan(i * k, k), std::span(distances).subspan(i * k, k)};
      departures[mine.begin + i] = departure_among(predictor, ancestors, neighbors);
    }
  });
  call.communicator().complete(std::span(departures));
  return departures;
}

}  // namespace

DistinctPoints::DistinctPoints(const Call& call, const kernels::SearchEngine& engine,
                               const kernels::Points& points, Index queries) {
  kernels::Duplicates duplicates = kernels::find_duplicates(call.device(), points);
  rows = std::move(duplicates.distinct);
  copies.resize(rows.size());
  for (std::size_t point = 0; point < rows.size(); ++point) {
    for (std::int32_t row = rows[point]; row >= 0; row = duplicates.next[row]) ++copies[point];
  }
  index = engine.index(call, std::ssize(rows) == points.rows() ? points : points.select(rows), queries);
}

// Each round searches for the queries that are still unsettled, with longer lists. Equal queries are searched
// once, since one that ties with every point, as a row of zeros does under cosine, lists them all.
RawVector<Departure> Predictor::place(const Call& call, const kernels::Points& queries) const {
  constexpr Index kListGrowth = 4;
  const Ancestors ancestors(tree);
  const int ranks = call.communicator().ranks();
  kernels::Duplicates duplicates = kernels::find_duplicates(call.device(), queries);
  std::vector<std::int32_t> unsettled = std::move(duplicates.distinct);
  RawVector<Departure> departures(queries.rows());
  const char* stage = "predicting";
  for (Index k = first_list_length(min_samples); !unsettled.empty(); k *= kListGrowth, stage = nullptr) {
    k = std::min(k, std::ssize(points.rows));
    const Index count = std::ssize(unsettled);
    const Index batch = ranks * std::max<Index>(kNeighborsInBatch / k, 1);
    for (Index first = 0; first < count; first += batch) {
      const std::vector<std::int32_t> rows(unsettled.begin() + first,
                                           unsettled.begin() + std::min(first + batch, count));
      const RawVector<Departure> found = departures_of_batch(call, *this, ancestors, queries.select(rows), k,
                                                             {stage, first / ranks, count / ranks + 1});
      for (std::size_t i = 0; i < rows.size(); ++i) {
        for (std::int32_t row = rows[i]; row >= 0; row = duplicates.next[row]) departures[row] = found[i];
      }
    }
    std::erase_if(unsettled, [&](std::int32_t row) { return departures[row].cluster != kUnsettled; });
  }
  return departures;
}

}  // namespace trivet::hdbscan
