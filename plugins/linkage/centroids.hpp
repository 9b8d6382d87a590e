// Ward's distance between clusters of points, from their centroids. With the exact sums P and Q of the rows
// of two clusters, it is 2 |b P - a Q|^2 / (a b (a + b)), whatever the points' offset.
#pragma once

#include <atomic>
#include <compare>
#include <memory>
#include <vector>

#include "plugins/linkage/clusters.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

// A measure for ClusterLists. Workers may use it at once, but not on a cluster that one of them joins.
class Centroids {
 public:
  // Nothing is worth keeping of a pair of clusters.
  struct Known {
    [[nodiscard]] Known mirrored() const { return {}; }
    [[nodiscard]] Index pairs() const { return 0; }
  };

  // The clusters are still the sites, which are the items of `sites`.
  Centroids(const Call& call, const Clusters& clusters, kernels::PairDistances sites);

  [[nodiscard]] const Items& items() const { return items_; }
  [[nodiscard]] Index pairs_between(Cluster /*a*/, Cluster /*b*/) const { return 0; }
  [[nodiscard]] Known known(Cluster /*a*/, Cluster /*b*/, const Link& /*found*/) const { return {}; }
  [[nodiscard]] Bounds measure(Cluster a, Cluster b, Known& /*known*/, Effort /*effort*/) const {
    const Link link{kernels::reduced_distance(kernels::Norm::kL2, centroid(a), centroid(b), columns_), 0};
    return bounds_of(Criterion::kWardOfCentroids, link, summary(a), summary(b));
  }
  [[nodiscard]] Precise precise(Cluster a, Cluster b, const Known& known, bool in_parallel) const;
  // Orders the distances from a cluster to two others, where a few columns tell that. Some other cluster lies
  // within `near` of it.
  [[nodiscard]] std::partial_ordering compare(Cluster from, Cluster a, Cluster b, double near) const;
  // Comes before Clusters::join().
  void join(ClusterPair pair, const Known& known);
  [[nodiscard]] Groups groups(std::span<const Cluster> clusters) const;

 private:
  [[nodiscard]] const double* centroid(Cluster cluster) const { return &cells_[cluster * columns_]; }
  [[nodiscard]] Summary summary(Cluster cluster) const {
    return {.size = static_cast<double>(clusters_.size(cluster)), .error = errors_[cluster]};
  }
  // Of the cluster's rows, in one column.
  [[nodiscard]] Link sum(Cluster cluster, Index column) const;
  [[nodiscard]] double offset(Cluster site, Index column) const {
    return points_(sites_.row(site), column) - origin_[column];
  }
  [[nodiscard]] Items place_sites();
  void choose_origin();
  void measure_grid();
  [[nodiscard]] bool has_whole_squares(Cluster a, Cluster b) const;
  [[nodiscard]] double whole_squares(Cluster a, Cluster b) const;
  [[nodiscard]] Index next_unlike(Cluster a, Cluster b, Index column) const;
  [[nodiscard]] Expansion difference(Cluster a, Cluster b, Index column, double scale) const;

  Device device_;
  const Clusters& clusters_;
  kernels::PairDistances sites_;
  const kernels::Points& points_;
  Index columns_;
  std::vector<double> origin_;     // of all sums and centroids
  double grid_steps_ = kInfinity;  // the greatest cell, in steps of a power of two that divides them all
  std::atomic<bool> drops_cells_ = false;  // whether kept_cell() changes any site
  RawVector<double> cells_;
  RawVector<double> errors_;
  std::vector<std::unique_ptr<Link[]>> sums_;  // null for a single site
  Items items_;
};

}  // namespace trivet::linkage
