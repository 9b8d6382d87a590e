// In few dimensions a kd-tree on the points themselves is the whole search.
#pragma once

#include "plugins/lib/search/tree/site_walker.hpp"

namespace trivet::kernels {

inline constexpr std::int32_t kTreeLeafSites = 32;

// Narrower points are padded with zeros, which change no reduced distance.
template <std::size_t kWidth>
struct PointTree : SiteTree<double, kWidth> {
  Buffer<KdEntry<double, kWidth>> sites;
};

// Finder::find(), with a query in each SIMD lane.
void search_tree(const PointTree<2>& tree, const Packet& packet, std::span<Neighbor> found);
void search_tree(const PointTree<4>& tree, const Packet& packet, std::span<Neighbor> found);

}  // namespace trivet::kernels
