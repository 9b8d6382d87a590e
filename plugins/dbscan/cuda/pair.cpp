// The pair dbscan.cuda: the driver, on the GPU's search.
#include "plugins/dbscan/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

namespace trivet::dbscan {
namespace {

// The GPU's search within a radius has run only on the emulator, so `auto` must not choose it.
Estimate estimate_when_named(const Call& call) {
  Estimate cost = estimate(call, kernels::cuda_search());
  cost.seconds = kInfinity;
  return cost;
}

constexpr Algorithm kOnGpu = algorithm<kernels::cuda_search>();

}  // namespace
}  // namespace trivet::dbscan

TRIVET_ALGORITHM(.declare = trivet::dbscan::declare, .estimate = trivet::dbscan::estimate_when_named,
                 .run = trivet::dbscan::kOnGpu.run, .prepare = trivet::dbscan::kOnGpu.prepare)
