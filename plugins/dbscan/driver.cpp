// DBSCAN (Ester, Kriegel, Sander and Xu 1996). A row is a core if the weights within the radius, its own
// included, add up to min_samples. The clusters are the connected components of the cores within the radius
// of each other. Any other row within the radius of a core is a border row, and takes the cluster of its
// nearest; the rest are noise.
#include "plugins/dbscan/driver.hpp"

#include <fmt/core.h>

#include "plugins/dbscan/cores.hpp"
#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/search/join_rounds.hpp"
#include "plugins/lib/search/queries.hpp"
#include "plugins/lib/search/range_searcher.hpp"
#include "plugins/lib/search/ranks/site_turns.hpp"
#include "trivet/abi.h"

namespace trivet::dbscan {
namespace {

using kernels::Buffer;
using kernels::for_all;
using kernels::Points;

constexpr const char* kRows = "points|distances";
constexpr std::int32_t kNoise = -1;

struct Clustering : Prepared {
  std::optional<Points> points;
  Buffer<std::int32_t> labels;  // these two by row
  Buffer<std::uint8_t> is_core;
  Index clusters = 0;
  Index noise = 0;

  // For `predicted`. There is no index if there are no cores.
  std::vector<std::int32_t> core_rows;
  std::unique_ptr<kernels::SearchIndex> core_index;
};

// For each site, one core that stands for its cluster, or kNoise.
Buffer<std::int32_t> cluster_sites(const Call& call, const Neighborhoods& neighborhoods, const Cores& cores) {
  Buffer<std::int32_t> clusters(neighborhoods.sites());
  {
    const Phase phase(call, "join");
    kernels::DisjointSets sets(clusters.size());
    neighborhoods.join(cores.is_core, sets);
    for_all(call.device(), clusters.size(),
            [&](std::int32_t site) { clusters[site] = cores.is_core[site] != 0 ? sets.root(site) : kNoise; });
  }
  if (cores.border_candidates.empty()) return clusters;
  const Phase phase(call, "borders");
  const Buffer<std::int32_t> nearest = kernels::answer_in_turns<std::int32_t>(
      call, cores.border_candidates, 1,
      [&](SiteList mine, auto found) { neighborhoods.nearest_cores(mine, cores.is_core, found); });
  for_all(call.device(), nearest.size(), [&](Index i) {
    if (nearest[i] >= 0) clusters[cores.border_candidates[i]] = clusters[nearest[i]];
  });
  return clusters;
}

// Numbers the clusters by their first rows.
void label_rows(const Call& call, std::span<const std::int32_t> row_sites, const Cores& cores,
                const Buffer<std::int32_t>& clusters, Clustering& result) {
  const Phase phase(call, "results");
  result.labels = Buffer<std::int32_t>(std::ssize(row_sites));
  result.is_core = Buffer<std::uint8_t>(std::ssize(row_sites));
  for_all(call.device(), std::ssize(row_sites), [&, is_core = result.is_core.data()](std::int32_t row) {
    result.labels[row] = clusters[row_sites[row]];
    is_core[row] = cores.is_core[row_sites[row]];
  });
  constexpr std::int32_t kUnseen = -2;
  RawVector<std::int32_t> numbers(clusters.size() + 1, kUnseen);  // of noise, and then by site
  numbers[0] = kNoise;
  for (std::int32_t& label : result.labels.span()) {
    std::int32_t& number = numbers[label + 1];
    if (number == kUnseen) number = static_cast<std::int32_t>(result.clusters++);
    label = number;
  }
  result.noise = std::ranges::count(result.labels.span(), kNoise);
}

std::unique_ptr<Clustering> cluster(const Call& call, const kernels::SearchEngine& engine) {
  const double radius = kernels::read_radius(call);
  const auto pairs = kernels::PairDistances::of(call, kernels::UnitRows::kOnRead, /*takes_infinity=*/true);
  const Weights weights(call, pairs.size());
  const std::unique_ptr<Neighborhoods> neighborhoods = pairs.points()
                                                           ? of_points(call, *pairs.points(), engine, radius)
                                                           : of_distances(call, *pairs.distances(), radius);
  const Cores cores =
      find_cores(call, *neighborhoods, weights, static_cast<double>(call.integer("min_samples")));
  auto result = std::make_unique<Clustering>();
  result->points = pairs.points();
  label_rows(call, neighborhoods->row_sites(), cores, cluster_sites(call, *neighborhoods, cores), *result);
  return result;
}

void index_cores(const Call& call, const kernels::SearchEngine& engine, Index queries,
                 Clustering& clustering) {
  clustering.core_rows = kernels::collect<std::int32_t>(call.device(), clustering.labels.size(),
                                                        [&](std::int32_t row, auto& rows) {
                                                          if (clustering.is_core[row] != 0)
                                                            rows.push_back(row);
                                                        });
  if (!clustering.core_rows.empty())
    clustering.core_index = engine.index(call, clustering.points->select(clustering.core_rows), queries);
}

// A query is labelled as a row of no weight would be.
void predict(const Call& call, const Clustering& clustering, const Points& queries) {
  const Phase phase(call, "predict");
  const std::span<Index> predicted = call.make_vector<Index>("predicted", queries.rows());
  if (clustering.core_index == nullptr) {
    std::ranges::fill(predicted, kNoise);
    return;
  }
  const Range mine = call.communicator().share(queries.rows());
  const std::span<Index> nearest = predicted.subspan(mine.begin, mine.size());
  Buffer<double> distances(mine.size());
  clustering.core_index->nearest_rows(call, {&queries, mine, 1, {"predicting", 0, mine.size()}}, nearest,
                                      distances.span());
  for_all(call.device(), mine.size(), [&, radius = kernels::read_radius(call)](Index i) {
    nearest[i] = distances[i] <= radius ? clustering.labels[clustering.core_rows[nearest[i]]] : kNoise;
  });
  call.communicator().complete(predicted);
}

void check_request(const Call& call) {
  kernels::read_radius(call);
  if (const Index least = call.integer("min_samples"); least < 1)
    throw BadInput(fmt::format("min_samples is {}, and must be at least 1", least), {"min_samples"});
  if (call.has("queries") && !call.has("points")) {
    throw BadInput(
        "queries are compared with points, and there are only distances. Give points, or leave out the "
        "queries.",
        {"queries"});
  }
}

}  // namespace

Declaration declare() {
  return {
      .name = "dbscan",
      .help = "Finds the clusters of rows that have enough others within a radius, and calls the rest noise",
      .inputs = {{.name = "points", .help = "The rows to cluster"},
                 {.name = "distances",
                  .help = "Distances between the rows, square or condensed; inf for no link",
                  .form = TRIVET_FORM_DISTANCES,
                  .instead_of = "points"},
                 {.name = "weights",
                  .help = "How much each row counts towards min_samples; 1 if left out",
                  .form = TRIVET_FORM_COLUMN,
                  .flags = TRIVET_OPTIONAL,
                  .rows_of = kRows},
                 {.name = "queries",
                  .help = "New rows to label, which change no cluster",
                  .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
                  .columns_of = "points"}},
      .parameters = {kernels::radius_parameter("Two rows are neighbours if their distance is at most this"),
                     {.name = "min_samples",
                      .help = "A row is a core if it has this many rows within the radius, itself included",
                      .least = 1,
                      .fallback = Index{5}},
                     kernels::metric_parameter()},
      .outputs = {{.name = "labels",
                   .help = "Each row's cluster, or -1 for noise",
                   .role = TRIVET_ROLE_CLUSTERS_OR_NOISE,
                   .rows_of = kRows},
                  {.name = "core", .help = "1 for a core, and 0 for a border row or noise", .rows_of = kRows},
                  {.name = "predicted",
                   .help = "The cluster of each query's nearest core, or -1 if none is within the radius",
                   .role = TRIVET_ROLE_CLUSTERS_OR_NOISE,
                   .rows_of = "queries"}},
      .figures = {{.name = "clusters", .help = "How many clusters there are"},
                  {.name = "noise", .help = "How many rows are in none"}},
      .distributed = true};
}

// Nothing in it depends on the radius.
Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  check_request(call);
  if (!call.has("queries")) call.will_not_make("predicted");
  const Index rows = kernels::PairShape(call).rows;
  const auto size = static_cast<double>(rows);
  // A row's weight, set, label and outputs, beside the join, which takes more than any other search.
  constexpr Index kRowBytes = 32 + kernels::kJoinRoundBytes;
  constexpr Index kWorkerBytes = 1 << 16;  // a tile of distances, or a batch of exact sums
  constexpr double kMatrixCellSeconds = 2e-9;
  constexpr double kRowSeconds = 2e-8;

  Estimate cost{.seconds = size * size * kMatrixCellSeconds / call.workers()};
  if (call.has("points")) {
    kernels::SearchShape shape = kernels::search_shape(call, kernels::kUsualNeighbors);
    const Index queries = call.has("queries") ? call.input("queries").rows : 0;
    shape.queries = kernels::queries_per_rank(call, rows + queries);
    shape.needs_sites = true;
    cost = kernels::search_cost(call, engine, shape);
    cost.bytes += rows * kernels::kRangeSearcherBytes + queries * Index{sizeof(Index) + sizeof(double)};
  }
  cost.seconds += size * kRowSeconds;
  cost.bytes += rows * kRowBytes + call.workers() * kWorkerBytes;
  return cost;
}

std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine) {
  std::unique_ptr<Clustering> clustering = cluster(call, engine);
  if (clustering->points) index_cores(call, engine, kernels::kManyQueries, *clustering);
  return clustering;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  check_request(call);
  const std::optional<Points> queries = kernels::read_queries(call);
  const auto* prepared = call.prepared<Clustering>();
  const std::unique_ptr<Clustering> fresh = prepared == nullptr ? cluster(call, engine) : nullptr;
  if (fresh && queries) index_cores(call, engine, kernels::queries_per_rank(call, queries->rows()), *fresh);
  const Clustering& clustering = fresh ? *fresh : *prepared;
  if (queries) predict(call, clustering, *queries);

  const auto write = [&](const char* name, const auto& cells) {
    if (!call.wanted(name)) return;
    const std::span<Index> output = call.make_vector<Index>(name, cells.size());
    for_all(call.device(), cells.size(), [&](Index row) { output[row] = cells[row]; });
  };
  write("labels", clustering.labels);
  write("core", clustering.is_core);
  call.figure("clusters", clustering.clusters);
  call.figure("noise", clustering.noise);
}

}  // namespace trivet::dbscan
