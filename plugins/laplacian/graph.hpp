// An undirected graph with positive weights and no loops.
#pragma once

#include <span>

#include "trivet/device.hpp"
#include "trivet/memory.hpp"
#include "trivet/views.hpp"

namespace trivet::laplacian {

// For passes over each node's edges.
inline constexpr Index kNodesPerTask = 1 << 11;

// Compressed rows: each edge is stored at both of its ends, and a node's neighbours ascend.
struct Graph {
  std::vector<Index> offsets;
  RawVector<std::int32_t> neighbors;
  RawVector<double> weights;  // empty: all are 1

  [[nodiscard]] Index nodes() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] double weight(Index edge) const { return weights.empty() ? 1 : weights[edge]; }
};

// Joins two rows if either is among the other's nearest, of which each has k. It reorders each row's.
Graph neighbor_graph(const Device& device, std::span<Index> nearest, Index k);

// Leaves out zeros and the diagonal. Throws BadInput unless the matrix is square, finite, not negative and
// symmetric to rounding. Where the two triangles differ, the upper one counts.
Graph adjacency_graph(const Sparse& adjacency);

}  // namespace trivet::laplacian
