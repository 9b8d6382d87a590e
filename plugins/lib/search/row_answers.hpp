// How the host's scan and index turn sorted neighbours into the answer to a search for rows.
#pragma once

#include "plugins/lib/search/point_index.hpp"
#include "plugins/lib/search/shortlist.hpp"

namespace trivet::kernels {

inline const Points& queries_of(const PointSearch& search, const Points& points) {
  return search.queries != nullptr ? *search.queries : points;
}

// A search among the points themselves looks for one neighbour more, and drops the query's own row.
inline Index rows_to_find(const PointSearch& search) {
  return search.k + (search.queries == nullptr ? 1 : 0);
}

// Writes the answer for row `query` of the queries as row `place` of the results, from rows_to_find()
// neighbours in order.
inline void write_answer(const PointSearch& search, Index query, const Neighbor* found, Index place,
                         std::span<Index> rows, std::span<double> reduced) {
  const Index own = search.queries == nullptr ? query : -1;
  for (Index cell = place * search.k, end = cell + search.k; cell < end; ++cell, ++found) {
    found += found->row() == own;
    rows[cell] = found->row();
    reduced[cell] = found->reduced();
  }
}

}  // namespace trivet::kernels
