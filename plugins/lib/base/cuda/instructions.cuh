// All that only nvcc can compile: the launch, shared memory, and the PTX instructions that CUDA C++ has no
// word for. The emulator (tests/emulator) replaces this header, and compiles every other as it stands.
#pragma once

#include <cstdint>

namespace trivet::kernels::cuda {

template <auto kKernel, class... Arguments>
cudaError_t start_kernel(std::int64_t blocks, int threads, cudaStream_t stream,
                         const Arguments&... arguments) {
  kKernel<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(arguments...);
  return cudaGetLastError();
}

// A kernel's one object in shared memory. It starts undefined.
template <class T>
__device__ __forceinline__ T& shared_memory() {
  __shared__ T object;
  return object;
}

// sums += a b, for a 16 x 16 and a 16 x 8 matrix of halves spread over the warp. Lane l holds the same four
// of the 16 halves of three rows: of a's row l / 4 in a.x and a.z, of its row l / 4 + 8 in a.y and a.w, and
// of b's column l / 4. It gets the columns 2 (l % 4) and 2 (l % 4) + 1 of the first of those rows, then of
// the second.
__device__ inline void multiply_add(float (&sums)[4], uint4 a, uint2 b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%4,%5},{%8},{%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3},{%6,%7},{%9},{%0,%1,%2,%3};"
#endif
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

// The same for a 16 x 32 and a 32 x 8 matrix of signed bytes.
__device__ inline void multiply_add(int (&sums)[4], uint4 a, uint2 b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0,%1,%2,%3},{%4,%5,%6,%7},{%8,%9},{%0,%1,%2,%3};"
#else
  asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1},{%4},{%8},{%0,%1};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3},{%5},{%8},{%2,%3};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1},{%6},{%9},{%0,%1};"
      "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%2,%3},{%7},{%9},{%2,%3};"
#endif
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
}

// Within 2^-23 of the root.
__device__ inline float quick_root(float square) {
  float root;
  asm("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(square));
  return root;
}

__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)));
}

// Only the emulator counts them.
__device__ inline void count_recheck() {}

// A lock is 0 while it is free. Whoever takes it sees all that was stored before it was last unlocked.
__device__ inline bool try_lock(int* lock) {
  int old;
  asm volatile("atom.acquire.gpu.cas.b32 %0, [%1], 0, 1;" : "=r"(old) : "l"(lock) : "memory");
  return old == 0;
}

__device__ inline void unlock(int* lock) {
  asm volatile("st.release.gpu.s32 [%0], 0;" : : "l"(lock) : "memory");
}

}  // namespace trivet::kernels::cuda
