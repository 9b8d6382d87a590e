// CUB's stable radix sort of keys with values, by which the engine builds its tree and orders its queries.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/search/cuda/index/rows.hpp"

namespace trivet::kernels::cuda {

using Key = std::uint32_t;

// Sorts both arrays by the low `bits` of the keys. Equal keys keep their order. The arrays may move.
void sort_by_key(const Gpu& gpu, Buffer<Key>& keys, Buffer<Int>& values, int bits);

// Loads the sort's kernels, which load_kernels() cannot name.
void load_sort(const Gpu& gpu);

}  // namespace trivet::kernels::cuda
