// What the merging asks of whatever holds the distances between clusters.
#pragma once

#include <algorithm>
#include <compare>
#include <span>
#include <vector>

#include "plugins/linkage/clusters.hpp"

namespace trivet::linkage {

// In place of a nearest cluster.
inline constexpr Cluster kUnlisted = -1;  // it may be one that the cluster does not list
inline constexpr Cluster kBeyond = -2;    // all others lie beyond the limit, and so always will

// As `idle_size`: no other worker is at work, so this one may start a parallel loop.
inline constexpr Index kAlone = 0;

class Neighbors {
 public:
  virtual ~Neighbors() = default;

  // The nearest other cluster; on a tie, the one with the least row. Workers may ask for different clusters
  // at once, but meanwhile for none of `idle_size` rows or more.
  virtual Cluster nearest(Cluster cluster, Index idle_size) = 0;
  // Measures a cluster against all these, which ascend, so that its nearest is never kUnlisted.
  virtual void list_all(Cluster /*cluster*/, std::span<const Cluster> /*others*/) {}
  // Merges pairs of clusters that are each other's nearest.
  virtual void merge(std::span<const ClusterPair> pairs) = 0;
};

// Finds the nearest of some clusters from bounds on their distances, and precisely where those overlap.
class NearestChoice {
 public:
  // Of the least distance so far.
  [[nodiscard]] const Bounds& bounds() const { return least_; }

  // `key` is the caller's number for the cluster.
  void offer(Index key, Bounds bounds) {
    if (bounds.lower > least_.upper) return;
    if (bounds.upper < least_.lower || first_ < 0) {
      first_ = key;
      ties_.clear();
    } else {
      ties_.push_back(key);
    }
    least_ = {std::min(least_.lower, bounds.lower), std::min(least_.upper, bounds.upper)};
  }

  // Drops each that loses to the one before or after it. compare(key, key) may leave any two unordered.
  template <class Compare>
  void drop_losers(const Compare& compare) {
    std::size_t kept = 0;
    for (const Index key : ties_) {
      Index& last = kept > 0 ? ties_[kept - 1] : first_;
      const std::partial_ordering order = compare(key, last);
      if (std::is_lt(order)) last = key;
      if (order == std::partial_ordering::unordered) ties_[kept++] = key;
    }
    ties_.resize(kept);
  }

  // The key of the nearest. rank(key) gives a cluster's precise distance and its least row.
  template <class Rank>
  [[nodiscard]] Index nearest(const Rank& rank) const {
    if (ties_.empty()) return first_;
    Index best = first_;
    auto least = rank(best);
    for (const Index key : ties_) {
      if (const auto other = rank(key); other < least) {
        best = key;
        least = other;
      }
    }
    return best;
  }

 private:
  Bounds least_{kInfinity, kInfinity};
  Index first_ = -1;
  std::vector<Index> ties_;
};

}  // namespace trivet::linkage
