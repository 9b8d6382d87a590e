#include "plugins/laplacian/graph.hpp"

#include <atomic>
#include <numeric>

#include "plugins/lib/base/disjoint_sets.hpp"

namespace trivet::laplacian {

Graph make_graph(const Call& call, std::span<std::int32_t> edges) {
  call.communicator().complete(edges);
  const Index nodes = std::ssize(edges);
  const Graph graph =
      call.make_sparse("matrix", nodes, nodes, std::reduce(edges.begin(), edges.end(), nodes));
  graph.row_offsets[0] = 0;
  for (Index node = 0, end = 0; node < nodes; ++node) graph.row_offsets[node + 1] = end += edges[node] + 1;
  return graph;
}

// A few edges of each node already join most of a large component. The nodes in it can then skip their other
// edges: one that leaves it is also stored at its other end (Sutton, Ben-Nun and Barak 2018).
Index count_components(const Device& device, const Graph& graph) {
  constexpr Index kNodesPerTask = 1 << 12;
  kernels::DisjointSets forest(graph.rows);
  std::atomic<Index> components = graph.rows;
  const auto join_each = [&](const auto& entries_of) {
    device.for_ranges(graph.rows, kNodesPerTask, [&](Range range, int /*worker*/) {
      Index joined = 0;
      for (auto node = static_cast<std::int32_t>(range.begin); node < range.end; ++node) {
        const Range entries = entries_of(node);
        for (Index entry = entries.begin; entry < entries.end; ++entry)
          joined += forest.join_by_index(node, graph.column_indices[entry]) ? 1 : 0;
      }
      components -= joined;
    });
  };
  const auto end_of_first = [&](Index node) {
    return std::min(graph.row_offsets[node] + 2, graph.row_offsets[node + 1]);
  };
  join_each([&](Index node) { return Range{graph.row_offsets[node], end_of_first(node)}; });
  const auto usual = static_cast<std::int32_t>(graph.rows / 2);  // most likely in a large component
  join_each([&](std::int32_t node) {
    return forest.root(node) == forest.root(usual) ? Range{}
                                                   : Range{end_of_first(node), graph.row_offsets[node + 1]};
  });
  return components;
}

}  // namespace trivet::laplacian
