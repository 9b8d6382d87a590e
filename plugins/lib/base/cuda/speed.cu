#include "plugins/lib/base/cuda/speed.hpp"

#include <map>
#include <mutex>

namespace trivet::kernels::cuda {
namespace {

// All kernels are compiled for the same GPUs, so one stands for all.
__global__ void do_nothing() {}

Slowdown ask(const Gpu& gpu) {
  constexpr int kLeastCapability = 75;
  constexpr double kH200Lanes = 132 * 128;  // of float32; it has half as many of float64
  constexpr double kH200BytesPerSecond = 4.8e12;
  const int capability = 10 * gpu.attribute(cudaDevAttrComputeCapabilityMajor) +
                         gpu.attribute(cudaDevAttrComputeCapabilityMinor);
  cudaFuncAttributes ignored{};
  const cudaError_t loaded = cudaFuncGetAttributes(&ignored, reinterpret_cast<const void*>(do_nothing));
  if (lacks_kernel_image(loaded)) {
    cudaGetLastError();
    const std::string number = std::to_string(capability);
    throw DeviceUnfit(std::string("the ") + gpu.device().raw().description + " is sm_" + number +
                      (capability < kLeastCapability
                           ? ", and Trivet's kernels need sm_75 or later."
                           : ", for which this build has no kernels. Build with CUDAARCHS=" + number + "."));
  }
  check(loaded);
  const double float32 = kH200Lanes / (gpu.multiprocessors() * (capability <= 80 ? 64 : 128));
  // The clock is in kHz, with two transfers a cycle, and the bus in bits.
  const double bytes_per_second =
      2e3 * gpu.attribute(cudaDevAttrMemoryClockRate) * gpu.attribute(cudaDevAttrGlobalMemoryBusWidth) / 8;
  return {.float32 = float32,
          .float64 = float32 * gpu.attribute(cudaDevAttrSingleToDoublePrecisionPerfRatio) / 2,
          .memory = bytes_per_second > 0 ? kH200BytesPerSecond / bytes_per_second : float32};
}

}  // namespace

// Some attributes take the driver a millisecond, so each model is asked once.
Slowdown slowdown_of(const Call& call) {
  if (!call.has_device()) return {};
  static std::mutex mutex;
  static std::map<std::string, Slowdown> known;
  const std::scoped_lock lock(mutex);
  const std::string model = call.device().raw().description;
  if (!known.contains(model)) known.emplace(model, ask(Gpu(call.device())));
  return known.at(model);
}

}  // namespace trivet::kernels::cuda
