#include "plugins/laplacian/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <numeric>

namespace trivet::laplacian {
namespace {

// Weights that were computed apart for the two triangles, in float32 too, differ by less than this share.
constexpr double kAsymmetry = 1e-5;
// Fewer than 2^31 weights of this size have a finite sum.
constexpr double kHeaviest = 1e298;

double entry_of(const Sparse& matrix, Index row, Index column) {
  const auto begin = matrix.column_indices.begin() + matrix.row_offsets[row];
  const auto end = matrix.column_indices.begin() + matrix.row_offsets[row + 1];
  const auto found = std::lower_bound(begin, end, column);
  return found != end && *found == column ? matrix.values[found - matrix.column_indices.begin()] : 0;
}

double checked_weight(const Sparse& adjacency, Index row, Index column, double weight) {
  if (!(weight >= 0 && weight <= kHeaviest)) {
    throw BadInput(fmt::format("{} is not an edge's weight, which lies from 0 to {}", weight, kHeaviest),
                   {"adjacency", row, column});
  }
  const double mirror = entry_of(adjacency, column, row);
  if (std::abs(mirror - weight) > kAsymmetry * weight) {
    throw BadInput(
        fmt::format("{} differs from {}, its mirror image across the diagonal. A graph's adjacency "
                    "must be symmetric: give each edge in both directions.",
                    weight, mirror),
        {"adjacency", row, column});
  }
  return row < column ? weight : mirror;
}

}  // namespace

Graph neighbor_graph(const Device& device, std::span<Index> nearest, Index k) {
  const Index nodes = std::ssize(nearest) / k;
  const auto for_each_node = [&](const auto& visit) {
    device.for_ranges(nodes, kNodesPerTask, [&](Range range, int /*worker*/) {
      for (Index node = range.begin; node < range.end; ++node) visit(node, nearest.subspan(node * k, k));
    });
  };
  for_each_node([](Index /*node*/, std::span<Index> mine) { std::ranges::sort(mine); });

  // A node's neighbours are its own k, and the nodes whose choice of it is one-sided.
  Graph graph{.offsets = std::vector<Index>(nodes + 1, k)};
  RawVector<std::uint8_t> one_sided(nearest.size());
  for_each_node([&](Index node, std::span<Index> mine) {
    for (Index i = 0; i < k; ++i) {
      const bool mutual = std::ranges::binary_search(nearest.subspan(mine[i] * k, k), node);
      one_sided[node * k + i] = mutual ? 0 : 1;
      if (!mutual) std::atomic_ref(graph.offsets[mine[i]]).fetch_add(1, std::memory_order_relaxed);
    }
  });
  std::exclusive_scan(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin(), Index{0});

  graph.neighbors.resize(graph.offsets.back());
  std::vector<Index> ends(graph.offsets.begin() + 1, graph.offsets.end());
  for_each_node([&](Index node, std::span<Index> mine) {
    for (Index i = 0; i < k; ++i) {
      graph.neighbors[graph.offsets[node] + i] = static_cast<std::int32_t>(mine[i]);
      if (one_sided[node * k + i] == 0) continue;
      const Index place = std::atomic_ref(ends[mine[i]]).fetch_sub(1, std::memory_order_relaxed) - 1;
      graph.neighbors[place] = static_cast<std::int32_t>(node);
    }
  });
  for_each_node([&](Index node, std::span<Index> /*mine*/) {
    std::sort(graph.neighbors.begin() + graph.offsets[node],
              graph.neighbors.begin() + graph.offsets[node + 1]);
  });
  return graph;
}

Graph adjacency_graph(const Sparse& adjacency) {
  if (adjacency.rows != adjacency.columns) {
    throw BadInput(
        fmt::format("an adjacency matrix is square, not {} by {}", adjacency.rows, adjacency.columns),
        {"adjacency"});
  }
  if (adjacency.rows == 0) throw BadInput("there are no rows", {"adjacency"});
  Graph graph{.offsets = {0}};
  graph.neighbors.reserve(adjacency.values.size());
  graph.weights.reserve(adjacency.values.size());
  for (Index row = 0; row < adjacency.rows; ++row) {
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const std::int32_t column = adjacency.column_indices[entry];
      const double weight = checked_weight(adjacency, row, column, adjacency.values[entry]);
      if (column == row || weight == 0) continue;
      graph.neighbors.push_back(column);
      graph.weights.push_back(weight);
    }
    graph.offsets.push_back(std::ssize(graph.neighbors));
  }
  return graph;
}

}  // namespace trivet::laplacian
