#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"
#include "plugins/silhouette/driver.hpp"

namespace trivet::silhouette {
namespace {

Estimate gpu_estimate(const Call& call) {
  // Fitted on an H200. Given distances and haversine are summed on the host, so the GPU gains nothing.
  const bool on_gpu = call.has("points") && call.text("metric") != "haversine";
  Estimate result = estimate(call, on_gpu ? 3e-12 : kInfinity, 1e-12);
  const kernels::PairShape shape(call);
  result.device_bytes = result.bytes + shape.rows * (8 + 16 * shape.columns);
  return result;
}

void run_on_gpu(const Call& call) { run(call, kernels::cuda::distance_sums); }

}  // namespace
}  // namespace trivet::silhouette

TRIVET_ALGORITHM(.declare = trivet::silhouette::declare, .estimate = trivet::silhouette::gpu_estimate,
                 .run = trivet::silhouette::run_on_gpu)
