#include "tests/emulator/runtime.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "tests/emulator/memory.hpp"
#include "tests/emulator/settings.hpp"

namespace trivet::emulator {
namespace {

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

std::mutex gpu;
auto& pinned = *new std::vector<std::span<const std::byte>>;
// Copies from and to pinned memory happen as late as they may, so that a missing wait shows.
auto& pending = *new std::vector<Copy>;
thread_local cudaError_t last_error = cudaSuccess;

// Holds the GPU, for one host thread at a time.
class Turn {
 public:
  Turn() {
    if (settings().sealed != 0) set_reachable(true);
  }
  ~Turn() {
    if (settings().sealed != 0) set_reachable(false);
  }

 private:
  std::scoped_lock<std::mutex> lock_{gpu};
};

// A turn for work that follows all earlier work.
struct OrderedTurn : Turn {
  OrderedTurn() {
    for (const Copy& copy : pending) std::memcpy(copy.to, copy.from, copy.bytes);
    pending.clear();
  }
};

bool is_pinned(const void* memory) {
  return std::ranges::any_of(pinned, [&](std::span<const std::byte> bytes) {
    return memory >= bytes.data() && memory < bytes.data() + bytes.size();
  });
}

cudaError_t find_image() {
  return settings().capability < settings().built_for ? last_error = cudaErrorNoKernelImageForDevice
                                                      : cudaSuccess;
}

}  // namespace

void launch(std::int64_t blocks, int threads, Kernel kernel) {
  const OrderedTurn turn;
  if (blocks <= 0 || blocks > INT32_MAX) die("a grid of " + std::to_string(blocks) + " blocks");
  if (find_image() != cudaSuccess) return;
  if (settings().launches-- <= 0) {
    last_error = static_cast<cudaError_t>(settings().launch_error);
    return;
  }
  ++counters().launches;
  run_grid(static_cast<unsigned>(blocks), threads, kernel);
}

}  // namespace trivet::emulator

using namespace trivet::emulator;  // NOLINT(google-build-using-namespace)

const char* cudaGetErrorString(cudaError_t error) {
  if (error == cudaErrorMemoryAllocation) return "out of memory";
  if (error == cudaErrorNoKernelImageForDevice)
    return "no kernel image is available for execution on the device";
  return error == cudaErrorIllegalAddress ? "an illegal memory access was encountered" : "unknown error";
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*ordinal*/) { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*ordinal*/) {
  std::snprintf(properties->name, sizeof properties->name, "%s", settings().name.c_str());
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*ordinal*/) {
  constexpr int kBusBits = 4000;  // at two transfers a cycle, each kHz then carries 1 MB/s
  const Settings& set = settings();
  const std::array<std::int64_t, 6> by_attribute{set.multiprocessors,  set.capability / 10,
                                                 set.capability % 10,  set.float64_ratio,
                                                 set.bandwidth * 1000, kBusBits};
  *value = static_cast<int>(by_attribute.at(attribute));
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*kernel*/) {
  return find_image();
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* /*stream*/, unsigned /*flags*/) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
  const OrderedTurn turn;
  return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* /*pool*/, const cudaMemPoolProps* /*properties*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/, void* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr attribute, void* value) {
  const Turn turn;
  *static_cast<std::uint64_t*>(value) =
      attribute == cudaMemPoolAttrUsedMemCurrent ? counters().used : counters().pooled;
  return cudaSuccess;
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, std::size_t kept) {
  const Turn turn;
  counters().pooled = std::clamp(static_cast<std::int64_t>(kept), counters().used, counters().pooled);
  return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool) { return cudaMemPoolTrimTo(pool, 0); }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  const Turn turn;
  *total = settings().memory;
  *free = std::max<std::int64_t>(settings().memory - counters().pooled, 0);
  return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  const Turn turn;
  *memory = allocate(bytes);
  return *memory != nullptr ? cudaSuccess : last_error = cudaErrorMemoryAllocation;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) {
  const OrderedTurn turn;
  deallocate(memory);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  const Turn turn;
  std::byte* const pages = map_between_fences(bytes);
  poison(pages, bytes);
  pinned.emplace_back(pages, bytes);
  *memory = pages;
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  bool waits = false;
  {
    const Turn turn;
    if (is_on_gpu(to, bytes) == (kind == cudaMemcpyDeviceToHost) ||
        is_on_gpu(from, bytes) == (kind == cudaMemcpyHostToDevice))
      die("a copy does not go the way that it says");
    pending.push_back({to, from, bytes});
    waits = !is_pinned(to) && !is_pinned(from);
    if (!waits) counters().pinned_bytes_copied += static_cast<std::int64_t>(bytes);
  }
  return waits ? cudaStreamSynchronize(stream) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t /*stream*/) {
  const OrderedTurn turn;
  if (!is_on_gpu(memory, bytes)) die("a fill outside the GPU's memory");
  std::memset(memory, value, bytes);
  return cudaSuccess;
}
