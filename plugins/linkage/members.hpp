// Distances between clusters from the pairs of their members, which are sites.
//
// A cluster's members only grow at the end. So a link that is out of date covers the first members of both
// clusters, and only the pairs that came later are measured.
#pragma once

#include <vector>

#include "plugins/linkage/clusters.hpp"
#include "plugins/linkage/tiles/link_tile.hpp"

namespace trivet::linkage {

// In up to so many, a tile of a cluster's members is small beside the cluster.
inline constexpr Index kFewColumns = 4;

// Whether the greatest distance between large clusters is found from a few of their tiles, so that no pass
// over all pairs is needed.
constexpr bool bounds_by_balls(Criterion criterion, Index columns) {
  return criterion == Criterion::kComplete && columns > 0 && columns <= kFewColumns;
}

// A measure for ClusterLists. Workers may use it at once, but not on a cluster that one of them joins.
class Members {
 public:
  struct Known {
    Link link{};
    std::int32_t own = 0;  // how many members of each cluster it covers
    std::int32_t other = 0;

    [[nodiscard]] Known mirrored() const { return {link, other, own}; }
    [[nodiscard]] Index pairs() const { return Index{own} * other; }
  };

  // The clusters are still the sites, which are the items of `sites`.
  Members(const Call& call, const Clusters& clusters, kernels::PairDistances sites, Criterion criterion);

  [[nodiscard]] const Items& items() const { return items_; }
  [[nodiscard]] std::span<const std::int32_t> of(Cluster cluster) const {
    return merged_[cluster] != nullptr ? std::span(merged_[cluster]->members)
                                       : std::span(&sites_[cluster], 1);
  }
  [[nodiscard]] Index pairs_between(Cluster a, Cluster b) const {
    return std::ssize(of(a)) * std::ssize(of(b));
  }
  // From the link that a search found between their groups.
  [[nodiscard]] Known known(Cluster a, Cluster b, const Link& found) const;
  // Brings what is known up to date, as the next two need it.
  [[nodiscard]] Bounds measure(Cluster a, Cluster b, Known& known, Effort effort) const;
  [[nodiscard]] Precise precise(Cluster a, Cluster b, const Known& known) const {
    return precise_distance(items_.criterion, known.link, summary(a), summary(b));
  }
  // Comes before Clusters::join().
  void join(ClusterPair pair, const Known& known);
  // Under bounds_by_balls() a group has only a sample of a large cluster, whose links are lower bounds.
  [[nodiscard]] Groups groups(std::span<const Cluster> clusters) const;

 private:
  static constexpr Index kSampledMembers = 32;

  struct Merged {
    std::vector<std::int32_t> members;
    std::vector<LinkTile> tiles;       // of each full 64 of them
    std::vector<std::int32_t> pivots;  // for bounds_by_balls(): one member of each tile,
    std::vector<double> radii;         // and how far the others lie from it
    Link within{};
  };
  // Some of a cluster's members.
  struct Part {
    Cluster cluster;
    Range places;
  };

  [[nodiscard]] Summary summary(Cluster cluster) const {
    return {.size = static_cast<double>(clusters_.size(cluster)),
            .within = merged_[cluster] != nullptr ? merged_[cluster]->within : Link{}};
  }
  [[nodiscard]] bool is_enough(const Link& link, Effort effort) const {
    return !sums_pairs(items_.criterion) && link.sum >= effort.enough;
  }
  void add_pairs(Link& link, Part a, Part b, Effort effort) const;
  [[nodiscard]] Link link_with_tiles(std::span<const LinkTile> tiles, std::span<const std::int32_t> others,
                                     double enough) const;
  [[nodiscard]] bool is_sampled(Cluster cluster) const {
    return uses_balls_ && std::ssize(of(cluster)) > kSampledMembers;
  }
  void add_tile(Merged& cluster) const;
  void add_farthest_tiles(Link& link, const Merged& a, const Merged& b) const;
  void add_gathered(Link& link, std::span<const std::int32_t> a, std::span<const std::int32_t> b) const;

  Call call_;
  bool uses_balls_;
  const Clusters& clusters_;
  std::vector<std::int32_t> sites_;              // each site's own number
  std::vector<std::unique_ptr<Merged>> merged_;  // null for a single site
  std::vector<double> weights_;
  Items items_;
};

}  // namespace trivet::linkage
