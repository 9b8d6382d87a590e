// The host's index: it merges equal rows into sites, and walks a kd-tree or tiles of those.
#pragma once

#include "plugins/lib/search/point_index.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

namespace trivet::kernels {

// A packet has fewer queries where k is large, which bounds the memory for their lists.
inline constexpr Index kMostPacketNeighbors = 1 << 18;

// Every rank calls it, and does its share of the work.
std::unique_ptr<PointIndex> make_site_index(const Call& call, const Points& points);

}  // namespace trivet::kernels
