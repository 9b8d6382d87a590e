// The host's three ways to search within a radius. docs/internals/dbscan.md says when each is taken.
#pragma once

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/range/collectors.hpp"
#include "plugins/lib/search/tree/site_tree.hpp"

namespace trivet::kernels {

// What a searcher borrows from the host's index.
struct IndexedSites {
  const Points& points;
  const SiteWalker& walker;
  RowCopies copies;
  std::function<Buffer<KeyedItem>(const Call&, const RangeSearch&)> sort_queries;  // order(), for any queries

  // The rows of a search's queries, in order of a site near each, which is its key.
  [[nodiscard]] Buffer<KeyedItem> order(const Call& call, const RangeSearch& search) const;
};

// For a kd-tree on the points themselves: it compares boxes, and measures leaf against leaf.
std::unique_ptr<RangeSearcher> make_box_searcher(const Call& call, const IndexedSites& sites);
// These two give a collector to the walks that find the nearest. The second knows no sites.
std::unique_ptr<RangeSearcher> make_tile_searcher(const IndexedSites& sites);
std::unique_ptr<RangeSearcher> make_scan_searcher(const Points& points);

}  // namespace trivet::kernels
