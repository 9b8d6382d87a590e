#include "plugins/lib/search/range/searchers.hpp"

#include "plugins/lib/base/radix_sort.hpp"

namespace trivet::kernels {

// All the indexed rows are in that order already, site by site.
Buffer<KeyedItem> IndexedSites::order(const Call& call, const RangeSearch& search) const {
  if (search.queries != nullptr || search.range.size() < points.rows()) return sort_queries(call, search);
  Buffer<KeyedItem> queries(points.rows());
  KeyedItem* next = queries.data();
  for (std::int32_t site = 0; site < walker.rows.size(); ++site) {
    const bool has_copies = copies.size(site) > 1;
    for (std::int32_t row = walker.rows[site]; row >= 0; row = has_copies ? copies.next_rows[row] : -1)
      *next++ = {static_cast<std::uint32_t>(site), row};
  }
  return queries;
}

}  // namespace trivet::kernels
