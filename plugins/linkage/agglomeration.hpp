// Finds all merges: from the clusters' short lists for as long as there are many, and from the whole matrix
// of the last ones.
#pragma once

#include "plugins/linkage/clusters.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

// The merges in order, up to the distance `limit` or a little beyond. Every rank calls it, and gets them all.
// It takes at most `spare_bytes` beyond Plan::bytes().
RawVector<Merge> agglomerate(const Call& call, const Kernels& kernels, const kernels::PairDistances& pairs,
                             Criterion criterion, double limit, Index spare_bytes);

}  // namespace trivet::linkage
