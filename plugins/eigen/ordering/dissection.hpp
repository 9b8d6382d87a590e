// Orders a graph's vertices so that a Cholesky factor has little fill.
#pragma once

#include "plugins/eigen/ordering/graph.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// Nested dissection: each separator comes after the two halves that it parts, and small pieces are ordered by
// minimum degree. Gives the vertices in their order of elimination, which does not depend on the threads.
std::vector<Vertex> nested_dissection(const Call& call, const Graph& graph);

}  // namespace trivet::eigen
