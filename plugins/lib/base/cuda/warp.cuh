// What the 32 threads of a warp, its lanes, do together: votes, means, medians and maxima.
#pragma once

#include "trivet/device.hpp"

namespace trivet::kernels::cuda {

inline constexpr int kLanes = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;

__device__ inline int lane() { return static_cast<int>(threadIdx.x % kLanes); }

// Atomically. Numbers that are not negative have the order of their bits.
__device__ inline void raise_to(double* most, double value) {
  atomicMax(reinterpret_cast<long long*>(most), __double_as_longlong(value));
}

// How many of the lanes in `voters` come before this one.
__device__ inline int lanes_before(unsigned voters) { return __popc(voters & ((1U << lane()) - 1)); }

__device__ inline double warp_mean(double value) {
  for (int step = kLanes / 2; step > 0; step /= 2) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value / kLanes;
}

template <class T>
__device__ T warp_median(T value) {
  int rank = 0;
  for (int other = 0; other < kLanes; ++other) {
    const T theirs = __shfl_sync(kWholeWarp, value, other);
    rank += theirs < value || (theirs == value && other < lane());
  }
  return __shfl_sync(kWholeWarp, value, __ffs(__ballot_sync(kWholeWarp, rank == kLanes / 2)) - 1);
}

// This lane's member of a sample that is spread evenly over a range, which is not empty.
__device__ inline Index sample_of(Range range) {
  return range.begin + (2 * lane() + 1) * (range.end - range.begin) / (2 * kLanes);
}

}  // namespace trivet::kernels::cuda
