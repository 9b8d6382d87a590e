// The index for up to four columns: a kd-tree on the points themselves, walked in float64. A node is skipped
// if its box is beyond a query's bound, so nothing needs a second look.
#pragma once

#include "plugins/lib/search/tree/site_walker.hpp"

namespace trivet::kernels {

inline constexpr std::int32_t kTreeLeafSites = 32;

// Narrower points are padded with zeros, which change no reduced distance.
template <std::size_t kWidth>
struct PointTree : SiteTree<double, kWidth> {
  Buffer<KdEntry<double, kWidth>> sites;
};

// SiteWalker::walk(), with a query in each SIMD lane.
void walk_tree(const PointTree<2>& tree, const Packet& packet, Collector& collector);
void walk_tree(const PointTree<4>& tree, const Packet& packet, Collector& collector);

// Every rank calls it, and does its share of the work.
std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points);

}  // namespace trivet::kernels
