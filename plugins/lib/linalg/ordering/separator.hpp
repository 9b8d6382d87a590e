// Finds a small vertex separator by multilevel bisection (Karypis and Kumar 1998): contract matched edges
// until the graph is small, cut that, and refine the cut on the way back by local moves (Fiduccia and
// Mattheyses 1982).
#pragma once

#include <array>

#include "plugins/lib/linalg/ordering/graph.hpp"

namespace trivet::linalg {

// 0, 1 or kSeparator. No edge joins side 0 to side 1.
using Side = std::uint8_t;
inline constexpr Side kSeparator = 2;

// No edge joins the two halves. One of them is empty if the graph has no separator, as a clique has none.
struct Bisection {
  std::array<Subgraph, 2> halves;
  std::vector<Vertex> separator;  // names in the whole graph
};

// Neither half has more than `largest_share` of the weight.
// The result depends on the graph alone, and calls may run side by side.
std::vector<Side> find_sides(const Graph& graph, double largest_share);

Bisection split(const Subgraph& piece, std::span<const Side> sides);

}  // namespace trivet::linalg
