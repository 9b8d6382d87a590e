// Single linkage under limits on size and diameter: Kruskal's method, which takes all pairs in order, here
// skipping those whose clusters may not merge. Pairs are weighted by their reduced distances.
//
// It sees only the pairs in each site's list of its nearest partners (partner_lists.hpp), and must wait for a
// search when the order reaches the end of a list. So it works in rounds. Each picks a horizon, a weight
// below which a batch of lists end, refills the stale ones among them, sorts the listed pairs up to the
// horizon, and merges until it is there or a list ends.
//
// Where many pairs tie, all lists end at one weight on the same low rows, and a round would refill them all
// for a few merges. The pairs of such a weight are swept instead: each is taken from the list of its lower
// row.
#pragma once

#include "plugins/single_linkage/clusters.hpp"

namespace trivet::single_linkage {

// What a round takes for each site, at least: for a second list while it is refilled, and then for its pairs.
inline constexpr Index kRoundBytes = 256;

// The merges, in any order.
Edges constrained_kruskal(const Call& call, const kernels::PairDistances& pairs,
                          const kernels::SearchEngine& engine, const Limits& limits);

}  // namespace trivet::single_linkage
