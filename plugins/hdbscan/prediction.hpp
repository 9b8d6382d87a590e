// Places new rows in a condensed tree that stays as it is, as the hdbscan package's `approximate_predict`
// does.
//
// A query's core distance is that to its min_samples-th nearest point. It joins the point that is nearest
// under mutual reachability, and departs where that edge is removed, or with the point if that is sooner. So
// a copy of a point departs where the point does.
//
// Points of equal reachability are ranked by their distance, and then by how late the query would depart. If
// that leaves several clusters, the query departs where they split. So no row's number plays a part.
#pragma once

#include <memory>

#include "plugins/hdbscan/condensed_tree.hpp"
#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

// The neighbours that one rank holds at once, for a batch of queries, unless one query needs more.
inline constexpr Index kNeighborsInBatch = 1 << 20;

// The neighbours that each query lists at first, which settle nearly all.
constexpr Index first_list_length(Index min_samples) { return min_samples + min_samples / 2 + 1; }

// The distinct points, arranged for searching. Equal points depart together, so one stands for them all.
struct DistinctPoints {
  // `queries` is how many to expect on each rank.
  DistinctPoints(const Call& call, const kernels::SearchEngine& engine, const kernels::Points& points,
                 Index queries);

  std::vector<std::int32_t> rows;
  std::vector<std::int32_t> copies;  // each one's number of rows
  std::unique_ptr<kernels::SearchIndex> index;
};

struct Predictor {
  const CondensedTree& tree;
  const DistinctPoints& points;
  std::span<const double> core_distances;
  Index min_samples;

  // The ranks divide the queries, and each gets all the departures.
  [[nodiscard]] RawVector<Departure> place(const Call& call, const kernels::Points& queries) const;
};

}  // namespace trivet::hdbscan
