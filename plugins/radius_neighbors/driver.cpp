// Finds the pairs of a query and a point whose distance is at most the radius. Their number is known before
// any output is made, so that too many are refused, and so that each is written once, in its place.
#include "plugins/radius_neighbors/driver.hpp"

#include <numeric>

#include "plugins/lib/search/graph_output.hpp"
#include "plugins/lib/search/queries.hpp"
#include "plugins/lib/search/range_searcher.hpp"
#include "plugins/radius_neighbors/held_lists.hpp"

namespace trivet::radius_neighbors {
namespace {

using kernels::Neighbor;
using kernels::Points;

struct IndexedPoints : Prepared {
  std::optional<Points> points;
  std::unique_ptr<kernels::SearchIndex> index;
};

// Makes those of `pairs` and `graph` that are wanted.
class PairWriter {
 public:
  PairWriter(const Call& call, std::span<const Index> counts) : call_(call), starts_(std::ssize(counts) + 1) {
    starts_[0] = 0;
    std::partial_sum(counts.begin(), counts.end(), &starts_[1]);
    if (call.wanted("graph"))
      graph_.emplace(call, std::ssize(counts), [&](Index query) { return starts_[query]; });
    if (!call.wanted("pairs")) return;
    const Table pairs = call.make_table("pairs", starts_[std::ssize(counts)],
                                        {{"query", TRIVET_INT64}, {"row", TRIVET_INT64}, {"distance"}});
    queries_ = pairs[0].cells<Index>();
    rows_ = pairs[1].cells<Index>();
    distances_ = pairs[2].cells<double>();
  }

  void write(Index query, std::span<const Neighbor> found, int worker) {
    if (graph_) graph_->write(query, worker, [&](Index i) { return found[i]; });
    if (rows_.empty()) return;
    Index pair = starts_[query];
    for (const Neighbor& neighbor : found) {
      queries_[pair] = query;
      rows_[pair] = neighbor.row();
      distances_[pair++] = neighbor.reduced();
    }
  }

  // Gives every rank what the others wrote for their shares of the queries.
  void complete() const {
    const Communicator ranks = call_.communicator();
    std::vector<Index> written;
    for (int rank = 0; rank < ranks.ranks(); ++rank) {
      const Range share = ranks.share(starts_.size() - 1, rank);
      written.push_back(starts_[share.end] - starts_[share.begin]);
    }
    const auto complete_each = [&](auto... columns) {
      ((columns.empty() ? void() : ranks.complete_parts(columns, written)), ...);
    };
    complete_each(queries_, rows_, distances_);
    if (graph_) complete_each(graph_->graph().column_indices, graph_->graph().values);
  }

 private:
  const Call& call_;
  kernels::Buffer<Index> starts_;
  std::optional<kernels::GraphWriter> graph_;
  std::span<Index> queries_;
  std::span<Index> rows_;
  std::span<double> distances_;
};

void find_pairs(const Searches& searches, std::span<Index> counts) {
  const Call& call = searches.call;
  const std::unique_ptr<HeldLists> held = HeldLists::search(searches, counts);
  if (held == nullptr) count_pairs_that_fit(searches, counts);
  const Phase phase(call, held != nullptr ? "results" : "search");
  PairWriter writer(call, counts);
  const auto write = [&](Index query, std::span<const Neighbor> found, int worker) {
    writer.write(query, found, worker);
  };
  if (held != nullptr) {
    held->replay(call, write);
  } else {
    searches.index.rows_within(call, searches.share_of({0, searches.count()}, "listing"), write);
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

// It leaves out the pairs, whose number only the search tells.
Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  if (call.has("radius")) kernels::read_radius(call);
  const kernels::SearchShape shape = kernels::search_shape(call, kernels::kUsualNeighbors);
  // Its count, where its pairs begin in each output and where they are held; on a GPU, two pairs on their
  // way.
  constexpr Index kQueryBytes = 88;
  Estimate cost = kernels::search_cost(call, engine, shape);
  cost.bytes += kernels::range_searcher_bytes(shape) +
                kQueryBytes * call.input(call.has("queries") ? "queries" : "points").rows;
  return cost;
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
  const auto fresh = prepared == nullptr
                         ? engine.index(call, points, kernels::queries_per_rank(call, queries.rows()))
                         : nullptr;
  const Index spare = std::max<Index>(0, call.memory_bytes() - estimate(call, engine).bytes);
  const Searches searches{call, fresh ? *fresh : *prepared->index, queries, radius,
                          std::ranges::min(call.communicator().one_of_each(spare))};

  const std::span<Index> counts = call.make_vector<Index>("counts", queries.rows());
  if (pair_bytes(call) > 0) {
    find_pairs(searches, counts);
  } else {
    count_pairs(searches, {0, queries.rows()}, counts);
  }
  call.figure("found", std::reduce(counts.begin(), counts.end()));
}

}  // namespace trivet::radius_neighbors
