// The index for up to four columns: a kd-tree on the points themselves, walked in float64. A node is skipped
// if its box is beyond a query's bound, so nothing needs a second look.
#pragma once

#include "plugins/lib/search/tree/site_tree.hpp"

namespace trivet::kernels {

inline constexpr std::int32_t kTreeLeafSites = 32;

// Narrower points are padded with zeros, which change no reduced distance.
template <std::size_t kWidth>
struct PointTree final : SiteTree<double, kWidth> {
  // Enough to hide the cost of a task, and few enough that their results stay in cache.
  [[nodiscard]] Index most_queries_in_packet() const override { return 512; }
  void locate(const Points& queries, Index first, std::span<std::int32_t> found) const override;
  void walk(const Packet& packet, Collector& collector) const override;

  Buffer<KdEntry<double, kWidth>> sites;
};

// Every rank calls it, and does its share of the work.
std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points);

}  // namespace trivet::kernels
