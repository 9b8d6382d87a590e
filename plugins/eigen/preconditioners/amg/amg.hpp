// Smoothed aggregation (Vanek, Mandel and Brezina 1996) that learns its near-null vectors.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/eigen/preconditioners/amg/cycle_kernels.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen::amg {

// The levels are built on the call's parallel loop, and cycles run on `kernels`. The diagonal of `matrix`
// is positive. A cycle takes up to `most_lanes` vectors at once. `rows` keeps the nodes of `find_nodes`
// whole.
std::unique_ptr<Preconditioner> on_kernels(const Call& call, const Csr& matrix, const RowDistribution& rows,
                                           std::unique_ptr<CycleKernels> kernels,
                                           int most_lanes = kLaneCounts.back());

std::unique_ptr<Preconditioner> on_host(const Call& call, const Csr& matrix, const RowDistribution& rows);

}  // namespace trivet::eigen::amg
