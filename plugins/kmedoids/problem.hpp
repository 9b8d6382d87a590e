// The input of k-medoids, checked. Equal rows are merged into one site, which has the sum of their weights,
// so the methods measure each distinct row once. Exact costs are still added row by row, as the definition
// has them.
#pragma once

#include <vector>

#include "plugins/kmedoids/kernels.hpp"
#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/distance/pairs.hpp"

namespace trivet::kmedoids {

using kernels::ExactSum;

class Problem {
 public:
  // Throws BadInput for points, distances or weights that cannot be used.
  explicit Problem(const Call& call);

  [[nodiscard]] const kernels::PairDistances& rows() const { return rows_; }
  // In the order of their lowest rows.
  [[nodiscard]] const kernels::PairDistances& sites() const { return sites_; }
  [[nodiscard]] Site size() const { return static_cast<Site>(sites_.size()); }
  [[nodiscard]] Site site_of(Index row) const { return site_of_[row]; }
  [[nodiscard]] Index lowest_row(Site site) const { return sites_.row(site); }
  [[nodiscard]] Index highest_row(Site site) const;

  // By site: the sum of its rows' weights.
  [[nodiscard]] std::span<const double> weights() const { return site_weights_; }
  [[nodiscard]] double heaviest() const { return heaviest_; }
  // At least every reduced distance, given those from any one site to all.
  [[nodiscard]] double diameter_bound(std::span<const double> reduced) const;

  [[nodiscard]] double distance(double reduced) const {
    return kernels::distance_from_reduced(metric_, reduced);
  }
  // Changes `sum` by what a site's rows cost at the reduced distance `plus`, less what they cost at `minus`.
  // A row costs the rounded product of its weight and its distance.
  void add_difference(ExactSum& sum, Site site, double plus, double minus) const {
    const double more = distance(plus);
    const double less = distance(minus);
    for (Index row = lowest_row(site); row >= 0; row = duplicates_.next[row]) {
      const double weight = row_weights_.empty() ? 1 : row_weights_[row];
      sum += weight * more;
      sum -= weight * less;
    }
  }

 private:
  void merge_given_distances(const Device& device);
  void weigh_sites();

  kernels::DistanceSurvey given_;
  kernels::PairDistances rows_;
  kernels::PairDistances sites_;
  kernels::Metric metric_;
  kernels::Duplicates duplicates_;
  std::vector<Site> site_of_;
  std::vector<double> row_weights_;  // empty: all are 1
  std::vector<double> site_weights_;
  double heaviest_ = 0;
};

}  // namespace trivet::kmedoids
