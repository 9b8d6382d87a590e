// The reduced distance (see metric.hpp) of any pair of an input's rows, for steps that take either points
// with a metric or a matrix of distances.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

// Its items are the input's rows, or a selection of them. Copies share their data.
class PairDistances {
 public:
  explicit PairDistances(Points points) : size_(points.rows()), points_(std::move(points)) {}
  // The distances have been surveyed. They are read quicker if that found no negative cell.
  explicit PairDistances(const Distances& distances, bool has_negatives = true)
      : size_(distances.rows()), distances_(distances), has_negatives_(has_negatives) {}
  // The call's input `points` or `distances`, checked. With UnitRows::kOnRead the pairs may be measured only
  // one at a time, or by a search. With `takes_infinity`, given distances may be infinite.
  static PairDistances of(const Call& call, UnitRows unit_rows = UnitRows::kStored,
                          bool takes_infinity = false);

  // The same pairs, with these rows of the input as items.
  [[nodiscard]] PairDistances select(std::vector<std::int32_t> rows) const;

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index row(Index item) const { return rows_ ? (*rows_)[item] : item; }
  [[nodiscard]] const std::optional<Points>& points() const { return points_; }
  [[nodiscard]] const std::optional<Distances>& distances() const { return distances_; }
  [[nodiscard]] bool has_negatives() const { return has_negatives_; }
  // 0 for given distances.
  [[nodiscard]] Index columns() const { return points_ ? points_->columns() : 0; }
  // A given distance is its own reduced distance, as it is under Manhattan.
  [[nodiscard]] Metric metric() const { return points_ ? points_->metric() : Metric(Metric::kManhattan); }

  [[nodiscard]] double reduced_distance(Index a, Index b) const {
    if (points_) return points_->reduced_distance(row(a), row(b));
    if (!distances_ || row(a) == row(b)) return 0;
    return std::max((*distances_)(std::min(row(a), row(b)), std::max(row(a), row(b))), 0.0);
  }
  // The reduced distances from one item to several.
  void reduced_distances(Index from, std::span<const std::int32_t> to, double* out) const;

 private:
  Index size_;
  std::optional<Points> points_;
  std::optional<Distances> distances_;
  bool has_negatives_ = false;
  std::shared_ptr<const std::vector<std::int32_t>> rows_;
};

// The rows and columns of the call's `points` or `distances`, for an estimate. Distances have 0 columns.
struct PairShape {
  explicit PairShape(const Call& call);
  Index rows;
  Index columns;
  Index points_bytes;  // the most that PairDistances::of() allocates
};

}  // namespace trivet::kernels
