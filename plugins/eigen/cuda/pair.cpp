#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/driver.hpp"

namespace trivet::eigen::cuda {
namespace {

// Beside the CPU pairs on the same host, an H200 took about twice its forecast: the set-up dominates.
Estimate estimate_on_gpu(const Call& call) {
  constexpr double kMeasuredToForecast = 2;
  Estimate result = estimate(call, /*on_host=*/false);
  result.seconds *= kMeasuredToForecast;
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
