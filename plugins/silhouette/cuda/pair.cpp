// The pair silhouette.cuda: the driver, with the GPU's distance sums.
#include "plugins/lib/base/cuda/speed.hpp"
#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"
#include "plugins/silhouette/driver.hpp"

namespace trivet::silhouette {
namespace {

Estimate gpu_estimate(const Call& call) {
  // Given distances and haversine are summed on the host, so the GPU gains nothing.
  if (!call.has("points") || call.text("metric") == "haversine")
    return {.seconds = kInfinity, .bytes = estimate(call, 0, 0).bytes};
  const kernels::PairShape shape(call);
  Estimate result =
      estimate(call, kernels::cuda::exact_pair_seconds(shape.columns, kernels::cuda::slowdown_of(call)), 0);
  result.device_bytes = kernels::cuda::distance_sums_bytes(shape, std::max<Index>(shape.rows, 1), 1);
  result.bytes += kernels::cuda::staging_bytes(result.device_bytes);
  return result;
}

void run_on_gpu(const Call& call) { run(call, kernels::cuda::distance_sums); }

}  // namespace
}  // namespace trivet::silhouette

TRIVET_ALGORITHM(.declare = trivet::silhouette::declare, .estimate = trivet::silhouette::gpu_estimate,
                 .run = trivet::silhouette::run_on_gpu)
