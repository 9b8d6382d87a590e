// An undirected graph with positive weights and no loops, built in the output `matrix`.
#pragma once

#include <span>

#include "trivet/call.hpp"
#include "trivet/memory.hpp"

namespace trivet::laplacian {

// Each edge is stored at both of its ends, and every row has a diagonal entry, of weight 0. A rank has all
// the row offsets, but only the entries of its share of the rows.
using Graph = Sparse;

// For its offset, diagonal entry, degree and component.
inline constexpr Index kNodeBytes = 40;

// Calls visit(nodes) on pieces of this rank's share, in parallel.
template <class Visit>
void for_own_nodes(const Call& call, Index nodes, const Visit& visit) {
  constexpr Index kNodesPerTask = 1 << 11;
  const Range mine = call.communicator().share(nodes);
  call.device().for_ranges(mine.size(), kNodesPerTask, [&](Range range, int worker) {
    call.check_stop();
    visit(Range{mine.begin + range.begin, mine.begin + range.end}, worker);
  });
}

// With no entry filled in. Every rank gives the number of edges at each node of its share.
Graph make_graph(const Call& call, std::span<std::int32_t> edges);

// Joins two rows if either is among the other's k nearest. `nearest` has those of this rank's share.
Graph neighbor_graph(const Call& call, Index nodes, RawVector<Index> nearest, Index k);

// Joins two rows if either has a weight for the other, and leaves out zeros and the diagonal. Throws BadInput
// unless the matrix is square, finite and not negative, and the two weights of an edge agree to rounding; the
// upper one counts.
Graph adjacency_graph(const Call& call, const Sparse& adjacency);

// It needs the column indices of all rows.
Index count_components(const Device& device, const Graph& graph);

}  // namespace trivet::laplacian
