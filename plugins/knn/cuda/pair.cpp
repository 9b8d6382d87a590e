// The pair knn.cuda: the driver, on the GPU's search.
#include "plugins/knn/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cuda_search;

TRIVET_ALGORITHM(
        .declare = trivet::knn::declare,
        .estimate = [](const Call& call) { return trivet::knn::estimate(call, cuda_search()); },
        .run = [](const Call& call) { trivet::knn::run(call, cuda_search()); },
        .prepare = [](const Call& call) { return trivet::knn::prepare(call, cuda_search()); })
