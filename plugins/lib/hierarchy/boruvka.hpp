// Single linkage with no limit on size or diameter: the minimum spanning forest.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::single_linkage {

// How many neighbours of each site the first search finds; 0 columns stand for given distances.
Index first_neighbors(Index columns);

// The edges of the minimum spanning tree of the rows that are no wider than `widest`, in any order.
Edges spanning_forest(const Call& call, const kernels::Pairs& pairs, const kernels::SearchEngine& engine,
                      double widest);

}  // namespace trivet::single_linkage
