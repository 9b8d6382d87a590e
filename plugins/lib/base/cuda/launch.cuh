// Launches kernels, and knows them all, so that they can be loaded before the work begins.
#pragma once

#include <vector>

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/base/cuda/instructions.cuh"

namespace trivet::kernels::cuda {

// Hidden, because a kernel is known only to the CUDA runtime of its own shared object.
[[gnu::visibility("hidden")]] inline std::vector<const void*>& known_kernels() {
  static std::vector<const void*> kernels;
  return kernels;
}

template <auto kKernel>
struct [[gnu::visibility("hidden")]] KnownKernel {
  static inline const bool kListed =
      (known_kernels().push_back(reinterpret_cast<const void*>(kKernel)), true);
};

// Loads every kernel that this shared object starts through launch() or for_each(). The driver would
// otherwise load each at its first use, in the middle of the work. Call it in the phase `start`.
[[gnu::visibility("hidden")]] inline void load_kernels() {
  for (const void* kernel : known_kernels()) {
    cudaFuncAttributes attributes{};
    cudaFuncGetAttributes(&attributes, kernel);
    check(cudaGetLastError());  // check() cannot clear it: each shared object's runtime keeps its own
  }
}

struct Grid {
  Index blocks = 0;
  int threads = 0;
};

template <auto kKernel, class... Arguments>
void launch(const Gpu& gpu, Grid grid, const Arguments&... arguments) {
  if (!KnownKernel<kKernel>::kListed || grid.blocks == 0) return;
  check(start_kernel<kKernel>(grid.blocks, grid.threads, gpu.stream(), arguments...));
}

template <class Body>
__global__ void run_each(Index count, const Body body) {
  const Index index = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

// Calls the __device__ lambda body(index) for each index in [0, count). Indices 32 w to 32 w + 31 share a
// warp.
template <class Body>
void for_each(const Gpu& gpu, Index count, const Body& body) {
  constexpr int kThreads = 128;
  launch<run_each<Body>>(gpu, {(count + kThreads - 1) / kThreads, kThreads}, count, body);
}

}  // namespace trivet::kernels::cuda
