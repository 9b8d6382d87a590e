// The graph of a sparse matrix, which orderings work on.
#pragma once

#include <span>
#include <vector>

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/device.hpp"

namespace trivet::linalg {

using Vertex = std::int32_t;

// Undirected, with every edge stored twice and no loops.
struct Graph {
  std::vector<Index> offsets{0};
  RawVector<Vertex> neighbours;
  RawVector<std::int32_t> edge_weights;  // beside `neighbours`; empty for all ones
  std::vector<std::int32_t> weights;     // how many rows each vertex stands for

  [[nodiscard]] Vertex size() const { return static_cast<Vertex>(weights.size()); }
  [[nodiscard]] std::span<const Vertex> of(Vertex vertex) const {
    return {neighbours.data() + offsets[vertex], neighbours.data() + offsets[vertex + 1]};
  }
  [[nodiscard]] Index total_weight() const;
};

// Where each node of a matrix begins, and last the number of rows. A node is a run of rows that couple to
// the same others, as the unknowns at one point of a mesh do.
std::vector<std::int32_t> node_starts(const Device& device, const Csr& matrix);

// A vertex for each node.
Graph node_graph(const Device& device, const Csr& matrix, std::span<const std::int32_t> starts);

// Some vertices of a larger graph, and the edges between them.
struct Subgraph {
  Graph graph;
  std::vector<Vertex> names;  // of the vertices, in the whole graph; ascending
};

Subgraph whole(Graph graph);

}  // namespace trivet::linalg
