// The exact minimum spanning tree under mutual reachability, from which HDBSCAN starts (Campello, Moulavi,
// Zimek and Sander 2015). A row's core distance is that to its min_samples-th nearest row, itself the first.
// The weight of an edge is
//   max(core(a), core(b), distance(a, b)).
// Many edges tie. In the order of Edge the tree is still unique, and it is that of all rows, equal ones too.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::hierarchy {

// All distances are reduced. Infinite weights, which given distances can lead to, are no edges.
struct ReachabilityTree {
  RawVector<double> core;  // of each row
  Edges edges;             // in any order
};

// Every rank calls it, and gets all of it. `min_samples` is from 1 to the number of rows.
ReachabilityTree reachability_tree(const Call& call, const Sites& sites, Index min_samples);

// Of that for the call's `points` or `distances`, with their Sites and the result.
Estimate estimate_reachability_tree(const Call& call, const kernels::SearchEngine& engine, Index min_samples);

}  // namespace trivet::hierarchy
