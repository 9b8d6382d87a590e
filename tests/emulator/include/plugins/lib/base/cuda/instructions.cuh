// Stands in for the header of the same name under plugins/, which says what each function does.
#pragma once

#include "tests/emulator/runtime.hpp"
#include "tests/emulator/tensor_core.hpp"

namespace trivet::kernels::cuda {

template <auto kKernel, class... Arguments>
cudaError_t start_kernel(std::int64_t blocks, int threads, cudaStream_t /*stream*/,
                         const Arguments&... arguments) {
  emulator::launch(blocks, threads, [&] { kKernel(arguments...); });
  return cudaGetLastError();
}

template <class T>
T& shared_memory() {
  static_assert(sizeof(T) <= emulator::kSharedBytes);
  return *static_cast<T*>(emulator::shared_memory(sizeof(T)));
}

inline void multiply_add(float (&sums)[4], uint4 a, uint2 b) {
  emulator::Fragment<float> mine{{a.x, a.y, a.z, a.w}, {b.x, b.y}, sums};
  emulator::meet_warp(&mine, emulator::multiply_halves);
}

inline void multiply_add(int (&sums)[4], uint4 a, uint2 b) {
  emulator::Fragment<int> mine{{a.x, a.y, a.z, a.w}, {b.x, b.y}, sums};
  emulator::meet_warp(&mine, emulator::multiply_bytes);
}

// As far off as it may be, up or down by the square's last bits.
inline float quick_root(float square) {
  const double error = std::popcount(std::bit_cast<unsigned>(square)) % 2 == 0 ? 0x1p-24 : -0x1p-24;
  return static_cast<float>(std::sqrt(double{square}) * (1 + error));
}

inline void prefetch(const void* /*address*/) {}

inline void count_recheck() { ++emulator::counters().rechecks; }

inline bool try_lock(int* lock) { return atomicCAS(lock, 0, 1) == 0; }

inline void unlock(int* lock) {
  if (*lock != 1) emulator::die("a lock was released that was not held");
  *lock = 0;
}

}  // namespace trivet::kernels::cuda
