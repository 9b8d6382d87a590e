// The exact minimum spanning forest of an input's rows, by Boruvka's method on nearest-neighbour searches.
//
// In each round, every component joins another along its least outgoing edge. Most of these edges are known
// from one short list of neighbours for each site (outgoing_edges.hpp). A site searches again only if its
// list has run out below its component's least known edge; until then, both the site and the component are
// unsettled.
//
// Ranks divide the sites, with their lists and searches, and exchange least edges. All join the components.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::hierarchy {

// How many neighbours of each site the first search should find; 0 columns stand for given distances.
Index first_neighbors(Index columns);

// The edges up to `max_weight` of the minimum spanning tree of the rows, in any order. Every weight comes
// from the searches of `sites`, and each site lists k neighbours at first.
Edges spanning_forest(const Call& call, const Sites& sites, Index k, double max_weight);

}  // namespace trivet::hierarchy
