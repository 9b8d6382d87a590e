#include "plugins/lib/base/cuda/gpu.hpp"

#include <cstring>
#include <mutex>
#include <string>

namespace trivet::kernels::cuda {
namespace {

// Holds the process's two stages, which are pinned at their first use and then kept.
class Stages {
 public:
  Stages() {
    if (memory_ == nullptr) check(cudaHostAlloc(&memory_, 2 * kStageBytes, cudaHostAllocPortable));
  }
  // The stage for the piece that begins at byte `first` of a copy.
  [[nodiscard]] static char* at(Index first) {
    return static_cast<char*>(memory_) + first % (2 * kStageBytes);
  }

 private:
  static inline std::mutex mutex_;
  static inline void* memory_ = nullptr;
  std::scoped_lock<std::mutex> lock_{mutex_};
};

void copy_on_host(const Device& device, char* to, const char* from, Index bytes) {
  constexpr Index kGrain = kStageBytes / 16;
  device.for_ranges(bytes, kGrain, [&](Range part, int /*worker*/) {
    std::memcpy(to + part.begin, from + part.begin, part.size());
  });
}

}  // namespace

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // so that no later launch reports it
  const std::string message = std::string("CUDA: ") + cudaGetErrorString(result);
  if (result == cudaErrorMemoryAllocation || lacks_kernel_image(result)) throw DeviceUnfit(message);
  throw Failure(message);
}

int Gpu::attribute(cudaDeviceAttr which) const {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, device_.raw().ordinal));
  return value;
}

Index Gpu::free_bytes(const Call& call) const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total));
  return static_cast<Index>(free) / call.communicator().raw().local_ranks;
}

void Gpu::wait() const { check(cudaStreamSynchronize(stream())); }

void Gpu::queue_copy(void* to, const void* from, Index bytes, cudaMemcpyKind kind) const {
  if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream()));
}

void Gpu::upload(void* to, const void* from, Index bytes) const {
  if (bytes < kLeastStagedBytes) {
    queue_copy(to, from, bytes, cudaMemcpyHostToDevice);
    return wait();
  }
  const Stages stages;
  for (Index first = 0; first < bytes; first += kStageBytes) {
    const Index size = std::min(kStageBytes, bytes - first);
    copy_on_host(device_, Stages::at(first), static_cast<const char*>(from) + first, size);
    wait();  // for the piece before, whose stage is filled next
    queue_copy(static_cast<char*>(to) + first, Stages::at(first), size, cudaMemcpyHostToDevice);
  }
  wait();
}

void Gpu::download(void* to, const void* from, Index bytes) const {
  if (bytes < kLeastStagedBytes) {
    queue_copy(to, from, bytes, cudaMemcpyDeviceToHost);
    return wait();
  }
  const Stages stages;
  const auto size_at = [&](Index first) { return std::min(kStageBytes, bytes - first); };
  const auto fetch = [&](Index first) {
    queue_copy(Stages::at(first), static_cast<const char*>(from) + first, size_at(first),
               cudaMemcpyDeviceToHost);
  };
  fetch(0);
  for (Index first = 0; first < bytes; first += kStageBytes) {
    wait();
    if (first + kStageBytes < bytes) fetch(first + kStageBytes);
    copy_on_host(device_, static_cast<char*>(to) + first, Stages::at(first), size_at(first));
  }
}

void Gpu::copy(void* to, const void* from, Index bytes) const {
  queue_copy(to, from, bytes, cudaMemcpyDeviceToDevice);
}

void Gpu::zero(void* memory, Index bytes) const { check(cudaMemsetAsync(memory, 0, bytes, stream())); }

void Gpu::reserve(Index bytes) const {
  const trivet_device& device = device_.raw();
  // Where there is no room, the buffer that really needs it will say so.
  if (void* memory = device.allocate(device.self, bytes)) device_.deallocate(memory);
}

}  // namespace trivet::kernels::cuda
