// The host's index: it merges equal rows into sites, and walks a kd-tree or tiles of those.
#pragma once

#include "plugins/lib/search/point_index.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

namespace trivet::kernels {

// A packet has fewer queries where k is large, which bounds the memory for their lists.
inline constexpr Index kMostPacketNeighbors = 1 << 18;

// Whether the index is a kd-tree on the points, and not tiles. In its most columns, the tree is the quicker
// only for queries that lie close enough to share their walk.
inline bool takes_tree(Index rows, Index columns, Index queries) {
  return columns < kMostTreeColumns || (columns == kMostTreeColumns && queries >= rows / 2);
}

// Every rank calls it, and does its share of the work. `queries` is how many to expect.
std::unique_ptr<PointIndex> make_site_index(const Call& call, const Points& points, Index queries);

}  // namespace trivet::kernels
