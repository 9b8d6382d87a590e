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

  // For this rank's share of the queries.
  [[nodiscard]] kernels::RadiusSearch share(const char* stage) const {
    const Range mine = call.communicator().share(count());
    return {.queries = call.has("queries") ? &queries : nullptr,
            .range = mine,
            .radius = radius,
            .stage = {stage, 0, mine.size()}};
  }
};

// What a random sample of the queries tells about the pairs of all. It is the same on every rank, and all 0
// if the queries are too few to repay one.
struct PairForecast {
  explicit PairForecast(const Searches& searches);

  double expected = 0;
  double surely = 0;  // there are at least so many, but for a chance under 1e-12
  Index most = 0;     // of one sampled query
};

// Whether each point lies within the radius of so many queries that an index repays building, however few
// those are. A scan measures every such pair, and an index can count them unmeasured. Every rank calls it.
bool is_crowded(const Call& call, const kernels::SearchEngine& engine, const kernels::Points& points,
                const kernels::Points& queries, double radius);

// What the wanted outputs take for each pair.
Index pair_bytes(const Call& call);
// What the workers take while they list `pairs` pairs, of which one query has the `most`.
double listing_bytes(const Call& call, Index pairs, Index most);

// Writes all counts, on every rank.
void count_pairs(const Searches& searches, std::span<Index> counts);
// The same. Throws Failure, with their sum, if so many pairs would not fit.
void count_pairs_that_fit(const Searches& searches, const PairForecast& forecast, std::span<Index> counts);

}  // namespace trivet::radius_neighbors
