// Distances between clusters from the pairs of their members, which are sites.
//
// A cluster's members only grow at the end. So a link that is out of date covers the first members of both
// clusters, and only the pairs that came later are measured. Most averages are only ever compared, so those
// of large clusters are first bounded in float32.
#pragma once

#include <algorithm>
#include <compare>
#include <memory>
#include <vector>

#include "plugins/linkage/clusters.hpp"
#include "plugins/linkage/tiles/link_tile.hpp"
#include "plugins/linkage/tiles/rounded_tiles.hpp"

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
  // Something about the pairs between the first members of two clusters.
  template <class Value>
  struct Covered {
    Value value{};
    std::int32_t own = 0;  // how many members of each
    std::int32_t other = 0;

    [[nodiscard]] Covered mirrored() const { return {value, other, own}; }
    [[nodiscard]] Index pairs() const { return Index{own} * other; }
  };
  struct Known {
    Covered<Link> exact;
    Covered<Bounds> rounded;  // on the sum

    [[nodiscard]] Known mirrored() const { return {exact.mirrored(), rounded.mirrored()}; }
    [[nodiscard]] Index pairs() const { return std::max(exact.pairs(), rounded.pairs()); }
  };

  // The clusters are still the sites, which are the items of `sites`. So many workers may share one
  // sum. Every rank calls it.
  Members(const Call& call, const Clusters& clusters, kernels::PairDistances sites, Criterion criterion,
          int workers);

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
  // These two add to what is known.
  [[nodiscard]] Bounds measure(Cluster a, Cluster b, Known& known, Effort effort) const;
  [[nodiscard]] Precise precise(Cluster a, Cluster b, Known& known, bool in_parallel) const;
  // Nothing short of precise() orders two distances whose bounds overlap.
  static std::partial_ordering compare(Cluster /*from*/, Cluster /*a*/, Cluster /*b*/, double /*near*/) {
    return std::partial_ordering::unordered;
  }
  // Comes after precise(), and before Clusters::join().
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
    std::vector<RoundedTile> rounded;  // the same tiles, for averages
    std::vector<std::unique_ptr<float[]>> rounded_cells;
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
  static bool is_enough(const Bounds& /*sum*/, Effort /*effort*/) { return false; }
  void update_exact(Cluster a, Cluster b, Covered<Link>& known, Effort effort) const;
  template <class Value>
  void add_new_pairs(Cluster a, Cluster b, Covered<Value>& known, Effort effort) const;
  template <class Value>
  void add_pairs(Value& value, Part a, Part b, Effort effort) const;
  void add_tiles(Link& link, const Merged& cluster, Range tiles, std::span<const std::int32_t> others,
                 Effort effort) const;
  void add_tiles(Bounds& sum, const Merged& cluster, Range tiles, std::span<const std::int32_t> others,
                 Effort effort) const;
  void add(Link& link, const Link& part) const { add_link(items_.criterion, link, part); }
  static void add(Bounds& sum, const Bounds& part) { sum = {sum.lower + part.lower, sum.upper + part.upper}; }
  static void add(Bounds& sum, const Link& part) {
    add(sum, Bounds{part.sum + part.error, part.sum + part.error});
  }
  [[nodiscard]] bool is_sampled(Cluster cluster) const {
    return uses_balls_ && std::ssize(of(cluster)) > kSampledMembers;
  }
  void append_tile(Merged& cluster) const;
  void add_farthest_tiles(Link& link, const Merged& a, const Merged& b) const;
  [[nodiscard]] Link gathered(std::span<const std::int32_t> a, std::span<const std::int32_t> b) const;

  Call call_;
  int workers_;
  bool uses_balls_;
  bool rounds_;
  const Clusters& clusters_;
  std::vector<std::int32_t> sites_;              // each site's own number
  std::vector<std::unique_ptr<Merged>> merged_;  // null for a single site
  std::vector<double> weights_;
  Items items_;
};

}  // namespace trivet::linkage
