// The part of a SearchIndex over dense rows that is the same on every device.
#pragma once

#include <mutex>

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/range_searcher.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// A RowSearch whose queries are as wide as the points.
struct PointSearch {
  const Points* queries = nullptr;
  Range range;
  Index k = 1;
  Stage stage;
};

// Throws Failure for another kind of rows.
const Points& as_points(const RowSet& rows);

// A device searches by the norm of a difference. This turns that into the metric: it fits the queries to the
// points' zero axis, answers the queries that are rows of zeros, and gives distances for reduced ones.
class PointIndex : public SearchIndex {
 public:
  // Throws BadInput beyond kMostIndexedRows.
  explicit PointIndex(Points points);

  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> distances) const final;
  void rows_within(const Call& call, const RadiusSearch& search, const NeighborVisitor& visit) const final;
  void count_within(const Call& call, const RadiusSearch& search, std::span<Index> counts) const final;
  void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const final;
  void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const final;

  // nearest_rows() in reduced distances. It may skip the queries that are Points::is_zero().
  virtual void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                           std::span<double> reduced) const = 0;
  // Every rank calls it, at the first search within a radius. The searcher borrows from this index.
  [[nodiscard]] virtual std::unique_ptr<RangeSearcher> make_range_searcher(const Call& call) const = 0;

 protected:
  [[nodiscard]] const Points& points() const { return points_; }

 private:
  [[nodiscard]] Points fit_queries(const Call& call, const RowSet* queries) const;
  const RangeSearcher& range_searcher(const Call& call) const;

  Points points_;
  mutable std::mutex making_searcher_;
  mutable std::unique_ptr<RangeSearcher> range_searcher_;
};

}  // namespace trivet::kernels
