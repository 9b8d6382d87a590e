// What the kd-tree and the tiles have in common: both take a packet of nearby queries through a tree of sites
// together, so that the queries share each node's cache misses and fill SIMD lanes.
#pragma once

#include <span>

#include "plugins/lib/search/collector.hpp"
#include "plugins/lib/search/tree/site_tree.hpp"
#include "plugins/lib/search/tree/tree_filter.hpp"

namespace trivet::kernels {

struct Packet {
  const Points* points = nullptr;
  std::span<const std::int32_t> rows;  // of `points`
  const TreeFilter* filter = nullptr;  // given if the queries are sites; null: every site passes
  Index first = 0;                     // the number by which `filter` knows the first of these queries

  [[nodiscard]] Index size() const { return std::ssize(rows); }
};

class SiteWalker {
 public:
  virtual ~SiteWalker() = default;

  [[nodiscard]] virtual const SiteSet& sites() const = 0;
  [[nodiscard]] virtual Index most_queries_in_packet() const = 0;

  // For each row from `first` on, finds a site of the leaf in whose cell it lies.
  virtual void locate(const Points& queries, Index first, std::span<std::int32_t> sites) const = 0;
  virtual void walk(const Packet& packet, Collector& collector) const = 0;
};

}  // namespace trivet::kernels
