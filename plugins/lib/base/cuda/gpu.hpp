// A call's GPU: its stream, its memory, and copies to and from it.
#pragma once

#include <cuda_runtime_api.h>

#include <span>
#include <utility>
#include <vector>

#include "trivet/call.hpp"

namespace trivet::kernels::cuda {

inline bool lacks_kernel_image(cudaError_t result) {
  return result == cudaErrorNoKernelImageForDevice || result == cudaErrorInvalidDeviceFunction ||
         result == cudaErrorUnsupportedPtxVersion || result == cudaErrorJitCompilerNotFound ||
         result == cudaErrorJitCompilationDisabled;
}

// Throws DeviceUnfit if the GPU lacks memory or a kernel image, and Failure for any other error.
void check(cudaError_t result);

// The driver copies ordinary memory through a pinned buffer of its own, on one thread. Large copies go
// through two stages of ours instead: all the host's threads fill or empty one while the GPU has the other.
inline constexpr Index kStageBytes = Index{4} << 20;
// Pinning the stages takes about as long as an ordinary copy of this much.
inline constexpr Index kLeastStagedBytes = 4 * kStageBytes;

// What the stages take of the host's memory, in a step that copies at most so much at a time.
inline Index staging_bytes(Index copied) { return copied < kLeastStagedBytes ? 0 : 2 * kStageBytes; }

// A handle on the device. All work goes on its stream.
class Gpu {
 public:
  // Makes the device the current one of this thread.
  explicit Gpu(const Device& device) : device_(device) { check(cudaSetDevice(device.raw().ordinal)); }

  [[nodiscard]] const Device& device() const { return device_; }
  [[nodiscard]] cudaStream_t stream() const { return static_cast<cudaStream_t>(device_.raw().stream); }
  [[nodiscard]] int attribute(cudaDeviceAttr which) const;
  [[nodiscard]] int multiprocessors() const { return attribute(cudaDevAttrMultiProcessorCount); }
  // The call's share of the memory that is free now, beside what the pool holds. Ranks may share the GPU.
  [[nodiscard]] Index free_bytes(const Call& call) const;

  void wait() const;
  // These two wait for the copy.
  void upload(void* to, const void* from, Index bytes) const;
  void download(void* to, const void* from, Index bytes) const;
  void copy(void* to, const void* from, Index bytes) const;  // within the GPU
  void zero(void* memory, Index bytes) const;
  // Grows the device's pool to `bytes` at once, which costs less than growing it buffer by buffer.
  void reserve(Index bytes) const;

 private:
  void queue_copy(void* to, const void* from, Index bytes, cudaMemcpyKind kind) const;

  Device device_;
};

// The phase `transfer`. It begins once the queued kernels have ended, so that their time is not taken for a
// copy's.
class Transfer {
 public:
  Transfer(const Call& call, const Gpu& gpu) : phase_((gpu.wait(), call), "transfer") {}

 private:
  Phase phase_;
};

// An array in the GPU's memory. Its items start undefined.
template <class T>
class Buffer {
 public:
  Buffer(const Gpu& gpu, Index size)
      : gpu_(gpu), size_(size), data_(static_cast<T*>(gpu.device().allocate(size * Index{sizeof(T)}))) {}
  Buffer(const Gpu& gpu, std::span<const T> items) : Buffer(gpu, std::ssize(items)) { upload(items); }
  Buffer(Buffer&& other) noexcept
      : gpu_(other.gpu_), size_(std::exchange(other.size_, 0)), data_(std::exchange(other.data_, nullptr)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(gpu_, other.gpu_);
    std::swap(size_, other.size_);
    std::swap(data_, other.data_);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) gpu_.device().deallocate(data_);
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] Index size() const { return size_; }

  void zero() { gpu_.zero(data_, size_ * Index{sizeof(T)}); }
  void upload(std::span<const T> items, Index first = 0) {
    gpu_.upload(data_ + first, items.data(), items.size_bytes());
  }
  void download(std::span<T> items, Index first = 0) const {
    gpu_.download(items.data(), data_ + first, items.size_bytes());
  }
  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> items(size_);
    download(items);
    return items;
  }

 private:
  Gpu gpu_;
  Index size_;
  T* data_;
};

// A copy in the phase `transfer`. It is empty if there are no items.
template <class T>
Buffer<T> upload(const Call& call, const Gpu& gpu, const T* items, Index count) {
  Buffer<T> buffer(gpu, items != nullptr ? count : 0);
  const Transfer transfer(call, gpu);
  buffer.upload({items, static_cast<std::size_t>(buffer.size())});
  return buffer;
}

}  // namespace trivet::kernels::cuda
