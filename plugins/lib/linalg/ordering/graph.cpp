#include "plugins/lib/linalg/ordering/graph.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::linalg {

Index Graph::total_weight() const { return std::accumulate(weights.begin(), weights.end(), Index{0}); }

std::vector<std::int32_t> node_starts(const Device& device, const Csr& matrix) {
  const int size = node_size(matrix);
  RawVector<std::uint8_t> begins(matrix.rows);
  for_each_row(device, {0, matrix.rows}, [&](Index row) {
    // Rows with no diagonal can have the same columns, and yet not be linked to each other.
    const auto continues = [&, columns = matrix.columns_of(row)] {
      return std::ranges::equal(columns, matrix.columns_of(row - 1)) &&
             std::ranges::binary_search(columns, row);
    };
    begins[row] = size > 1 ? row % size == 0 : row == 0 || !continues();
  });
  std::vector<std::int32_t> starts;
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    if (begins[row] != 0) starts.push_back(row);
  }
  starts.push_back(static_cast<std::int32_t>(matrix.rows));
  return starts;
}

Graph node_graph(const Device& device, const Csr& matrix, std::span<const std::int32_t> starts) {
  const Index nodes = std::ssize(starts) - 1;
  Graph graph{.offsets = std::vector<Index>(nodes + 1), .weights = std::vector<std::int32_t>(nodes)};
  RawVector<Vertex> node_of(matrix.rows);
  for (Vertex node = 0; node < nodes; ++node) {
    std::fill(node_of.begin() + starts[node], node_of.begin() + starts[node + 1], node);
    graph.weights[node] = starts[node + 1] - starts[node];
  }
  std::vector<std::vector<Vertex>> pieces(nodes / kRowGrain + 1);
  std::vector<std::vector<Vertex>> last_seen_from(device.workers());
  device.for_ranges(nodes, kRowGrain, [&](Range range, int worker) {
    std::vector<Vertex>& seen = last_seen_from[worker];
    seen.resize(nodes, -1);
    std::vector<Vertex> found;
    for (auto node = static_cast<Vertex>(range.begin); node < range.end; ++node) {
      const Index before = std::ssize(found);
      seen[node] = node;
      for (Index row = starts[node]; row < starts[node + 1]; ++row) {
        if (row > starts[node] && std::ranges::equal(matrix.columns_of(row), matrix.columns_of(row - 1)))
          continue;
        for (const std::int32_t column : matrix.columns_of(row)) {
          if (std::exchange(seen[node_of[column]], node) != node) found.push_back(node_of[column]);
        }
      }
      graph.offsets[node + 1] = std::ssize(found) - before;
    }
    pieces[range.begin / kRowGrain] = std::move(found);
  });
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  graph.neighbours.resize(graph.offsets.back());
  device.for_ranges(nodes, kRowGrain, [&](Range range, int /*worker*/) {
    std::ranges::copy(pieces[range.begin / kRowGrain], graph.neighbours.begin() + graph.offsets[range.begin]);
  });
  return graph;
}

Subgraph whole(Graph graph) {
  std::vector<Vertex> names(graph.size());
  std::iota(names.begin(), names.end(), 0);
  return {std::move(graph), std::move(names)};
}

}  // namespace trivet::linalg
