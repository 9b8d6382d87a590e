// The pair eigen.cuda: the driver on the GPU's kernels, and what those take of its time and memory.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/driver.hpp"
#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/problem/inputs.hpp"
#include "plugins/eigen/selection.hpp"
#include "plugins/lib/base/cuda/speed.hpp"

namespace trivet::eigen::cuda {
namespace {

// The tests hold this against the emulator's peak.
Index device_bytes(const Call& call) {
  constexpr Index kBlocks = 7;               // X, P, W, the residuals, two for a product, and one for ssor
  constexpr Index kEntryBytes = 12 + 40;     // of the matrix, and of multigrid's levels or ssor's triangles
  constexpr Index kRowBytes = 360;           // row offsets, and the cycle's vectors
  constexpr Index kCoarsestBytes = 1 << 20;  // the transfers to the last level, which are dense
  constexpr Index kPartialSums = 12 << 20;   // of the Gram matrix and the residuals, at most
  const trivet_value& matrix = call.input("matrix");
  const bool has_mass = call.has("mass");
  const int k = static_cast<int>(checked_k(call, matrix.rows));
  const Index width = std::max(block_width(k, /*factored=*/true), filter_width(k));
  const Index gram = 9 * width * width * Index{sizeof(double)};
  const Index divided =
      matrix.rows * (kRowBytes + (kBlocks + (has_mass ? 2 : 0)) * width * Index{sizeof(double)}) +
      matrix.entries * kEntryBytes + (has_mass ? 12 * std::max(call.input("mass").entries, matrix.rows) : 0);
  // A rank has its share, and half as much again for its border and the coarse levels.
  const Index ranks = call.communicator().ranks();
  return (ranks == 1 ? divided : 3 * divided / (2 * ranks)) + kCoarsestBytes + 3 * gram +
         std::min(kPartialSums, matrix.rows * gram / 32);
}

Estimate estimate_on_gpu(const Call& call) {
  // Beside the CPU pairs on the same host, an H200 took about twice its forecast. The host's set-up was most
  // of that, so about a quarter follows the GPU's speed.
  constexpr double kMeasuredToForecast = 2;
  constexpr double kKernelShare = 0.25;
  // At this k, half of an H200's float64 lanes keep up with its memory.
  constexpr double kBalancedK = 10;
  Estimate result = estimate(call, /*on_host=*/false);
  if (!is_at_an_end(read_selection(call))) {
    result.seconds *= kMeasuredToForecast;  // all is done on the host, so the CPU pairs serve as well
    return result;
  }
  const kernels::cuda::Slowdown slowdown = kernels::cuda::slowdown_of(call);
  const auto k = static_cast<double>(checked_k(call, call.input("matrix").rows));
  const double slower = std::max(slowdown.memory, slowdown.float64 * k / (k + kBalancedK));
  result.seconds *= kMeasuredToForecast * (1 - kKernelShare + kKernelShare * slower);
  result.device_bytes = device_bytes(call);
  result.bytes += kernels::cuda::staging_bytes(result.device_bytes);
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
