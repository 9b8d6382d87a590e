// The index for up to six columns: a kd-tree on the points themselves, walked in float64. A node is skipped
// if its box is beyond a query's bound, so nothing needs a second look.
#pragma once

#include "plugins/lib/search/tree/site_tree.hpp"

namespace trivet::kernels {

// Beyond this many columns, a walk through the kd-tree meets so many leaves that tiles are quicker.
inline constexpr Index kMostTreeColumns = 6;
// Up to this many, neighbouring queries need much the same leaves, so that they can share SIMD lanes
// throughout.
inline constexpr Index kMostLaneColumns = 4;
// The most sites in a leaf, and in one of so few columns.
inline constexpr std::int32_t kTreeLeafSites = 64;
inline constexpr std::int32_t kLaneLeafSites = 32;
// Enough to share the tests of boxes, and few enough that a byte numbers them.
inline constexpr Index kTreePacketQueries = 256;

// What the walks read. Narrower points are padded with zeros, which change no reduced distance.
struct PointTreeView {
  // The sites' cells. It goes on for a vector that runs over.
  [[nodiscard]] const double* column(Index c) const { return cells + c * stride; }
  [[nodiscard]] const double* low(Index node) const { return boxes + 2 * node * width; }
  [[nodiscard]] const double* high(Index node) const { return low(node) + width; }

  const KdTree& nodes;
  std::span<const std::int32_t> rows;  // of the sites
  const std::int32_t* lowest_rows;     // of each node
  const double* cells;
  Index stride;
  const double* boxes;
  Index width;  // of a box: 2, 4 or 6
};

// Of a walker that make_tree_walker() made.
PointTreeView view_of(const SiteWalker& walker);

// The two walks for the nearest. The first takes up to kMostLaneColumns columns. A search within a radius has
// its own.
void walk_in_lanes(const PointTreeView& tree, const Packet& packet, NearestCollector& collector);
void walk_as_packet(const PointTreeView& tree, const Packet& packet, NearestCollector& collector);

// Every rank calls it, and does its share of the work.
std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points);

}  // namespace trivet::kernels
