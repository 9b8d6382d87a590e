// The distances between clusters in linear memory, after Loewenstein, Portugaly, Fromer and Linial (2008).
//
// Each cluster lists a few others, each with a lower bound on its distance, and has a floor below which no
// other lies. Reducibility carries both through merges (see bound_of_union()), so a cluster measures only the
// listed ones that could be its nearest, and needs a search only once that lies above its floor.
#pragma once

#include <vector>

#include "plugins/linkage/links/kernels.hpp"
#include "plugins/linkage/neighbors.hpp"

namespace trivet::linkage {

// Distances up to `limit` may merge. Searches look a little farther, so that floors stay above the limit.
inline double ceiling_above(double limit) {
  constexpr double kShare = 0x1p-12;  // beyond what the roundings of a cluster's floor add up to
  constexpr double kAboveZero = 1e-290;
  return limit * (1 + kShare) + kAboveZero;
}

// Measure is Centroids or Members.
template <class Measure>
class ClusterLists final : public Neighbors {
 public:
  struct Entry {
    Cluster cluster;
    std::int32_t size;  // the bound is for that cluster as it was at this size
    double bound;
    [[no_unique_address]] typename Measure::Known known;
  };

  // How many clusters at a time keep what list_all() has measured.
  static constexpr Index kWholeLists = 3;

  ClusterLists(const Call& call, Clusters& clusters, Measure& measure, double limit);

  // Lists the nearest sites of each site, as Sites found them under this metric.
  void start(const hierarchy::NeighborLists& found, kernels::Metric metric);
  // Lists one run of what a GroupSearch found. Group g is the cluster active[g].
  void refill(std::span<const Cluster> active, std::span<const Candidate> run);
  // How many entries its list has room for.
  [[nodiscard]] Index room(Cluster cluster) const {
    return static_cast<Index>(lists_[cluster].entries.capacity());
  }
  // No other cluster is nearer to it than this.
  [[nodiscard]] double least_bound(Cluster cluster) const;

  Cluster nearest(Cluster cluster, Index idle_size) override;
  void list_all(Cluster cluster, std::span<const Cluster> others) override;
  void merge(std::span<const ClusterPair> pairs) override;

 private:
  struct List {
    std::vector<Entry> entries;  // in order of their clusters
    double floor = 0;
  };

  void update(List& list);
  void share_known(Cluster cluster, Entry& entry) const;
  Precise join(ClusterPair pair, std::vector<Entry>& scratch, bool is_alone);
  void shorten(List& list);

  Call call_;
  Clusters& clusters_;
  Measure& measure_;
  Criterion criterion_;
  double limit_;
  std::vector<List> lists_;
  std::vector<Cluster> listing_all_;
  std::vector<Entry> scratch_;  // of a merge outside any loop
};

}  // namespace trivet::linkage
