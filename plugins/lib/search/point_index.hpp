// The part of a SearchIndex over dense rows that is the same on every device.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// A device searches by the norm of a difference. This turns that into the metric: it fits the queries to the
// points' zero axis, answers the queries that are rows of zeros, and gives distances for reduced ones.
class PointIndex : public SearchIndex {
 public:
  // Throws BadInput beyond kMostIndexedRows.
  explicit PointIndex(Points points);

  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> distances) const final;

  // The same in reduced distances, for queries that are as wide as the points. It may skip those of them
  // that are Points::is_zero().
  virtual void search_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                           std::span<double> reduced) const = 0;

 protected:
  [[nodiscard]] const Points& points() const { return points_; }

 private:
  Points points_;
};

}  // namespace trivet::kernels
