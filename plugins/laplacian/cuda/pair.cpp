// The pair laplacian.cuda: the driver, on the GPU's search.
#include "plugins/laplacian/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cuda_search;

TRIVET_ALGORITHM(
        .declare = trivet::laplacian::declare,
        .estimate = [](const Call& call) { return trivet::laplacian::estimate(call, cuda_search()); },
        .run = [](const Call& call) { trivet::laplacian::run(call, cuda_search()); })
