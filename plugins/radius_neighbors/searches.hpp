// The searches of one run of `radius-neighbors`, and the memory that their pairs take.
#pragma once

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::radius_neighbors {

struct Searches {
  const Call& call;
  const kernels::SearchIndex& index;
  const kernels::Points& queries;  // the points, if none were given
  double radius;
  Index spare_bytes;  // beyond the estimate; the same on every rank

  [[nodiscard]] Index count() const { return queries.rows(); }

  // For this rank's share of the queries in `range`. The stage is the whole of all queries.
  [[nodiscard]] kernels::RadiusSearch share_of(Range range, const char* stage) const {
    const Communicator ranks = call.communicator();
    const Range mine = ranks.share(range.size());
    return {.queries = call.has("queries") ? &queries : nullptr,
            .range = {range.begin + mine.begin, range.begin + mine.end},
            .radius = radius,
            .stage = {stage, range.begin / ranks.ranks(), ranks.share(count()).size()}};
  }
};

// What the wanted outputs take for each pair.
Index pair_bytes(const Call& call);
// What the workers take while they list `pairs` pairs, of which one query has the `most`.
double listing_bytes(const Call& call, Index pairs, Index most);

// Writes the counts of the queries in `range`, on every rank.
void count_pairs(const Searches& searches, Range range, std::span<Index> counts);
// Writes all counts. Throws Failure, with their sum, if so many pairs would not fit.
void count_pairs_that_fit(const Searches& searches, std::span<Index> counts);

}  // namespace trivet::radius_neighbors
