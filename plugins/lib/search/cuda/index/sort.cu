#include "plugins/lib/search/cuda/index/sort.hpp"

#include <cub/device/device_radix_sort.cuh>

namespace trivet::kernels::cuda {

void sort_by_key(const Gpu& gpu, Buffer<Key>& keys, Buffer<Int>& values, int bits) {
  if (bits == 0) return;
  Buffer<Key> other_keys(gpu, keys.size());
  Buffer<Int> other_values(gpu, keys.size());
  cub::DoubleBuffer<Key> both_keys(keys.data(), other_keys.data());
  cub::DoubleBuffer<Int> both_values(values.data(), other_values.data());
  std::size_t bytes = 0;
  const auto sort = [&](void* scratch) {
    check(cub::DeviceRadixSort::SortPairs(scratch, bytes, both_keys, both_values,
                                          static_cast<Int>(keys.size()), 0, bits, gpu.stream()));
  };
  sort(nullptr);
  sort(Buffer<std::byte>(gpu, static_cast<Index>(bytes)).data());
  if (both_keys.selector != 0) std::swap(keys, other_keys);
  if (both_values.selector != 0) std::swap(values, other_values);
}

void load_sort(const Gpu& gpu) {
  // What fits one block has a kernel of its own.
  for (const Index count : {2, 1 << 15}) {
    Buffer<Key> keys(gpu, count);
    Buffer<Int> values(gpu, count);
    keys.zero();
    values.zero();
    sort_by_key(gpu, keys, values, 1);
  }
}

}  // namespace trivet::kernels::cuda
