// The pair single-linkage.cuda: the driver, on the GPU's search.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/single_linkage/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cuda_search;

TRIVET_ALGORITHM(
        .declare = trivet::single_linkage::declare,
        .estimate = [](const Call& call) { return trivet::single_linkage::estimate(call, cuda_search()); },
        .run = [](const Call& call) { trivet::single_linkage::run(call, cuda_search()); })
