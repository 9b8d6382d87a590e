// Nested dissection (George 1973): cuts a graph again and again by separators, into an order that gives a
// Cholesky factor little fill, or into independent blocks and a border.
#pragma once

#include "plugins/lib/linalg/ordering/graph.hpp"
#include "trivet/call.hpp"

namespace trivet::linalg {

// Nested dissection: each separator comes after the two halves that it parts, and small pieces are ordered by
// minimum degree. Gives the vertices in their order of elimination, which depends neither on threads nor on
// ranks.
std::vector<Vertex> nested_dissection(const Call& call, const Communicator& ranks, const Graph& graph);

// No edge joins two blocks. All lists ascend.
struct Dissection {
  std::vector<std::vector<Vertex>> blocks;
  std::vector<Vertex> border;

  // A rank for each vertex, so that blocks stay whole and the ranks have about as many; -1 in the border.
  [[nodiscard]] std::vector<std::int32_t> owners(Index vertices, int ranks) const;
};

// At most `parts` blocks of about equal weight.
Dissection dissect(const Call& call, const Graph& graph, Index parts);

}  // namespace trivet::linalg
