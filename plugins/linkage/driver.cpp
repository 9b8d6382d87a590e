#include "plugins/linkage/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "plugins/lib/hierarchy/results.hpp"
#include "plugins/lib/hierarchy/stop_rule.hpp"
#include "plugins/linkage/agglomeration.hpp"
#include "plugins/linkage/plan.hpp"

namespace trivet::linkage {
namespace {

constexpr const char* kRows = "points|distances";

// Throws BadInput for Ward's method on distances that are not Euclidean.
Criterion read_criterion(const Call& call) {
  const std::string method = call.text("method");
  if (method != "ward") return method == "average" ? Criterion::kAverage : Criterion::kComplete;
  const std::string metric = call.text("metric");
  if (metric != "euclidean") {
    throw BadInput(
        fmt::format("Ward's method cannot take \"{}\": it merges by the variance around centroids, "
                    "which only Euclidean distances measure. Set method = \"average\" or \"complete\"{}.",
                    metric, metric == "cosine" ? ", or scale the rows to unit length first" : ""),
        {"metric"});
  }
  if (call.has("points")) return Criterion::kWardOfCentroids;
  if (!call.boolean("euclidean")) {
    throw BadInput(
        "Ward's method needs Euclidean distances, and these may be of any kind. If they are Euclidean, "
        "and not squared, set euclidean = true. Otherwise set method = \"average\" or \"complete\".",
        {"distances"});
  }
  return Criterion::kWardOfPairs;
}

// A distance between clusters, as criterion.hpp has them, that is at least that of a merge at this height.
double distance_at(Criterion criterion, kernels::Metric metric, double height) {
  if (criterion == Criterion::kComplete) height = kernels::greatest_reduced_within(metric, height);
  return std::min((is_ward(criterion) ? height * height : height) * (1 + kSlack),
                  std::numeric_limits<double>::max());
}

double height_at(Criterion criterion, kernels::Metric metric, double distance) {
  if (criterion == Criterion::kComplete) return kernels::distance_from_reduced(metric, distance);
  return is_ward(criterion) ? std::sqrt(distance) : distance;
}

// The merges up to a height, weighted by their heights.
hierarchy::Edges edges_up_to(const Device& device, Criterion criterion, kernels::Metric metric,
                             const RawVector<Merge>& merges, double highest) {
  hierarchy::Edges edges(merges.size());
  kernels::for_all(device, std::ssize(merges), [&](std::int32_t i) {
    edges[i] = {height_at(criterion, metric, merges[i].weight), merges[i].low, merges[i].high};
  });
  edges.erase(std::ranges::upper_bound(edges, highest, {}, &hierarchy::Edge::weight), edges.end());
  return edges;
}

}  // namespace

Declaration declare() {
  return {
      .name = "linkage",
      .help = "Builds a dendrogram by Ward's, average or complete linkage, with no matrix of all distances",
      .inputs = {{.name = "points", .help = "The rows to cluster"},
                 {.name = "distances",
                  .help = "Distances between the rows, square or condensed",
                  .form = TRIVET_FORM_DISTANCES,
                  .instead_of = "points"}},
      .parameters = {{.name = "method",
                      .help = "Merge the clusters that add the least variance, or whose rows are nearest on "
                              "average, or at their farthest. For the nearest rows, see single-linkage",
                      .type = TRIVET_TEXT,
                      .choices = {"ward", "average", "complete"},
                      .fallback = "ward"},
                     kernels::metric_parameter(),
                     hierarchy::min_clusters_parameter(),
                     hierarchy::max_distance_parameter(),
                     {.name = "euclidean",
                      .help = "The given distances are Euclidean, as ward needs them",
                      .type = TRIVET_BOOLEAN,
                      .fallback = false}},
      .outputs =
          {{.name = "labels", .help = "Each row's cluster", .role = TRIVET_ROLE_CLUSTERS, .rows_of = kRows},
           {.name = "tree",
            .help = "SciPy's linkage matrix; clusters that max_distance keeps apart join last, at height inf",
            .role = TRIVET_ROLE_TREE,
            .refers_to = kRows}},
      .figures = {{.name = "clusters", .help = "How many clusters are left"},
                  {.name = "weight", .help = "The sum of the heights of the merges that led to them"}},
      .distributed = true};
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  const Criterion criterion = read_criterion(call);
  const kernels::PairShape shape(call);
  hierarchy::least_clusters(call, shape.rows);
  call.will_make("tree", TRIVET_MATRIX, std::max<Index>(shape.rows - 1, 0), 4);

  const Plan plan(criterion, shape.rows, shape.columns, 0);
  const Index listed = plan.listed;
  Estimate total = hierarchy::estimate_sites(call, engine, listed, 1, kernels::UnitRows::kStored);
  const Index first_lists = shape.rows * listed * hierarchy::NeighborLists::kCellBytes;
  total.bytes = std::max(total.bytes + first_lists, shape.points_bytes + plan.bytes(call.workers()));
  total.seconds += plan.seconds(call.workers(), call.communicator().ranks());
  return total;
}

void run(const Call& call, const Kernels& kernels, Index estimated_bytes) {
  const Criterion criterion = read_criterion(call);
  const kernels::PairDistances pairs = kernels::PairDistances::of(call);
  const Index most_merges = pairs.size() - hierarchy::least_clusters(call, pairs.size());
  const double highest = hierarchy::distance_limit(call, "max_distance");
  const Index spare_bytes =
      std::ranges::min(call.communicator().one_of_each(call.memory_bytes() - estimated_bytes));
  RawVector<Merge> merges = agglomerate(call, kernels, pairs, criterion,
                                        distance_at(criterion, pairs.metric(), highest), spare_bytes);

  const Phase phase(call, "results");
  hierarchy::Edges edges =
      edges_up_to(call.device(), criterion, pairs.metric(), std::exchange(merges, {}), highest);
  // Heights are their own reduced distances, as under Manhattan.
  hierarchy::write_results_in_order(call, pairs.size(), kernels::Metric::kManhattan, std::move(edges),
                                    most_merges);
}

}  // namespace trivet::linkage
