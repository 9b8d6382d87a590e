// Tests whether two clusters together stay within max_diameter, without measuring all their pairs.
//
// Two far-apart sites of each cluster refuse most merges. A merge that passes those is tested against every
// site of a small cluster, or the sites of a large one that the triangle inequality does not clear
// (ball.hpp).
#pragma once

#include <unordered_map>

#include "plugins/single_linkage/ball.hpp"
#include "plugins/single_linkage/members.hpp"

namespace trivet::single_linkage {

class Diameters {
 public:
  // Two sites of a cluster that lie far apart. Whatever is too far from the cluster is usually so from them.
  struct FarPair {
    double reduced;
    std::int32_t first;
    std::int32_t second;
  };

  // The items of `pairs` are the sites.
  Diameters(const Call& call, kernels::PairDistances pairs, const Members& members, double max_diameter);

  [[nodiscard]] const kernels::PairDistances& pairs() const { return pairs_; }
  [[nodiscard]] double max_diameter() const { return max_diameter_; }
  [[nodiscard]] const FarPair& far_pair(std::int32_t root) const { return far_pairs_[root]; }

  // A quick test that finds most pairs of clusters that are too wide together, and no others.
  [[nodiscard]] bool plainly_too_wide(std::int32_t a, std::int32_t b) const {
    return farthest_across(a, b).reduced > max_diameter_;
  }
  // The full test. If it passes, the clusters count as joined, and the caller must join their members.
  bool try_join(std::int32_t larger, std::int32_t smaller);

 private:
  struct Newcomer {
    double radius;
    std::int32_t site;
  };

  [[nodiscard]] FarPair farthest_across(std::int32_t a, std::int32_t b) const;
  bool all_pairs_fit(std::int32_t larger, std::int32_t smaller);
  bool try_join_ball(std::int32_t larger, std::int32_t smaller);

  Call call_;
  kernels::PairDistances pairs_;
  const Members& members_;
  double max_diameter_;
  std::vector<FarPair> far_pairs_;                // of each root
  std::unordered_map<std::int32_t, Ball> balls_;  // of large clusters
  std::vector<Newcomer> newcomers_;
};

}  // namespace trivet::single_linkage
