#include "plugins/kernels/search/cuda/engine.hpp"
#include "plugins/single_linkage/driver.hpp"

namespace trivet::single_linkage {

// Kept from `auto` until a GPU has shown that a few far-apart clusters in many columns take no longer than
// noise.
Estimate estimate_on_gpu(const Call& call) {
  Estimate result = estimate(call, kernels::cuda_search());
  result.seconds = kInfinity;
  return result;
}

void run_on_gpu(const Call& call) { run(call, kernels::cuda_search()); }

}  // namespace trivet::single_linkage

TRIVET_ALGORITHM(.declare = trivet::single_linkage::declare,
                 .estimate = trivet::single_linkage::estimate_on_gpu,
                 .run = trivet::single_linkage::run_on_gpu)
