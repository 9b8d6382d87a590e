// Stands in for CUB's header: a stable sort of pairs by some bits of their keys.
#pragma once

#include <algorithm>

#include "tests/emulator/runtime.hpp"

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* other) : buffers{current, other} {}
  T* buffers[2];
  int selector = 0;
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* scratch, std::size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, int count, int begin_bit, int end_bit,
                               cudaStream_t /*stream*/) {
    // CUB's own keeps 256 counts for each tile of a few thousand pairs, and for each pass.
    bytes = 8192 + count / 2;
    if (scratch == nullptr) return cudaSuccess;
    trivet::emulator::launch(1, trivet::emulator::kLanes, [&] {
      for (int bit = begin_bit; bit < end_bit && threadIdx.x == 0; bit += 8) {
        const auto digit = [&](Key key) { return key >> bit & ((1U << std::min(8, end_bit - bit)) - 1); };
        const int from = keys.selector;
        int starts[257] = {};
        for (int i = 0; i < count; ++i) ++starts[digit(keys.buffers[from][i]) + 1];
        for (int d = 0; d < 256; ++d) starts[d + 1] += starts[d];
        for (int i = 0; i < count; ++i) {
          const int place = starts[digit(keys.buffers[from][i])]++;
          keys.buffers[1 - from][place] = keys.buffers[from][i];
          values.buffers[1 - from][place] = values.buffers[from][i];
        }
        keys.selector = values.selector = 1 - from;
      }
    });
    return cudaGetLastError();
  }
};

}  // namespace cub
