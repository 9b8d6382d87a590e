// The sites of each cluster, as a ring, and the cluster of each site. Unlike a union-find it can list a
// cluster, and workers can read a root without writing. A cluster is named by one of its sites, its root.
#pragma once

#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::single_linkage {

class Members {
 public:
  explicit Members(Index sites) : roots_(sites), counts_(sites, 1) {
    std::iota(roots_.begin(), roots_.end(), 0);
    next_ = roots_;
  }

  // Of each site.
  [[nodiscard]] const std::vector<std::int32_t>& roots() const { return roots_; }
  [[nodiscard]] std::int32_t count(std::int32_t root) const { return counts_[root]; }

  // Calls test(site) for a cluster's sites, until it answers false.
  template <class Test>
  bool all_of(std::int32_t root, const Test& test) const {
    std::int32_t site = root;
    do {
      if (!test(site)) return false;
      site = next_[site];
    } while (site != root);
    return true;
  }
  template <class Visit>
  void for_each(std::int32_t root, const Visit& visit) const {
    all_of(root, [&](std::int32_t site) {
      visit(site);
      return true;
    });
  }
  [[nodiscard]] std::vector<std::int32_t> list(std::int32_t root) const {
    std::vector<std::int32_t> sites;
    sites.reserve(count(root));
    for_each(root, [&](std::int32_t site) { sites.push_back(site); });
    return sites;
  }

  // A site that always joins the larger cluster changes its root at most log2(sites) times.
  void join(std::int32_t larger, std::int32_t smaller) {
    for_each(smaller, [&](std::int32_t site) { roots_[site] = larger; });
    std::swap(next_[larger], next_[smaller]);
    counts_[larger] += counts_[smaller];
  }

 private:
  std::vector<std::int32_t> roots_;
  std::vector<std::int32_t> counts_;  // of each root
  std::vector<std::int32_t> next_;    // each cluster is a ring
};

}  // namespace trivet::single_linkage
