#include "plugins/laplacian/driver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plugins/laplacian/graph.hpp"
#include "plugins/lib/search/queries.hpp"
#include "trivet/abi.h"

namespace trivet::laplacian {
namespace {

Graph graph_of_points(const Call& call, const kernels::SearchEngine& engine) {
  const Index rows = call.input("points").rows;
  const Index k = call.integer("k");
  const Range mine = call.communicator().share(rows);
  RawVector<Index> nearest;
  {
    const kernels::Points points = kernels::read_points(call);
    kernels::check_neighbor_count(k, rows, true);
    nearest.resize(mine.size() * k);
    const auto index = engine.index(call, points, kernels::queries_per_rank(call, rows));
    const Phase phase(call, "search");
    RawVector<double> reduced(nearest.size());
    index->nearest_rows(call, {nullptr, mine, k, {"searching", 0, mine.size()}, false}, nearest, reduced);
  }
  const Phase phase(call, "graph");
  return neighbor_graph(call, rows, std::move(nearest), k);
}

// A graph of neighbours holds distances. As weights, they would bind the farthest rows most firmly.
bool holds_distances(const Call& call) {
  return call.has("adjacency") && call.input("adjacency").role == TRIVET_ROLE_GRAPH;
}

Graph given_graph(const Call& call) {
  Sparse adjacency = call.sparse("adjacency");
  std::vector<double> ones;
  if (holds_distances(call)) {
    call.note("The graph holds distances, so each of its edges weighs 1.");
    ones.assign(adjacency.values.size(), 1);
    adjacency.values = ones;
  }
  return adjacency_graph(call, adjacency);
}

// Turns W into D - W, or into I - D^(-1/2) W D^(-1/2) with a zero row for an isolated node.
void make_laplacian(const Call& call, const Graph& graph, bool normalized) {
  const auto degree_of = [&](Index node) {
    return std::accumulate(graph.values.begin() + graph.row_offsets[node],
                           graph.values.begin() + graph.row_offsets[node + 1], 0.0);
  };
  RawVector<double> roots(normalized ? graph.rows : 0);
  for_own_nodes(call, std::ssize(roots), [&](Range nodes, int /*worker*/) {
    for (Index node = nodes.begin; node < nodes.end; ++node) roots[node] = std::sqrt(degree_of(node));
  });
  call.communicator().complete(std::span(roots));
  for_own_nodes(call, graph.rows, [&](Range nodes, int /*worker*/) {
    for (Index node = nodes.begin; node < nodes.end; ++node) {
      const double on_diagonal = !normalized ? degree_of(node) : roots[node] > 0 ? 1 : 0;
      Index diagonal = graph.row_offsets[node];
      for (Index entry = diagonal; entry < graph.row_offsets[node + 1]; ++entry) {
        const Index other = graph.column_indices[entry];
        diagonal += Index{other < node};
        // Both triangles divide in the same order, so that they get the same bits.
        double& value = graph.values[entry];
        value = normalized ? -value / roots[std::min(node, other)] / roots[std::max(node, other)] : -value;
      }
      graph.values[diagonal] = on_diagonal;
    }
  });
}

void share_among_ranks(const Communicator& ranks, const Graph& graph) {
  std::vector<Index> entries;
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    const Range nodes = ranks.share(graph.rows, rank);
    entries.push_back(graph.row_offsets[nodes.end] - graph.row_offsets[nodes.begin]);
  }
  ranks.complete_parts(graph.column_indices, entries);
  ranks.complete_parts(graph.values, entries);
}

}  // namespace

Declaration declare() {
  return {
      .name = "laplacian",
      .help = "The Laplacian of a graph, or of the graph that joins each row to its nearest neighbours",
      .inputs = {{.name = "points",
                  .help = "Rows, of which two are joined if either is among the other's k nearest"},
                 {.name = "adjacency",
                  .help =
                      "A graph's weights; an edge may be given in one direction, and the diagonal is ignored",
                  .form = TRIVET_FORM_SPARSE,
                  .flags = TRIVET_OR_EDGES,
                  .instead_of = "points"}},
      .parameters = {{.name = "k", .help = "Neighbours of each row", .least = 1, .fallback = Index{10}},
                     kernels::metric_parameter(),
                     {.name = "normalized",
                      .help = "Give I - D^(-1/2) W D^(-1/2), and not D - W",
                      .type = TRIVET_BOOLEAN,
                      .fallback = true}},
      .outputs = {{.name = "matrix",
                   .help = "The sparse Laplacian",
                   .role = TRIVET_ROLE_SPARSE,
                   .rows_of = "points|adjacency"}},
      .figures = {{.name = "components",
                   .help = "Connected components of the graph, and so zero eigenvalues"}},
      .distributed = true};
}

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  // For each stored edge: the matrix and, from points, the lists of neighbours.
  constexpr double kEdgeSeconds = 1e-8;
  constexpr Index kEdgeBytes = 20;
  const trivet_value& input = call.input(call.has("points") ? "points" : "adjacency");
  call.will_make("matrix", TRIVET_SPARSE, input.rows, input.rows);
  Index edges = input.entries;
  Estimate total;
  if (call.has("points")) {
    const kernels::SearchShape shape = kernels::search_shape(call, call.integer("k"));
    kernels::check_neighbor_count(shape.k, shape.rows, true);
    edges = 2 * shape.k * shape.rows;
    total = kernels::search_cost(call, engine, shape);
    total.bytes += shape.queries * shape.k * Index{sizeof(Index) + sizeof(double)};
  }
  total.seconds += kEdgeSeconds * static_cast<double>(edges) / call.workers();
  // The index is gone before the graph is made.
  total.bytes = std::max(total.bytes, kEdgeBytes * edges + kNodeBytes * input.rows);
  if (holds_distances(call)) total.bytes += edges * Index{sizeof(double)};
  return total;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const Graph graph = call.has("points") ? graph_of_points(call, engine) : given_graph(call);
  const Phase phase(call, "matrix");
  make_laplacian(call, graph, call.boolean("normalized"));
  share_among_ranks(call.communicator(), graph);
  call.figure("components", count_components(call.device(), graph));
}

}  // namespace trivet::laplacian
