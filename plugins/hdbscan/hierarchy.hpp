// The dendrogram of the rows under mutual reachability: all of HDBSCAN that `min_cluster_size` and the choice
// of clusters leave as it is.
//
//   core(a)            = the distance from a to its min_samples-th nearest row, itself the first
//   reachability(a, b) = max(core(a), core(b), distance(a, b))
#pragma once

#include <optional>

#include "plugins/hdbscan/linkage.hpp"
#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

struct Hierarchy {
  Linkage linkage;
  RawVector<double> core_distances;             // empty if a saved tree came without them
  std::optional<kernels::PairDistances> pairs;  // none if it came without its rows
};

// From the call's `tree`, checked, or else from its `points` or `distances`. Every rank gets all of it.
Hierarchy find_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples);

}  // namespace trivet::hdbscan
