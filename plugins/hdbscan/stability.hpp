// The stability of each cluster of a condensed tree, as an exact sum of one float64 term for each of its
// rows:
//
//   stability = the sum of (lambda at which the row leaves the cluster - lambda at the cluster's birth)
//
// A row that goes on into a child leaves at the cluster's death.
#pragma once

#include "plugins/hdbscan/condensed_tree.hpp"
#include "plugins/lib/base/exact_sum.hpp"

namespace trivet::hdbscan {

class Stabilities {
 public:
  Stabilities(const Device& device, const CondensedTree& tree);

  // The exact sum, rounded once. It is infinite if that overflows.
  double operator[](Index cluster) const { return rounded_[cluster]; }
  // An exact sum is too large to keep for every cluster, so this adds the terms again.
  void add_exactly(Index cluster, kernels::ExactSum& sum) const;

 private:
  const CondensedTree& tree_;
  std::vector<std::int32_t> starts_;  // of each cluster's distances, and then their end
  RawVector<double> distances_;       // at which the rows depart, cluster by cluster
  std::vector<double> rounded_;
};

}  // namespace trivet::hdbscan
