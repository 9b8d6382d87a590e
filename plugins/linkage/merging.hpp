// Merges clusters that are each other's nearest, until none are known.
//
// The three linkages are reducible: a union lies no nearer to a third cluster than the nearer of its parts,
// and that holds for the tie rule too. So the definition merges every such pair sooner or later, and the tree
// does not depend on the order in which they are found. They are found in parallel rounds (Sumengen et al.
// 2021), and where a round finds few, along chains of nearest neighbours (Benzecri 1982; Juan 1982).
#pragma once

#include <span>
#include <vector>

#include "plugins/linkage/neighbors.hpp"

namespace trivet::linkage {

class Merging {
 public:
  // It chooses between rounds and chains as for so many workers.
  Merging(const Call& call, const Clusters& clusters, int workers);

  // The clusters that may still merge, ascending.
  [[nodiscard]] const std::vector<Cluster>& active() const { return active_; }
  // The places among those of the clusters whose nearest is unlisted.
  [[nodiscard]] std::vector<std::int32_t> unlisted() const;

  // Ends once each chain leads to a cluster whose nearest is unlisted. Up to `whole_lists` of those are
  // measured against all others instead; returns how many were.
  Index run(Neighbors& neighbors, Index whole_lists = 0);

 private:
  enum class State : std::uint8_t { kFree, kOnChain, kWaiting };
  // It stays the nearest for as long as it keeps its size.
  struct Nearest {
    Cluster cluster;
    std::int32_t size;
  };
  struct Round {
    std::vector<Cluster> unions;
    bool was_fruitful;
  };

  [[nodiscard]] bool is_outdated(Cluster cluster) const;
  void ask(Neighbors& neighbors, Cluster cluster, Index idle_size);
  Index ask_outdated(Neighbors& neighbors);
  void merge(Neighbors& neighbors, std::span<const ClusterPair> pairs);
  Round merge_round(Neighbors& neighbors);
  void follow_chains(Neighbors& neighbors, std::vector<Cluster> starts, Index& whole_lists);
  void drop_inactive();

  Call call_;
  const Clusters& clusters_;
  int workers_;
  Index giant_size_;
  std::vector<Cluster> active_;
  std::vector<Nearest> nearest_;
  std::vector<State> states_;
};

}  // namespace trivet::linkage
