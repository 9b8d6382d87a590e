// Runs a kernel's threads on the host, one at a time. Blocks, warps and lanes come in a shuffled order, and a
// warp runs on alone until it must wait for the block, which is the order that a missing barrier likes least.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

// As in CUDA, but in one dimension.
struct ThreadCoordinate {
  unsigned x;
};
extern ThreadCoordinate threadIdx, blockIdx, blockDim, gridDim;  // NOLINT(readability-identifier-naming)

namespace trivet::emulator {

inline constexpr int kLanes = 32;
inline constexpr std::size_t kSharedBytes = 48 << 10;

struct Kernel {
  void (*call)(const void* arguments);
  const void* arguments;
};

// The caller holds the GPU (see Turn).
void run_grid(unsigned blocks, int threads, Kernel kernel);

// Waits for all 32 lanes, and then calls `complete` once with what each gave. All must give the same
// function.
using Operands = std::array<void*, kLanes>;
void meet_warp(void* mine, void (*complete)(const Operands&));
void meet_block();
// Now and then, lets every other thread of the block that can run go first.
void give_way();

// The block's shared memory, which starts poisoned.
void* shared_memory(std::size_t bytes);

}  // namespace trivet::emulator
