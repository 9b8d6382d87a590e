// The two indexes of cpu_search().
#pragma once

#include "plugins/kernels/search/search.hpp"
#include "plugins/kernels/search/shortlist.hpp"

namespace trivet::kernels {

// Arranges nothing, and looks at every pair. It has no sites.
std::unique_ptr<SearchIndex> make_scan_index(const Points& points);
// Merges equal rows into sites, and searches those with a Finder.
std::unique_ptr<SearchIndex> make_site_index(const Call& call, const Points& points);

// A search among the points themselves looks for one neighbour more, and drops the query's own row.
inline Index rows_to_find(const RowSearch& search) { return search.k + (search.queries == nullptr ? 1 : 0); }

// Writes the answer for row `query` of the queries, from rows_to_find() neighbours in order.
inline void write_answer(const RowSearch& search, Index query, const Neighbor* found, std::span<Index> rows,
                         std::span<double> gaps) {
  const Index own = search.queries == nullptr ? query : -1;
  const Index first = (query - search.range.begin) * search.k;
  for (Index cell = first; cell < first + search.k; ++cell, ++found) {
    found += found->row() == own;
    rows[cell] = found->row();
    gaps[cell] = found->gap();
  }
}

}  // namespace trivet::kernels
