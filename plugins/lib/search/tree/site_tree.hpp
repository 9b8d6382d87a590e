// Merges equal rows into sites, and sorts those into a kd-tree with a bounding box for each node. The tree is
// cut along the rows themselves if they are narrow, and along their sketches otherwise.
#pragma once

#include <functional>

#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/lib/search/collector.hpp"
#include "plugins/lib/search/tree/tree_filter.hpp"

namespace trivet::kernels {

// Nearby queries, which go through the tree together, and so share its cache misses and fill SIMD lanes.
struct Packet {
  const Points* points = nullptr;
  std::span<const std::int32_t> rows;  // of `points`
  const TreeFilter* filter = nullptr;  // given if the queries are sites; null: every site passes
  Index first = 0;                     // the number by which `filter` knows the first of these queries

  [[nodiscard]] Index size() const { return std::ssize(rows); }
};

// The sites in their tree, and a way to walk it: PointTree's or TileTree's.
struct SiteWalker {
  virtual ~SiteWalker() = default;

  [[nodiscard]] virtual Index most_queries_in_packet() const = 0;
  // For each row from `first` on, finds a site of the leaf in whose cell it lies.
  virtual void locate(const Points& queries, Index first, std::span<std::int32_t> found) const = 0;
  virtual void walk(const Packet& packet, Collector& collector) const = 0;

  KdTree tree;                     // its entries are the sites
  Buffer<std::int32_t> rows;       // each site's lowest
  Buffer<Twins> twins;             // those of a site ascend
  std::vector<Index> twin_starts;  // of the twins of each subtree, and the end of the last
};

// Gives entries the coordinates of their rows. Equal rows get equal coordinates.
template <class T, std::size_t kWidth>
using Placer = std::function<void(std::span<KdEntry<T, kWidth>>)>;

// Built for 2, 4 and 6 doubles, and for sketches.
template <class T, std::size_t kWidth>
struct SiteTree : SiteWalker {
  // Every rank calls it, does its share of the work, and gets the whole tree, which is the same for any
  // number of ranks and workers.
  void grow(const Call& call, const Points& points, Index leaf_size, const Placer<T, kWidth>& place);

  Buffer<KdBox<T, kWidth>> boxes;  // the least around each node's sites
};

}  // namespace trivet::kernels
