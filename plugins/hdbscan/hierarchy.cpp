#include "plugins/hdbscan/hierarchy.hpp"

#include <fmt/core.h>

#include <cmath>

#include "plugins/lib/hierarchy/reachability.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::hdbscan {
namespace {

using kernels::for_all;
using kernels::PairDistances;

// An infinite given distance is no edge, as in scikit-learn.
PairDistances read_pairs(const Call& call) {
  return PairDistances::of(call, kernels::UnitRows::kOnRead, /*takes_infinity=*/true);
}

Hierarchy search_for_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples) {
  const Device device = call.device();
  const PairDistances pairs = read_pairs(call);
  hierarchy::ReachabilityTree tree =
      hierarchy::reachability_tree(call, hierarchy::Sites(call, pairs, engine), min_samples);

  const Phase phase(call, "tree");
  tree.edges = hierarchy::sorted_edges<hierarchy::Edge>(device, tree.edges);
  const kernels::Metric metric = pairs.metric();
  for_all(device, pairs.size(), [&](std::int32_t i) {
    tree.core[i] = kernels::distance_from_reduced(metric, tree.core[i]);
    if (i < std::ssize(tree.edges))
      tree.edges[i].weight = kernels::distance_from_reduced(metric, tree.edges[i].weight);
  });
  call.check_stop();
  return {.linkage = {device, std::move(tree.edges), pairs.size()},
          .core_distances = std::move(tree.core),
          .pairs = pairs};
}

RawVector<double> read_core_distances(const Call& call, Index rows) {
  const Array saved = call.array("core_distances");
  if (saved.rows() != rows) {
    throw BadInput(
        fmt::format("there are {} core distances, but the tree has {} leaves. Give those of its run.",
                    saved.rows(), rows),
        {"core_distances"});
  }
  RawVector<double> core_distances(rows);
  for (Index row = 0; row < rows; ++row) {
    core_distances[row] = saved(row);
    if (!(core_distances[row] >= 0))
      throw BadInput(fmt::format("{} is not a distance, which is 0 or more", saved(row)),
                     {"core_distances", row});
  }
  return core_distances;
}

// Measures a few core distances again. Other points, or another metric or min_samples than the saved run's,
// would misplace the queries with no sign of it.
void check_same_run(const Call& call, const kernels::SearchEngine& engine, const kernels::Points& points,
                    std::span<const double> core_distances, Index min_samples) {
  constexpr Index kMostChecked = 16;
  constexpr double kTolerance = 1e-6;  // they may have been kept in float32
  std::vector<std::int32_t> checked(std::min(kMostChecked, points.rows()));
  const Index count = std::ssize(checked);
  for (Index i = 0; i < count; ++i) checked[i] = static_cast<std::int32_t>(i * points.rows() / count);
  const kernels::Points queries = points.select(checked);
  const Range mine = call.communicator().share(count);
  std::vector<Index> neighbors(mine.size() * min_samples);
  std::vector<double> distances(count * min_samples);
  engine.index(call, points, kernels::queries_per_rank(call, count))
      ->nearest_rows(call, {&queries, mine, min_samples}, neighbors,
                     std::span(distances).subspan(mine.begin * min_samples, neighbors.size()));
  call.communicator().complete(std::span(distances), min_samples);
  for (Index i = 0; i < count; ++i) {
    const double measured = distances[(i + 1) * min_samples - 1];
    const double saved = core_distances[checked[i]];
    if (std::abs(measured - saved) <= kTolerance * measured) continue;
    throw BadInput(
        fmt::format("this core distance is {}, but these points give {} under the {} metric with "
                    "min_samples {}. Give the points, metric and min_samples of the run that saved it.",
                    saved, measured, call.text("metric"), min_samples),
        {"core_distances", checked[i]});
  }
}

Hierarchy read_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples) {
  const Phase phase(call, "tree");
  Hierarchy saved{.linkage = {call.device(), call.array("tree")}};
  if (call.has("points") || call.has("distances")) saved.pairs = read_pairs(call);
  if (!call.has("core_distances")) return saved;
  saved.core_distances = read_core_distances(call, saved.linkage.leaves());
  if (saved.pairs && saved.pairs->points() && call.has("min_samples"))
    check_same_run(call, engine, *saved.pairs->points(), saved.core_distances, min_samples);
  return saved;
}

}  // namespace

Hierarchy find_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples) {
  return (call.has("tree") ? read_hierarchy : search_for_hierarchy)(call, engine, min_samples);
}

}  // namespace trivet::hdbscan
