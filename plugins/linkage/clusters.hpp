// The clusters so far, and the merges that made them.
//
// Equal rows are a cluster from the start. A cluster is numbered by one of its sites (see Sites): when two
// merge, the larger keeps its number.
#pragma once

#include <cstdint>
#include <span>
#include <tuple>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/hierarchy/sites.hpp"
#include "plugins/linkage/links/precise.hpp"

namespace trivet::linkage {

using Cluster = std::int32_t;

struct ClusterPair {
  Cluster kept;
  Cluster absorbed;
};

// An edge between the least rows of two clusters. Its weight is their distance, and `rest` what that lost
// in rounding. Their order is the one in which the definition makes the merges.
struct Merge : hierarchy::Edge {
  double rest;

  bool operator<(const Merge& other) const {
    return std::tie(weight, rest, low, high) < std::tie(other.weight, other.rest, other.low, other.high);
  }
};

class Clusters {
 public:
  Clusters(const Device& device, const hierarchy::Sites& sites);

  [[nodiscard]] Index rows() const { return std::ssize(merges_); }
  [[nodiscard]] Index sites() const { return std::ssize(sizes_); }
  // 0 once it is absorbed.
  [[nodiscard]] std::int32_t size(Cluster cluster) const { return sizes_[cluster]; }
  [[nodiscard]] std::int32_t least_row(Cluster cluster) const { return least_rows_[cluster]; }
  // The cluster that now holds this one. Workers may ask at once.
  Cluster holder(Cluster cluster) { return sets_.root(cluster); }

  [[nodiscard]] ClusterPair pair_of(Cluster a, Cluster b) const {
    const bool keeps_a = size(a) != size(b) ? size(a) > size(b) : least_row(a) < least_row(b);
    return keeps_a ? ClusterPair{a, b} : ClusterPair{b, a};
  }
  // Workers may join different clusters at once.
  void join(ClusterPair pair, Precise distance);
  // In order. It uses them up.
  RawVector<Merge> take_merges(const Device& device);

 private:
  kernels::DisjointSets sets_;
  RawVector<std::int32_t> sizes_;
  RawVector<std::int32_t> least_rows_;
  RawVector<Merge> merges_;  // by their higher row, which no two share
};

}  // namespace trivet::linkage
