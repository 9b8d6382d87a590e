#include "plugins/neighbors/driver.hpp"

#include <fmt/core.h>

#include "plugins/lib/search/graph_output.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::neighbors {
namespace {

using kernels::Points;

struct IndexedPoints : Prepared {
  std::unique_ptr<kernels::SearchIndex> index;
};

std::vector<std::string> numbered(const char* stem, Index count) {
  std::vector<std::string> names;
  for (Index i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i + 1));
  return names;
}

// Every rank writes all of it, which costs no more than receiving it.
void write_graph(const Call& call, Index k, std::span<const Index> rows, std::span<const double> distances) {
  constexpr Index kEntriesPerTask = 1 << 14;
  const Phase phase(call, "graph");
  const Index queries = std::ssize(rows) / k;
  kernels::GraphWriter writer(call, queries, [k](Index query) { return query * k; });
  call.device().for_ranges(queries, kEntriesPerTask / k + 1, [&](Range range, int worker) {
    for (Index query = range.begin; query < range.end; ++query) {
      writer.write(query, worker, [&, first = query * k](Index i) {
        return kernels::Neighbor::at(distances[first + i], static_cast<std::int32_t>(rows[first + i]), 0);
      });
    }
  });
}

}  // namespace

Declaration declare() {
  return {
      .name = "neighbors",
      .help = "Finds each query's k nearest points, exactly",
      .inputs = {{.name = "points", .help = "The rows to search among"},
                 {.name = "queries",
                  .help = "The rows to search for; without them, each point with itself left out",
                  .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
                  .columns_of = "points"}},
      .parameters = {{.name = "k",
                      .help = "Neighbours for each query",
                      .flags = TRIVET_VARIES,
                      .least = 1,
                      .fallback = Index{5}},
                     kernels::metric_parameter()},
      .outputs = {{.name = "indices",
                   .help = "Each query's neighbours, nearest first; the lower row on a tie",
                   .role = TRIVET_ROLE_ROW_NUMBERS,
                   .rows_of = "queries|points",
                   .refers_to = "points"},
                  {.name = "distances", .help = "The distance to each of them", .rows_of = "queries|points"},
                  kernels::graph_output()},
      .distributed = true};
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  const kernels::SearchShape shape = kernels::search_shape(call, call.integer("k"));
  kernels::check_neighbor_count(shape.k, shape.rows, !call.has("queries"));
  const Index queries = call.input(call.has("queries") ? "queries" : "points").rows;
  call.will_make("distances", TRIVET_MATRIX, queries, shape.k);
  Estimate cost = kernels::search_cost(call, engine, shape);
  constexpr Index kNameBytes = 256;  // of two columns, here and in the host
  cost.bytes += shape.k * (queries * Index{sizeof(Index) + sizeof(double)} + kNameBytes);
  if (call.wanted("graph"))
    cost.bytes += kernels::GraphWriter::bytes(call, queries, queries * shape.k, shape.k);
  return cost;
}

std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine) {
  auto prepared = std::make_unique<IndexedPoints>();
  prepared->index = engine.index(call, kernels::read_points(call), kernels::kManyQueries);
  return prepared;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const auto* prepared = call.prepared<IndexedPoints>();
  const std::optional<Points> points =
      prepared == nullptr ? std::optional(kernels::read_points(call)) : std::nullopt;
  const std::optional<Points> queries = kernels::read_queries(call);
  const Index k = call.integer("k");
  kernels::check_neighbor_count(k, call.array("points").rows(), !queries);

  const Index count = queries ? queries->rows() : call.array("points").rows();
  const std::span<Index> rows = call.make_matrix<Index>("indices", count, k, numbered("neighbor", k));
  const std::span<double> distances =
      call.make_matrix<double>("distances", count, k, numbered("distance", k));
  const Range mine = call.communicator().share(count);
  const auto fresh = points ? engine.index(call, *points, kernels::queries_per_rank(call, count)) : nullptr;
  const kernels::SearchIndex& index = fresh ? *fresh : *prepared->index;
  {
    const Phase phase(call, "search");
    index.nearest_rows(call, {queries ? &*queries : nullptr, mine, k, {"searching", 0, mine.size()}},
                       rows.subspan(mine.begin * k, mine.size() * k),
                       distances.subspan(mine.begin * k, mine.size() * k));
  }
  call.communicator().complete(rows, k);
  call.communicator().complete(distances, k);
  if (call.wanted("graph")) write_graph(call, k, rows, distances);
}

}  // namespace trivet::neighbors
