#include "plugins/lib/base/cuda/gpu.hpp"

#include <string>

namespace trivet::kernels::cuda {

void check(cudaError_t result) {
  if (result != cudaSuccess) throw Failure(std::string("CUDA: ") + cudaGetErrorString(result));
}

int Gpu::multiprocessors() const {
  int count = 0;
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device_.raw().ordinal));
  return count;
}

void Gpu::wait() const { check(cudaStreamSynchronize(stream())); }

void Gpu::copy(void* to, const void* from, Index bytes) const {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream()));
  wait();
}

void Gpu::zero(void* memory, Index bytes) const { check(cudaMemsetAsync(memory, 0, bytes, stream())); }

void Gpu::reserve(Index bytes) const {
  const trivet_device& device = device_.raw();
  // Where there is no room, the buffer that really needs it will say so.
  if (void* memory = device.allocate(device.self, bytes)) device_.deallocate(memory);
}

}  // namespace trivet::kernels::cuda
