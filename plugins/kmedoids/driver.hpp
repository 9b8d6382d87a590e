// The step `kmedoids`: chooses k rows, the medoids, for which the loss
//
//   the sum over all rows j of weight_j d(j, the medoid nearest to j)
//
// is locally least, by PAM (Kaufman and Rousseeuw 1990) or FasterPAM (Schubert and Rousseeuw 2021). The
// driver serves every backend, each of which supplies the kernels of kernels.hpp.
#pragma once

#include "plugins/kmedoids/problem.hpp"
#include "plugins/lib/distance/sums/distance_sums.hpp"
#include "trivet/plugin.hpp"

namespace trivet::kmedoids {

using KernelsMaker = std::unique_ptr<Kernels> (*)(const Call& call, const Problem& problem);

// What a backend takes, in seconds.
struct Costs {
  double grid_pair;  // for a pair of sites, and for each of their columns
  double grid_column;
  double exact_pair;
  double exact_column;
  double given_pair;   // for a given distance
  double stored_pair;  // for a pass over the stored matrix
  double step;         // for any addition or exchange of a medoid
};

Declaration declare();
// Leaves device_bytes at 0.
Estimate estimate(const Call& call, const Costs& costs);
// What the call may use beyond the arrays that every run needs: for Kernels::memory_bytes(), in host memory.
Index spare_bytes(const Call& call);
void run(const Call& call, KernelsMaker make_kernels, kernels::DistanceSumsMaker make_distance_sums);

}  // namespace trivet::kmedoids
