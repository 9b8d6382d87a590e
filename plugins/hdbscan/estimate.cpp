#include "plugins/hdbscan/estimate.hpp"

#include <algorithm>

#include "plugins/hdbscan/prediction.hpp"
#include "plugins/hdbscan/results.hpp"
#include "plugins/lib/hierarchy/reachability.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::hdbscan {
namespace {

constexpr Index kCellBytes = sizeof(double);
constexpr Index kNeighborBytes = sizeof(Index) + sizeof(double);

bool has_rows(const Call& call) { return call.has("points") || call.has("distances"); }

void foretell_outputs(const Call& call, Index rows) {
  call.will_make("tree", TRIVET_MATRIX, rows - 1, Linkage::kColumns);
  if (call.has("tree") && !call.has("core_distances")) call.will_not_make("core_distances");
  if (!has_rows(call)) call.will_not_make("memberships");
  if (call.has("queries")) return;
  for (const char* name : {kOfQueries.labels, kOfQueries.probabilities, kOfQueries.outlier_scores})
    call.will_not_make(name);
}

Index output_bytes(const Call& call, const RowOutputs& names, Index rows) {
  const auto bytes = [&](const char* name) { return call.wanted(name) ? rows * kCellBytes : 0; };
  return bytes(names.labels) + bytes(names.probabilities) + bytes(names.outlier_scores);
}

// From the spanning tree to the rows' outputs.
Estimate condensing_cost(const Call& call, const Settings& settings) {
  constexpr double kRowSeconds = 5e-8;
  constexpr Index kRowBytes = 72;  // its merge, core distance, two departures, parts and term of a stability
  constexpr Index kClusterBytes = 200;  // itself, in a vector that doubles, and its cells in the later passes
  constexpr Index kCondensedColumns = 6;
  const Index rows = settings.rows;
  const Index clusters = 2 * rows / settings.min_cluster_size;
  Index bytes = rows * kRowBytes + clusters * kClusterBytes + output_bytes(call, kOfRows, rows);
  if (call.wanted("core_distances")) bytes += rows * kCellBytes;
  if (call.wanted("tree")) bytes += rows * Linkage::kColumns * kCellBytes;
  if (call.wanted("condensed")) bytes += (rows + clusters) * kCondensedColumns * kCellBytes;
  return {.seconds = kRowSeconds * static_cast<double>(rows), .bytes = bytes};
}

// Of the searches for queries, for exemplars, and for the check on saved core distances. Their indexes never
// exist at once. The output `memberships` is left out, since only the run can count its columns.
Estimate later_search_cost(const Call& call, const kernels::SearchEngine& engine, const Settings& settings) {
  constexpr Index kRowBytes = 48;    // finding its copies, or its place among the exemplars; its nearest one
  constexpr Index kQueryBytes = 96;  // the same, its departure, and its place in a batch
  kernels::SearchShape shape =
      kernels::search_shape(call, std::min(first_list_length(settings.min_samples), settings.rows));
  const Index queries = call.has("queries") ? call.input("queries").rows : 0;
  const Index neighbors = std::min(kNeighborsInBatch, shape.queries * settings.rows) + settings.rows;
  Estimate cost = kernels::search_cost(call, engine, shape);
  if (queries == 0 && !call.wanted("memberships")) cost.seconds = 0;
  cost.bytes += settings.rows * kRowBytes + queries * kQueryBytes + neighbors * kNeighborBytes +
                output_bytes(call, kOfQueries, queries);
  return cost;
}

}  // namespace

Estimate cost_after_spanning_tree(const Call& call, const kernels::SearchEngine& engine,
                                  const Settings& settings) {
  Estimate cost = condensing_cost(call, settings);
  if (!call.has("points")) {
    constexpr Index kGivenRowBytes = 32;  // the survey of given distances, and the exemplars
    if (has_rows(call)) cost.bytes += settings.rows * kGivenRowBytes;
  } else if (call.has("queries") || call.has("core_distances") || call.wanted("memberships")) {
    const Estimate search = later_search_cost(call, engine, settings);
    cost = {cost.seconds + search.seconds, cost.bytes + search.bytes, search.device_bytes};
  } else {
    cost.bytes += kernels::Points::bytes(call.array("points"), kernels::metric_named(call.text("metric")),
                                         kernels::UnitRows::kOnRead);
  }
  return cost;
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  const Settings settings(call);
  foretell_outputs(call, settings.rows);
  const Estimate after = cost_after_spanning_tree(call, engine, settings);
  if (call.has("tree")) return after;
  const Estimate tree = hierarchy::estimate_reachability_tree(call, engine, settings.min_samples);
  return {.seconds = tree.seconds + after.seconds,
          .bytes = std::max(tree.bytes, after.bytes),
          .device_bytes = std::max(tree.device_bytes, after.device_bytes)};
}

}  // namespace trivet::hdbscan
