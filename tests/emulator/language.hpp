// The words of CUDA C++ that Trivet's kernels use, for a host compiler. Every .cu file begins with this.
#pragma once

#include <cuda_runtime_api.h>
#include <math.h>

#include <bit>
#include <cstdint>

#include "tests/emulator/settings.hpp"
#include "tests/emulator/threads.hpp"

#define __global__
#define __device__
#define __host__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline

struct alignas(16) double2 {
  double x, y;
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
struct alignas(8) ushort4 {
  unsigned short x, y, z, w;
};

namespace trivet::emulator {

// Gives `mine` as Call::complete(lanes) has left it, once all lanes have come with theirs.
template <class Call>
Call with_warp(unsigned mask, Call mine) {
  if (mask != 0xffffffff) die("only a whole warp can meet");
  meet_warp(&mine, [](const Operands& all) { Call::complete(reinterpret_cast<Call* const*>(all.data())); });
  return mine;
}

template <class T>
struct Shuffle {
  T given;
  unsigned source;
  T taken;

  static void complete(Shuffle* const* lanes) {
    for (int l = 0; l < kLanes; ++l) lanes[l]->taken = lanes[lanes[l]->source % kLanes]->given;
  }
};

struct Ballot {
  unsigned votes;

  static void complete(Ballot* const* lanes) {
    unsigned all = 0;
    for (int l = 0; l < kLanes; ++l) all |= lanes[l]->votes << l;
    for (int l = 0; l < kLanes; ++l) lanes[l]->votes = all;
  }
};

template <class T, class Change>
T atomically(T* cell, const Change& change) {
  const T old = *cell;
  *cell = change(old);
  give_way();
  return old;
}

// A GPU faults on a load that is not aligned to its size.
template <class T>
T load(const T* from) {
  if (reinterpret_cast<std::uintptr_t>(from) % sizeof(T) != 0) die("a misaligned load");
  return *from;
}

}  // namespace trivet::emulator

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned lane) {
  return with_warp(mask, trivet::emulator::Shuffle<T>{value, lane}).taken;
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned bits) {
  return __shfl_sync(mask, value, threadIdx.x ^ bits);
}
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  return with_warp(mask, trivet::emulator::Ballot{vote}).votes;
}
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline void __syncwarp() {
  trivet::emulator::meet_warp(nullptr, [](const trivet::emulator::Operands& /*all*/) {});
}
inline void __syncthreads() { trivet::emulator::meet_block(); }

template <class T>
T min(T a, T b) {
  return b < a ? b : a;
}
template <class T>
T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
T atomicAdd(T* cell, T value) {
  return trivet::emulator::atomically(cell, [&](T old) { return old + value; });
}
template <class T>
T atomicMax(T* cell, T value) {
  return trivet::emulator::atomically(cell, [&](T old) { return max(old, value); });
}
template <class T>
T atomicMin(T* cell, T value) {
  return trivet::emulator::atomically(cell, [&](T old) { return min(old, value); });
}
template <class T>
T atomicCAS(T* cell, T expected, T value) {
  return trivet::emulator::atomically(cell, [&](T old) { return old == expected ? value : old; });
}

template <class T>
T __ldg(const T* from) {
  return trivet::emulator::load(from);
}
template <class T>
T __ldcg(const T* from) {
  return trivet::emulator::load(from);
}

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) << shift % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) >> shift % 32;
}
inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
