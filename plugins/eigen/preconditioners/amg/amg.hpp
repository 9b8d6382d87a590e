// Algebraic multigrid by smoothed aggregation (Vanek, Mandel and Brezina 1996). M is one V-cycle in float32.
//
// The coarse levels must be able to represent the near-null vectors: those of little energy, such as a
// solid's rigid motions. A matrix does not come with them, so the set-up learns them from a first, rough
// hierarchy.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/eigen/preconditioners/amg/cycle_kernels.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen::amg {

// The levels are built on the call's parallel loop, and cycles run on `kernels`. The diagonal of `matrix`
// is positive. A cycle takes up to `most_lanes` vectors at once. `rows` keeps the nodes of `find_nodes`
// whole. It throws LevelsTooLarge if the levels would exceed the call's memory.
std::unique_ptr<Preconditioner> on_kernels(const Call& call, const Csr& matrix, const RowDistribution& rows,
                                           std::unique_ptr<CycleKernels> kernels,
                                           int most_lanes = kLaneCounts.back());

std::unique_ptr<Preconditioner> on_host(const Call& call, const Csr& matrix, const RowDistribution& rows);

}  // namespace trivet::eigen::amg
