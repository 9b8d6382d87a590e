// Lets a preconditioner that works in host memory, on rows divided in its own way, serve any solver.
#pragma once

#include "plugins/eigen/kernels/distributed_kernels.hpp"

namespace trivet::eigen {

// `rows` is the division of `on_host`. Where it is not the solver's, whole blocks travel there and back.
std::unique_ptr<Preconditioner> hosted(const Device& device, DistributedKernels& kernels,
                                       const RowDistribution& rows, std::unique_ptr<Preconditioner> on_host);

}  // namespace trivet::eigen
