// The part of a SearchIndex over dense rows that is the same on every device.
#pragma once

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

class Collector;
struct RowCopies;

// A RowSearch whose queries are as wide as the points.
struct PointSearch {
  const Points* queries = nullptr;
  Range range;
  Index k = 1;
  Stage stage;
};

// Takes a packet of queries through the points, and offers their pairs to a collector.
using Walk = std::function<void(Collector&)>;
// Gets the rows of a packet of queries, and the walk for them. Workers call it at once.
using PacketTask = std::function<void(std::span<const std::int32_t>, const RowCopies&, const Walk&)>;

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
  void count_within(const Call& call, const RadiusSearch& search, Index cap,
                    std::span<Index> counts) const final;

  // nearest_rows() in reduced distances. It may skip the queries that are Points::is_zero().
  virtual void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                           std::span<double> reduced) const = 0;
  // Cuts the queries, which are given, into packets for the task. `k` is a guess at how many pairs a query
  // will collect. Unless a device has a better way, it asks for the nearest rows with an ever larger k.
  virtual void for_each_packet(const Call& call, const PointSearch& search, const PacketTask& task) const;

 protected:
  [[nodiscard]] const Points& points() const { return points_; }

 private:
  [[nodiscard]] Points fit_queries(const Call& call, const RowSet* queries) const;

  Points points_;
};

}  // namespace trivet::kernels
