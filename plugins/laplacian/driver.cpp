#include "plugins/laplacian/driver.hpp"

#include <fmt/core.h>

#include <cmath>

#include "plugins/kernels/disjoint_sets.hpp"
#include "plugins/kernels/search/queries.hpp"
#include "plugins/laplacian/graph.hpp"

namespace trivet::laplacian {
namespace {

Graph graph_of_points(const Call& call, const kernels::SearchEngine& engine) {
  const kernels::Points points(call, "points");
  const Index k = call.integer("k");
  if (k >= points.rows()) {
    throw BadInput(fmt::format("each row has only {} others, so it cannot have {} neighbours. Lower k.",
                               points.rows() - 1, k),
                   {"k"});
  }
  const Range mine = call.communicator().share(points.rows());
  RawVector<Index> nearest(points.rows() * k);
  const auto index = engine.index(call, points, kernels::queries_per_rank(call, points.rows()));
  if (mine.size() > 0) {
    RawVector<double> gaps(mine.size() * k);
    const kernels::RowSearch search{
        .range = mine, .k = k, .stage = {.name = "searching", .total = mine.size()}};
    index->nearest_rows(call, search, std::span(nearest).subspan(mine.begin * k, gaps.size()), gaps);
  }
  call.communicator().complete(std::span(nearest), k);
  const Phase phase(call, "graph");
  return neighbor_graph(call.device(), nearest, k);
}

std::vector<double> degrees_of(const Graph& graph) {
  std::vector<double> degrees(graph.nodes());
  for (Index node = 0; node < graph.nodes(); ++node) {
    for (Index edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
      degrees[node] += graph.weight(edge);
    }
  }
  return degrees;
}

// D - W, or I - D^(-1/2) W D^(-1/2) with a zero row for an isolated node. Every diagonal entry is stored.
void write_matrix(const Call& call, const Graph& graph, bool normalized) {
  const Index nodes = graph.nodes();
  const std::vector<double> degrees = degrees_of(graph);
  std::vector<double> scales(nodes);
  for (Index node = 0; node < nodes; ++node) scales[node] = normalized ? std::sqrt(degrees[node]) : 1;

  const Sparse matrix = call.make_sparse("matrix", nodes, nodes, graph.offsets.back() + nodes);
  matrix.row_offsets[0] = 0;
  call.device().for_ranges(nodes, kNodesPerTask, [&](Range range, int /*worker*/) {
    for (Index node = range.begin; node < range.end; ++node) {
      Index diagonal = graph.offsets[node] + node;
      for (Index edge = graph.offsets[node]; edge < graph.offsets[node + 1]; ++edge) {
        const Index other = graph.neighbors[edge];
        const Index entry = other < node ? diagonal++ : edge + node + 1;
        matrix.column_indices[entry] = graph.neighbors[edge];
        // Both triangles divide in the same order, so that they get the same bits.
        matrix.values[entry] =
            -graph.weight(edge) / scales[std::min(node, other)] / scales[std::max(node, other)];
      }
      matrix.column_indices[diagonal] = static_cast<std::int32_t>(node);
      matrix.values[diagonal] = normalized && degrees[node] > 0 ? 1 : degrees[node];
      matrix.row_offsets[node + 1] = graph.offsets[node + 1] + node + 1;
    }
  });
}

Index count_components(const Graph& graph) {
  kernels::DisjointSets components(graph.nodes());
  for (std::int32_t node = 0; node < graph.nodes(); ++node) {
    for (Index edge = graph.offsets[node]; edge < graph.offsets[node + 1] && graph.neighbors[edge] < node;
         ++edge) {
      components.join(node, graph.neighbors[edge]);
    }
  }
  return components.count();
}

}  // namespace

Declaration declare() {
  return {.name = "laplacian",
          .help = "The Laplacian of a graph, or of the graph that joins each row to its nearest neighbours",
          .inputs = {{.name = "points",
                      .help = "Rows, of which two are joined if either is among the other's k nearest"},
                     {.name = "adjacency",
                      .help = "A graph's symmetric matrix of weights; its diagonal is ignored",
                      .form = TRIVET_FORM_SPARSE,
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
  // For each stored edge: the graph, the matrix and, from points, the search's results.
  constexpr double kEdgeSeconds = 2e-8;
  constexpr Index kEdgeBytes = 24;
  constexpr Index kNodeBytes = 56;
  const trivet_value& input = call.input(call.has("points") ? "points" : "adjacency");
  Index edges = input.entries;
  Estimate total;
  if (call.has("points")) {
    const kernels::Metric metric = kernels::metric_named(call.text("metric"));
    const Index k = std::clamp<Index>(input.rows - 1, 1, call.integer("k"));
    edges = 2 * k * input.rows;
    total = engine.estimate(call, {.rows = input.rows,
                                   .columns = metric == kernels::Metric::kHaversine ? 3 : input.columns,
                                   .queries = input.rows,
                                   .k = k,
                                   .norm = kernels::norm_of(metric)});
  }
  total.seconds += kEdgeSeconds * static_cast<double>(edges);
  total.bytes += kEdgeBytes * edges + kNodeBytes * input.rows;
  return total;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const Graph graph =
      call.has("points") ? graph_of_points(call, engine) : adjacency_graph(call.sparse("adjacency"));
  const Phase phase(call, "matrix");
  if (call.wanted("matrix")) write_matrix(call, graph, call.boolean("normalized"));
  call.figure("components", count_components(graph));
}

}  // namespace trivet::laplacian
