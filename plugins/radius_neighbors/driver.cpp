// Finds the pairs of a query and a point whose distance is at most the radius. Their number is known before
// any output is made, so that too many are refused, and so that each is written once, in its place.
#include "plugins/radius_neighbors/driver.hpp"

#include <numeric>

#include "plugins/lib/search/queries.hpp"
#include "plugins/lib/search/range_searcher.hpp"
#include "plugins/radius_neighbors/held_lists.hpp"
#include "plugins/radius_neighbors/pair_writer.hpp"

namespace trivet::radius_neighbors {
namespace {

using kernels::Points;

struct IndexedPoints : Prepared {
  std::optional<Points> points;
  std::unique_ptr<kernels::SearchIndex> index;
};

// It leaves out the pairs, whose number only the search tells.
Estimate cost_of(const Call& call, const kernels::SearchEngine& engine, bool needs_index) {
  kernels::SearchShape shape = kernels::search_shape(call, kernels::kUsualNeighbors);
  shape.needs_sites = needs_index;
  // Its count, where its pairs begin in each output and where they are held; on a GPU, two pairs on their
  // way.
  constexpr Index kQueryBytes = 88;
  constexpr Index kWorkerBytes = 1 << 16;  // a leaf's distances, and the lists that wait to be written
  Estimate cost = kernels::search_cost(call, engine, shape);
  cost.bytes += shape.rows * kernels::kRangeSearcherBytes +
                kQueryBytes * call.input(call.has("queries") ? "queries" : "points").rows;
  cost.bytes += call.workers() * kWorkerBytes;
  return cost;
}

// The least of any rank. It is negative if that much does not fit.
Index spare_bytes(const Call& call, const kernels::SearchEngine& engine, bool needs_index) {
  return std::ranges::min(
      call.communicator().one_of_each(call.memory_bytes() - cost_of(call, engine, needs_index).bytes));
}

void find_pairs(const Searches& searches, std::span<Index> counts) {
  const Call& call = searches.call;
  const PairForecast forecast(searches);
  const std::unique_ptr<HeldLists> held = HeldLists::search(searches, forecast, counts);
  if (held == nullptr) count_pairs_that_fit(searches, forecast, counts);
  const Phase phase(call, held != nullptr ? "results" : "search");
  PairWriter writer(call, counts);
  const auto write = [&](Index query, PairWriter::List found, int worker) {
    writer.write(query, found, worker);
  };
  if (held != nullptr) {
    held->replay(call, write);
  } else {
    searches.index.rows_within(call, searches.share("listing"), write);
  }
  writer.complete();
}

}  // namespace

Declaration declare() {
  Parameter radius = kernels::radius_parameter("A point counts if its distance is at most this");
  radius.flags = TRIVET_VARIES;
  return {
      .name = "radius-neighbors",
      .help = "Finds the points within a radius of each query, exactly",
      .inputs = {{.name = "points", .help = "The rows to search among"},
                 {.name = "queries",
                  .help = "The rows to search for; without them, each point with itself left out",
                  .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
                  .columns_of = "points"}},
      .parameters = {radius, kernels::metric_parameter()},
      .outputs = {{.name = "counts", .help = "How many points each query has", .rows_of = "queries|points"},
                  {.name = "pairs",
                   .help = "Each query, a point within the radius, and their distance; in order of query, "
                           "distance and row",
                   .role = TRIVET_ROLE_ROW_NUMBERS,
                   .refers_to = "queries|points,points"},
                  kernels::graph_output()},
      .figures = {{.name = "found", .help = "How many pairs there are: the sum of the counts"}},
      .distributed = true};
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  if (call.has("radius")) kernels::read_radius(call);
  return cost_of(call, engine, false);
}

std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine) {
  auto prepared = std::make_unique<IndexedPoints>();
  prepared->points = kernels::read_points(call);
  prepared->index = engine.index(call, *prepared->points, kernels::kManyQueries);
  return prepared;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const double radius = kernels::read_radius(call);
  const auto* prepared = call.prepared<IndexedPoints>();
  const Points points = prepared != nullptr ? *prepared->points : kernels::read_points(call);
  const Points queries = kernels::read_queries(call).value_or(points);
  // An index that only saves time must leave half of the memory to the pairs.
  const bool needs_index = prepared == nullptr && spare_bytes(call, engine, true) > call.memory_bytes() / 2 &&
                           is_crowded(call, engine, points, queries, radius);
  const Index expected =
      needs_index ? kernels::kManyQueries : kernels::queries_per_rank(call, queries.rows());
  const auto fresh = prepared == nullptr ? engine.index(call, points, expected) : nullptr;
  const Searches searches{call, fresh ? *fresh : *prepared->index, queries, radius,
                          std::max<Index>(0, spare_bytes(call, engine, needs_index))};

  const std::span<Index> counts = call.make_vector<Index>("counts", queries.rows());
  if (pair_bytes(call) > 0) {
    find_pairs(searches, counts);
  } else {
    count_pairs(searches, counts);
  }
  call.figure("found", std::reduce(counts.begin(), counts.end()));
}

}  // namespace trivet::radius_neighbors
