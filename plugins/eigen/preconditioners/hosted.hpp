// Lets a preconditioner that works in host memory, on its own distribution of the rows, serve a solver whose
// vectors lie on a GPU or on other ranks.
#pragma once

#include "plugins/eigen/kernels/distributed_kernels.hpp"

namespace trivet::eigen {

// `rows` is the distribution of `on_host`. Where it is not the solver's, whole blocks travel there and back.
std::unique_ptr<Preconditioner> hosted(const Device& device, DistributedKernels& kernels,
                                       const RowDistribution& rows, std::unique_ptr<Preconditioner> on_host);

}  // namespace trivet::eigen
