#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/driver.hpp"

namespace trivet::eigen::cuda {
namespace {

// `auto` does not choose this pair until it has passed its tests on a GPU.
Estimate estimate_on_gpu(const Call& call) {
  Estimate result = estimate(call, /*on_host=*/false);
  result.seconds = kInfinity;
  return result;
}

void run_on_gpu(const Call& call) {
  CudaKernels kernels(call);
  run(call, kernels);
}

}  // namespace
}  // namespace trivet::eigen::cuda

TRIVET_ALGORITHM(.declare = trivet::eigen::declaration, .estimate = trivet::eigen::cuda::estimate_on_gpu,
                 .run = trivet::eigen::cuda::run_on_gpu)
