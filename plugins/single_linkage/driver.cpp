#include "plugins/single_linkage/driver.hpp"

#include "plugins/lib/hierarchy/boruvka.hpp"
#include "plugins/lib/hierarchy/results.hpp"
#include "plugins/lib/hierarchy/stop_rule.hpp"
#include "plugins/single_linkage/closed_clusters.hpp"
#include "plugins/single_linkage/kruskal.hpp"
#include "plugins/single_linkage/partner_lists.hpp"

namespace trivet::single_linkage {
namespace {

using hierarchy::distance_limit;
using hierarchy::first_neighbors;

constexpr const char* kRows = "points|distances";

Index size_limit(const Call& call, Index rows) {
  return call.has("max_size") ? std::min(rows, call.integer("max_size")) : rows;
}

// Whether a pair of clusters may be refused, so that merges can leave the spanning tree.
bool can_refuse(const Call& call, Index rows) {
  return size_limit(call, rows) < rows || distance_limit(call, "max_diameter") < kInfinity;
}

// Diameters are measured from the same rows again and again.
kernels::UnitRows unit_rows(const Call& call) {
  return distance_limit(call, "max_diameter") < kInfinity ? kernels::UnitRows::kStored
                                                          : kernels::UnitRows::kOnRead;
}

Limits read_limits(const Call& call, const kernels::PairDistances& pairs, Index spare_bytes) {
  const auto reduced_limit = [&](const char* name) {
    return kernels::greatest_reduced_within(pairs.metric(), distance_limit(call, name));
  };
  return {.max_merges = pairs.size() - hierarchy::least_clusters(call, pairs.size()),
          .max_weight = reduced_limit("max_distance"),
          .max_size = static_cast<std::int32_t>(size_limit(call, pairs.size())),
          .max_diameter = reduced_limit("max_diameter"),
          .spare_bytes = std::max<Index>(0, std::ranges::min(call.communicator().one_of_each(spare_bytes)))};
}

// What the merging takes for a row, beside its list of neighbours.
Index row_bytes(const Call& call, bool limited, Index columns) {
  constexpr Index kClusterBytes = 100;   // its cluster's members, size and state, and its merge
  constexpr Index kDiameterBytes = 200;  // its cluster's far pair, refusals and links
  if (!limited) return hierarchy::kForestRowBytes;
  // At most one row in 32 is the centre of a ball, in float64.
  return kClusterBytes + kRoundBytes +
         (call.has("max_diameter") ? kDiameterBytes + kScanBytes + columns / 4 : 0);
}

void write_edges(const Call& call, const Edges& merges) {
  const Table table = call.make_table("edges", std::ssize(merges),
                                      {{"from", TRIVET_INT64}, {"to", TRIVET_INT64}, {"distance"}});
  const std::span<Index> from = table[0].cells<Index>();
  const std::span<Index> to = table[1].cells<Index>();
  const std::span<double> distances = table[2].cells<double>();
  for_all(call.device(), std::ssize(merges), [&](std::int32_t i) {
    from[i] = merges[i].low;
    to[i] = merges[i].high;
    distances[i] = merges[i].weight;
  });
}

}  // namespace

Declaration declare() {
  return {
      .name = "single-linkage",
      .help = "Merges the nearest clusters until a limit stops it; with no limit, the minimum spanning tree",
      .inputs = {{.name = "points", .help = "The rows to cluster"},
                 {.name = "distances",
                  .help = "Distances between the rows, square or condensed",
                  .form = TRIVET_FORM_DISTANCES,
                  .instead_of = "points"}},
      .parameters = {kernels::metric_parameter(),
                     hierarchy::min_clusters_parameter(),
                     hierarchy::max_distance_parameter(),
                     {.name = "max_size",
                      .help = "Skip a merge that would put more rows in one cluster",
                      .flags = TRIVET_OPTIONAL,
                      .least = 1},
                     hierarchy::distance_limit_parameter(
                         "max_diameter",
                         "Skip a merge that would put two rows farther apart in one cluster")},
      .outputs =
          {{.name = "labels", .help = "Each row's cluster", .role = TRIVET_ROLE_CLUSTERS, .rows_of = kRows},
           {.name = "tree",
            .help = "SciPy's linkage matrix, which min_clusters alone leaves whole; clusters kept apart join "
                    "last, at height inf",
            .role = TRIVET_ROLE_TREE,
            .refers_to = kRows},
           {.name = "edges",
            .help = "The two rows and the distance of each merge, in order",
            .role = TRIVET_ROLE_ROW_NUMBERS,
            .refers_to = kRows}},
      .figures = {{.name = "clusters", .help = "How many clusters are left"},
                  {.name = "weight", .help = "The sum of the merge distances"}},
      .distributed = true};
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  const kernels::PairShape shape(call);
  hierarchy::least_clusters(call, shape.rows);
  call.will_make("tree", TRIVET_MATRIX, std::max<Index>(shape.rows - 1, 0), 4);
  const bool limited = can_refuse(call, shape.rows);
  const Index k = limited ? kPartnersInList : first_neighbors(shape.columns);
  // Measured under limits: how many times a row searches, and the host's time for it.
  const double searches = limited ? 3 : hierarchy::kForestSearches;
  const double row_seconds = limited ? 1e-6 : hierarchy::forest_row_seconds(call);
  // Ranks gather one another's partners, through two further copies.
  const Index lists = limited && call.communicator().ranks() > 1 ? 3 : 1;

  Estimate total = hierarchy::estimate_sites(call, engine, k, searches, unit_rows(call));
  total.seconds += static_cast<double>(shape.rows) * row_seconds;
  total.bytes += shape.rows *
                 (row_bytes(call, limited, shape.columns) + lists * k * hierarchy::NeighborLists::kCellBytes);
  return total;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const kernels::PairDistances pairs = kernels::PairDistances::of(call, unit_rows(call));
  const Limits limits = read_limits(call, pairs, call.memory_bytes() - estimate(call, engine).bytes);
  Edges merges = can_refuse(call, pairs.size())
                     ? constrained_kruskal(call, pairs, engine, limits)
                     : hierarchy::spanning_forest(call, Sites(call, pairs, engine),
                                                  first_neighbors(pairs.columns()), limits.max_weight);
  const Phase phase(call, "results");
  merges = hierarchy::write_results(call, pairs.size(), pairs.metric(), std::move(merges), limits.max_merges,
                                    call.wanted("edges"));
  if (call.wanted("edges")) write_edges(call, merges);
}

}  // namespace trivet::single_linkage
