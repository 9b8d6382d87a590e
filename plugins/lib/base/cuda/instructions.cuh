// The instructions that CUDA C++ has no word for.
#pragma once

namespace trivet::kernels::cuda {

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

__device__ inline void prefetch(const void* address) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)));
}

// Stores 0 once this thread's earlier stores are seen everywhere. Unlike __threadfence(), it leaves the
// multiprocessor's cache filled.
__device__ inline void release(int* lock) {
  asm volatile("st.release.gpu.s32 [%0], 0;" : : "l"(lock) : "memory");
}

}  // namespace trivet::kernels::cuda
