// Finds all merges: from the clusters' short lists for as long as there are many, and from the whole matrix
// of the last ones.
#pragma once

#include "plugins/linkage/clusters.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

// How memory is spent. None of it changes the tree.
struct Plan {
  Index listed;           // how many candidates a search finds
  Index entries;          // how many all lists may hold
  Index matrix_clusters;  // so many or fewer take the matrix
};

// For so many distinct rows of so many columns, 0 for given distances. The matrix takes at most `spare_bytes`
// beyond least_bytes().
Plan plan_for(Criterion criterion, Index sites, Index columns, Index spare_bytes);
// What agglomerate() needs beside Sites, which it frees before it needs most.
Index least_bytes(const Call& call, Criterion criterion, Index rows, Index columns);

// The merges in order, up to the distance `limit` or a little beyond. Every rank calls it, and gets them all.
RawVector<Merge> agglomerate(const Call& call, const Kernels& kernels, const kernels::PairDistances& pairs,
                             Criterion criterion, double limit, Index spare_bytes);

}  // namespace trivet::linkage
