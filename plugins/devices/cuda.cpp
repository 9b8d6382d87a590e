// The device `cuda`: one GPU's stream and memory pool, beside an OpenMP loop for the work on the host.
#include <cuda_runtime_api.h>

#include <cstdint>
#include <limits>
#include <string>

#include "plugins/devices/openmp_loop.hpp"

namespace trivet::devices {
namespace {

void check(cudaError_t result) {
  if (result == cudaErrorInsufficientDriver) {
    throw Failure("no NVIDIA driver for CUDA " + std::to_string(CUDART_VERSION / 1000) + " is installed");
  }
  if (result != cudaSuccess) throw Failure(cudaGetErrorString(result));
}

std::string describe_gpu(int ordinal) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, ordinal));
  return properties.name;
}

class Cuda : public OpenMpLoop {
 public:
  static constexpr const char* kName = "cuda";
  static constexpr bool kHostMemory = false;
  static constexpr double kStartSeconds = 0.3;

  static int count() {
    int devices = 0;
    check(cudaGetDeviceCount(&devices));
    return devices;
  }

  Cuda(int ordinal, int threads) : OpenMpLoop(describe_gpu(ordinal), threads) {
    check(cudaSetDevice(ordinal));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    // A pool of its own, since the default one is also other libraries'. It keeps what is freed: asking the
    // driver again costs more than most kernels.
    const cudaMemPoolProps place{.allocType = cudaMemAllocationTypePinned,
                                 .location = {.type = cudaMemLocationTypeDevice, .id = ordinal}};
    check(cudaMemPoolCreate(&pool_, &place));
    std::uint64_t keep = std::numeric_limits<std::uint64_t>::max();
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep));
    abi().ordinal = ordinal;
    abi().stream = stream_;
    abi().memory_bytes = Cuda::trim();
  }

  ~Cuda() override {
    make_current();
    cudaStreamSynchronize(stream_);
    cudaStreamDestroy(stream_);
    cudaMemPoolDestroy(pool_);
  }

 private:
  // Any thread may call, such as the one that drops a prepared index. On a thread with no current GPU, the
  // runtime would open the first one.
  bool make_current() { return cudaSetDevice(abi().ordinal) == cudaSuccess; }

  void* allocate(Index bytes) noexcept override {
    void* memory = nullptr;
    if (make_current() && cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_) == cudaSuccess)
      return memory;
    cudaGetLastError();  // so that no later call reports it
    return nullptr;
  }
  void deallocate(void* memory) noexcept override {
    if (make_current()) cudaFreeAsync(memory, stream_);
  }

  Index trim() noexcept override {
    // One of the pool's own units is kept, so that many small calls need not each ask the driver.
    constexpr std::uint64_t kKeptBytes = 32 << 20;
    std::uint64_t used = 0;
    std::uint64_t held = 0;
    std::size_t free = 0;
    std::size_t total = 0;
    // A GPU that has failed has nothing free.
    const bool sound =
        make_current() && cudaStreamSynchronize(stream_) == cudaSuccess &&
        cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used) == cudaSuccess &&
        cudaMemPoolTrimTo(pool_, used + kKeptBytes) == cudaSuccess &&
        cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &held) == cudaSuccess &&
        cudaMemGetInfo(&free, &total) == cudaSuccess;
    return sound ? static_cast<Index>(free + held - used) : 0;
  }

  cudaStream_t stream_ = nullptr;
  cudaMemPool_t pool_ = nullptr;
};

}  // namespace
}  // namespace trivet::devices

TRIVET_BACKEND(trivet::devices::Cuda)
