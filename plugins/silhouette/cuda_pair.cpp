#include "plugins/kernels/tiles/cuda/distance_sums.hpp"
#include "plugins/silhouette/driver.hpp"

namespace trivet::silhouette {
namespace {

Estimate gpu_estimate(const Call& call) {
  // No time is known for a GPU, which keeps `auto` from choosing this pair.
  Estimate result = estimate(call, kInfinity, 0);
  const kernels::PairShape shape(call);
  result.device_bytes = result.bytes + 8 * shape.rows;
  return result;
}

void run_on_gpu(const Call& call) { run(call, kernels::cuda::distance_sums); }

}  // namespace
}  // namespace trivet::silhouette

TRIVET_ALGORITHM(.declare = trivet::silhouette::declare, .estimate = trivet::silhouette::gpu_estimate,
                 .run = trivet::silhouette::run_on_gpu)
