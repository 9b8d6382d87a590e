// The links between all pairs of the last clusters. One pass over the pairs of their members fills it, and a
// merge adds two of its rows, as in Lance and Williams' method (1967), but with no rounding.
#pragma once

#include <array>
#include <vector>

#include "plugins/linkage/links/kernels.hpp"
#include "plugins/linkage/neighbors.hpp"

namespace trivet::linkage {

class LinkMatrix final : public Neighbors {
 public:
  // Group g is the cluster active[g], and has no more members than one before it. Every rank calls it.
  LinkMatrix(const Call& call, const Kernels& kernels, Clusters& clusters, const Groups& groups,
             std::vector<Cluster> active, double limit);

  static Index bytes(Criterion criterion, Index clusters) {
    return LinkTriangle::row_start(clusters) * LinkTriangle::width_for(criterion) * Index{sizeof(double)};
  }

  Cluster nearest(Cluster cluster, Index idle_size) override;
  void merge(std::span<const ClusterPair> pairs) override;

 private:
  static Index place(Index a, Index b) { return LinkTriangle::row_start(std::max(a, b)) + std::min(a, b); }
  [[nodiscard]] Precise precise(Index a, Index b) const {
    return precise_distance(criterion_, links_.get(place(a, b)), summaries_[a], summaries_[b]);
  }
  [[nodiscard]] Bounds bounds(Index a, Index b) const {
    return bounds_of(criterion_, links_.get(place(a, b)), summaries_[a], summaries_[b]);
  }
  template <class Visit>
  void for_each_link(Index group, Index partner, const Visit& visit) const;
  void take_summary(Index group);
  void add_absorbed(Index group);

  void scan_first(Range groups);
  NearestChoice scan(Index group);

  class Scan;
  // What a group's last scan found. No cluster lies below the floor but those that hold the listed ones.
  struct Scanned {
    static constexpr int kListed = 8;

    std::array<Cluster, kListed> listed{};
    double floor = 0;
  };

  static constexpr std::int32_t kNone = -1;

  Device device_;
  Clusters& clusters_;
  Criterion criterion_;
  double limit_;
  std::vector<Cluster> cluster_of_;
  RawVector<std::int32_t> group_of_;
  std::vector<std::int32_t> left_;      // the groups that have not been absorbed, ascending
  std::vector<std::int32_t> absorbed_;  // by group: the one whose links it has yet to take in, or kNone
  RawVector<Summary> summaries_;
  std::vector<double> sizes_;    // of the summaries, side by side for a scan
  std::vector<double> spreads_;  // under Ward, W / size
  std::vector<Scanned> scans_;
  RawVector<double> cells_;
  LinkTriangle links_;
};

}  // namespace trivet::linkage
