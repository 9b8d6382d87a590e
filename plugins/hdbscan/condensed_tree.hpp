// HDBSCAN's condensed tree, in which all edges of one weight are removed at once.
//
// Going down the dendrogram, each height breaks a cluster into parts, of which those with at least
// `min_cluster_size` rows are large. The rows of the other parts depart. If one part is large, the cluster
// lives on in it. Otherwise it dies, and each large part is born as a child. The parts are the components of
// a graph, so they do not depend on the order in which the dendrogram lists merges of one height.
#pragma once

#include <algorithm>
#include <vector>

#include "plugins/hdbscan/linkage.hpp"
#include "trivet/call.hpp"
#include "trivet/declaration.hpp"

namespace trivet::hdbscan {

inline constexpr std::int32_t kRoot = 0;

// It holds together at distances from `death` up to, and without, `birth`.
struct Cluster {
  double birth;
  double death;
  double last_death;  // the least among itself and its descendants
  std::int32_t parent;
  std::int32_t size;        // at birth
  std::int32_t last_size;   // just before its death
  std::int32_t lowest_row;  // of all that it is born with
  bool splits;              // whether it has children
};

// Where a row, or a query, leaves the tree.
struct Departure {
  double distance;
  std::int32_t cluster;
};

// part / whole, but at most 1, which 0 / 0 is too.
inline double capped_ratio(double part, double whole) { return part >= whole ? 1 : part / whole; }

class CondensedTree {
 public:
  // 2 <= min_cluster_size <= linkage.leaves(). The time is linear.
  CondensedTree(const Call& call, const Linkage& linkage, Index min_cluster_size);

  // Clusters are numbered from kRoot, each after its parent.
  [[nodiscard]] std::int32_t clusters() const { return static_cast<std::int32_t>(clusters_.size()); }
  const Cluster& operator[](Index cluster) const { return clusters_[cluster]; }
  [[nodiscard]] std::span<const Departure> rows() const { return departures_; }

  // The density 1 / distance, kept finite: it is at most the greatest finite one of the dendrogram's heights.
  [[nodiscard]] double lambda(double distance) const { return 1 / std::max(distance, least_distance_); }
  // GLOSH: 1 - lambda / the greatest lambda that any row of the cluster reaches.
  [[nodiscard]] double outlier_score(Departure at) const {
    const double peak = lambda(clusters_[at.cluster].last_death);
    return peak > 0 ? (peak - lambda(at.distance)) / peak : 0;
  }

 private:
  std::vector<Cluster> clusters_;
  RawVector<Departure> departures_;
  double least_distance_;
};

}  // namespace trivet::hdbscan
