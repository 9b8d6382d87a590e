// What the host's two ways to search share.
#pragma once

#include "plugins/lib/search/point_index.hpp"
#include "plugins/lib/search/shortlist.hpp"

namespace trivet::kernels {

// Merges equal rows into sites, and searches those with a Finder.
std::unique_ptr<PointIndex> make_site_index(const Call& call, const Points& points);

inline const Points& queries_of(const RowSearch& search, const Points& points) {
  return search.queries != nullptr ? *search.queries : points;
}

// A search among the points themselves looks for one neighbour more, and drops the query's own row.
inline Index rows_to_find(const RowSearch& search) { return search.k + (search.queries == nullptr ? 1 : 0); }

// Writes the answer for row `query` of the queries as row `place` of the results, from rows_to_find()
// neighbours in order.
inline void write_answer(const RowSearch& search, Index query, const Neighbor* found, Index place,
                         std::span<Index> rows, std::span<double> reduced) {
  const Index own = search.queries == nullptr ? query : -1;
  for (Index cell = place * search.k, end = cell + search.k; cell < end; ++cell, ++found) {
    found += found->row() == own;
    rows[cell] = found->row();
    reduced[cell] = found->reduced();
  }
}

// The queries of all ranks in one list, rank after rank.
class AllQueries {
 public:
  AllQueries(const Communicator& ranks, Range mine) : ranges_(ranks.one_of_each(mine)) {
    for (const Range& range : ranges_) starts_.push_back(starts_.back() + range.size());
  }

  [[nodiscard]] Index size() const { return starts_.back(); }
  [[nodiscard]] Range places_of(Index rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] Index rank_of(Index place) const {
    return std::ranges::upper_bound(starts_, place) - starts_.begin() - 1;
  }
  [[nodiscard]] std::int32_t row(Index place) const {
    const Index rank = rank_of(place);
    return static_cast<std::int32_t>(ranges_[rank].begin + place - starts_[rank]);
  }

 private:
  std::vector<Range> ranges_;
  std::vector<Index> starts_{0};
};

}  // namespace trivet::kernels
