// Bounds on a row's mean distance to each cluster, from the clusters' centroids. Its silhouette needs sums
// only to its own cluster and to those that the bounds leave as possibly the nearest other one.
//
// Let a row lie g from a cluster's centroid, and the cluster's rows a mean squared distance v. The row's mean
// squared distance to them is then g^2 + v. Half of that is its mean cosine distance. Its mean Euclidean
// distance is at most the root of that, and at least g, since distances are convex.
#pragma once

#include "plugins/lib/distance/sums/distance_sums.hpp"

namespace trivet::kernels {

class NearestClusterBounds {
 public:
  // Whether there are bounds for this input, and they are cheap beside all pairs.
  static bool suit(const PairDistances& pairs, const Groups& groups);
  NearestClusterBounds(const Device& device, const PairDistances& pairs, const Groups& groups);

  // By cluster, those of the rows that need their distances to it.
  [[nodiscard]] std::vector<std::vector<std::int32_t>> rows_by_cluster(const Device& device,
                                                                       Range rows) const;
  [[nodiscard]] Range groups_of(Index cluster) const { return clusters_[cluster].groups; }

 private:
  struct Cluster {
    Range groups;
    std::vector<double> centroid;
    double variance = 0;
    double slack = 0;  // above how far rounding has moved the centroid
  };

  void measure(Cluster& cluster, const Groups& groups) const;
  void mark_needed(std::int32_t own, std::span<const double> reduced, char* needs) const;

  PairDistances pairs_;
  std::vector<Cluster> clusters_;
  std::vector<std::int32_t> cluster_of_;  // by item
};

}  // namespace trivet::kernels
