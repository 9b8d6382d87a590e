// The pair radius-neighbors.cuda: the driver, on the GPU's search.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/radius_neighbors/driver.hpp"

namespace trivet::radius_neighbors {
namespace {

// The GPU's search within a radius has run only on the emulator, so `auto` must not choose it.
Estimate estimate_when_named(const Call& call) {
  Estimate cost = estimate(call, kernels::cuda_search());
  cost.seconds = kInfinity;
  return cost;
}

constexpr Algorithm kOnGpu = algorithm<kernels::cuda_search>();

}  // namespace
}  // namespace trivet::radius_neighbors

TRIVET_ALGORITHM(.declare = trivet::radius_neighbors::declare,
                 .estimate = trivet::radius_neighbors::estimate_when_named,
                 .run = trivet::radius_neighbors::kOnGpu.run,
                 .prepare = trivet::radius_neighbors::kOnGpu.prepare)
