// The exact minimum spanning forest of an input's rows, by Boruvka's method on nearest-neighbour searches.
//
// In each round, every component joins another along its least outgoing edge. Most of these edges are known
// from one short list of neighbours for each site (outgoing_edges.hpp). A site searches again only if its
// list has run out below its component's least known edge; until then, both the site and the component are
// unsettled.
//
// Ranks divide the sites, with their lists and searches, and exchange least edges. All join the components.
#pragma once

#include "plugins/lib/hierarchy/outgoing_edges.hpp"

namespace trivet::hierarchy {

// How many neighbours of each site the first search should find; 0 columns stand for given distances.
Index first_neighbors(Index columns);

// What a row takes beside its list: its component, its outgoing edge, a further search, and its edge.
inline constexpr Index kForestRowBytes = 110;
// Measured: how many times a row searches, and the host's time for the rest.
inline constexpr double kForestSearches = 1.2;
inline double forest_row_seconds(const Call& call) { return 5e-8 + 2e-7 / call.workers(); }

// The edges up to the graph's greatest weight of the minimum spanning tree of the rows, in any order.
Edges spanning_forest(const Call& call, const Sites& sites, ListedGraph graph);
// The same, where the weights are the reduced distances, and each site lists k neighbours at first.
Edges spanning_forest(const Call& call, const Sites& sites, Index k, double max_weight);

}  // namespace trivet::hierarchy
