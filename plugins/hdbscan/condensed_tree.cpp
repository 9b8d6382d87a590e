#include "plugins/hdbscan/condensed_tree.hpp"

#include <cmath>

#include "plugins/lib/distance/exact_tiles.hpp"

namespace trivet::hdbscan {
namespace {

// A merge's children lie anywhere among the nodes, so their cache lines are fetched this many merges ahead.
constexpr Index kLookAhead = 32;

struct NodeParts {
  std::uint8_t is_large = 0;
  // Those that are left without the merges of the node's own height; 2 stands for more.
  std::uint8_t large_parts = 0;
};

std::vector<NodeParts> count_large_parts(const Linkage& linkage, Index min_cluster_size) {
  const Index leaves = linkage.leaves();
  std::vector<NodeParts> nodes(leaves + linkage.merges());
  Index level = leaves;  // the first node of the current height
  const auto large_parts_in = [&](Index child) {
    const NodeParts parts = nodes[child];
    return child >= level ? parts.large_parts : parts.is_large;
  };
  for (Index merge = 0; merge < linkage.merges(); ++merge) {
    const Index later = std::min(merge + kLookAhead, linkage.merges() - 1);
    __builtin_prefetch(&nodes[linkage.left(later)]);
    __builtin_prefetch(&nodes[linkage.right(later)]);
    if (merge > 0 && linkage.height(merge) > linkage.height(merge - 1)) level = leaves + merge;
    const int parts = large_parts_in(linkage.left(merge)) + large_parts_in(linkage.right(merge));
    nodes[leaves + merge] = {.is_large = linkage.size(merge) >= min_cluster_size,
                             .large_parts = static_cast<std::uint8_t>(std::min(parts, 2))};
  }
  return nodes;
}

// The least finite height that has a finite reciprocal. Where there is none, any one will do.
double least_invertible_height(const Linkage& linkage) {
  for (Index merge = 0; merge < linkage.merges(); ++merge) {
    const double height = linkage.height(merge);
    if (std::isfinite(height) && std::isfinite(1 / height)) return height;
  }
  return 1;
}

}  // namespace

// Each node hands its children the cluster and the height at which they would depart. A large child of a
// lower height does not depart, but is the cluster's next level, or the first of a new cluster.
CondensedTree::CondensedTree(const Call& call, const Linkage& linkage, Index min_cluster_size)
    : departures_(linkage.leaves() + linkage.merges()), least_distance_(least_invertible_height(linkage)) {
  const Index leaves = linkage.leaves();
  const std::vector<NodeParts> nodes = count_large_parts(linkage, min_cluster_size);
  kernels::touch_pages<Departure>(call, departures_);
  const auto add_cluster = [&](Departure from, Index merge) {
    clusters_.push_back({.birth = from.distance,
                         .parent = from.cluster,
                         .size = linkage.size(merge),
                         .lowest_row = INT32_MAX});
    return clusters() - 1;
  };
  const auto descend = [&](std::int32_t cluster, Index merge) {
    Cluster& reached = clusters_[cluster];
    reached.last_death = reached.death = linkage.height(merge);
    reached.last_size = linkage.size(merge);
    reached.splits = nodes[leaves + merge].large_parts > 1;
    return Departure{reached.death, cluster};
  };

  const Index top = linkage.merges() - 1;
  departures_.back() = descend(add_cluster({kInfinity, kRoot}, top), top);
  for (Index merge = top; merge >= 0; --merge) {
    const Index later = std::max<Index>(merge - kLookAhead, 0);
    __builtin_prefetch(&departures_[linkage.left(later)], 1);
    __builtin_prefetch(&departures_[linkage.right(later)], 1);
    Departure at = departures_[leaves + merge];
    if (linkage.size(merge) >= min_cluster_size && linkage.height(merge) < at.distance)
      at = descend(clusters_[at.cluster].splits ? add_cluster(at, merge) : at.cluster, merge);
    const Index left = linkage.left(merge);
    const Index right = linkage.right(merge);
    departures_[left] = at;
    departures_[right] = at;
    // Any row has a lower number than any merge.
    std::int32_t& lowest = clusters_[at.cluster].lowest_row;
    lowest = static_cast<std::int32_t>(std::min({Index{lowest}, left, right}));
  }
  departures_.resize(leaves);

  for (std::int32_t child = clusters() - 1; child > kRoot; --child) {
    Cluster& parent = clusters_[clusters_[child].parent];
    parent.last_death = std::min(parent.last_death, clusters_[child].last_death);
    parent.lowest_row = std::min(parent.lowest_row, clusters_[child].lowest_row);
  }
}

}  // namespace trivet::hdbscan
