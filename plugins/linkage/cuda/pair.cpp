// The pair linkage.cuda: the driver, on the GPU's search and its passes over groups.
#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/linkage/cuda/links.hpp"
#include "plugins/linkage/driver.hpp"

namespace trivet::linkage {
namespace {

Estimate gpu_estimate(const Call& call) {
  const kernels::PairShape shape(call);
  Estimate total = estimate(call, kernels::cuda_search());
  if (shape.columns > 0) {
    total.device_bytes = std::max(total.device_bytes, gpu_bytes(shape.rows, shape.columns));
    total.bytes += gpu_host_bytes(shape.rows) + kernels::cuda::staging_bytes(total.device_bytes);
  }
  // These kernels have run only on the emulator, so `auto` does not choose them.
  total.seconds = kInfinity;
  return total;
}

void run_on_gpu(const Call& call) {
  const Kernels on_gpu{kernels::cuda_search(), search_on_gpu, fill_on_gpu};
  run(call, on_gpu, gpu_estimate(call).bytes);
}

}  // namespace
}  // namespace trivet::linkage

TRIVET_ALGORITHM(.declare = trivet::linkage::declare, .estimate = trivet::linkage::gpu_estimate,
                 .run = trivet::linkage::run_on_gpu)
