// The pair neighbors.cuda: the driver, on the GPU's search.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/neighbors/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cuda_search;

TRIVET_ALGORITHM(
        .declare = trivet::neighbors::declare,
        .estimate = [](const Call& call) { return trivet::neighbors::estimate(call, cuda_search()); },
        .run = [](const Call& call) { trivet::neighbors::run(call, cuda_search()); },
        .prepare = [](const Call& call) { return trivet::neighbors::prepare(call, cuda_search()); })
