// Sparse matrices of small blocks on the GPU, and the one kernel that multiplies them by vectors.
#pragma once

#include <algorithm>
#include <bit>
#include <memory>

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/base/cuda/warp.cuh"

namespace trivet::eigen::cuda {

using kernels::cuda::Buffer;
using kernels::cuda::for_each;
using kernels::cuda::Gpu;
using kernels::cuda::kLanes;

// Room for `cells` numbers, not cleared.
template <class T>
std::shared_ptr<T> shared_cells(const Gpu& gpu, Index cells) {
  const auto buffer = std::make_shared<Buffer<T>>(gpu, cells);
  return {buffer, buffer->data()};
}

// CSR over blocks that are stored column after column. Plain CSR has blocks of 1 x 1.
template <class T>
struct SparseView {
  const Index* offsets;
  const std::int32_t* indices;
  const T* values;
  unsigned height;
  unsigned width;
};

// How the threads of a warp share a row. Neighbours take neighbouring vectors, so that they read the same
// entry and one stretch of memory; the row's blocks are dealt out in turn among the `ways`. Both are powers
// of two.
struct RowTeam {
  int vectors;
  int ways;
};

// Calls finish(row, vector, sum) with each cell of M x in `rows`, which count single rows and not blocks.
template <class T, class Finish>
__global__ void multiply_rows(const SparseView<T> matrix, const Range rows, const T* x, const int vectors,
                              const RowTeam team, const Finish finish) {
  const unsigned team_size = team.vectors * team.ways;
  const Index row = rows.begin + Index{blockIdx.x} * (blockDim.x / team_size) + threadIdx.x / team_size;
  const int member = threadIdx.x % team_size;
  const int way = member / team.vectors;
  const unsigned node = static_cast<unsigned>(row) / matrix.height;
  const Index begin = row < rows.end ? matrix.offsets[node] + way : 0;
  const Index end = row < rows.end ? matrix.offsets[node + 1] : 0;
  const T* entries = matrix.values + static_cast<unsigned>(row) % matrix.height;
  // Every thread of the warp stays for the shuffles, also one that is past the last row or vector.
  for (int first = 0; first < vectors; first += team.vectors) {
    const int vector = first + member % team.vectors;
    const T* column = x + min(vector, vectors - 1);
    T sum = 0;
    if (matrix.height == 1 && matrix.width == 1) {
#pragma unroll 4
      for (Index at = begin; at < end; at += team.ways) {
        sum += entries[at] * column[Index{matrix.indices[at]} * vectors];
      }
    } else {
      for (Index at = begin; at < end; at += team.ways) {
        const T* entry = entries + at * (matrix.height * matrix.width);
        const T* cell = column + Index{matrix.indices[at]} * (matrix.width * vectors);
#pragma unroll 3
        for (unsigned j = 0; j < matrix.width; ++j) sum += entry[j * matrix.height] * cell[j * vectors];
      }
    }
    for (unsigned distance = team.vectors; distance < team_size; distance *= 2) {
      sum += __shfl_xor_sync(kernels::cuda::kWholeWarp, sum, distance);
    }
    if (row < rows.end && way == 0 && vector < vectors) finish(row, vector, sum);
  }
}

template <class T>
class SparseMatrix {
 public:
  SparseMatrix(const Gpu& gpu, std::span<const Index> offsets, const std::int32_t* indices, const T* values,
               int height = 1, int width = 1)
      : gpu_(gpu),
        offsets_(gpu, offsets),
        indices_(gpu, std::span(indices, offsets.back())),
        values_(gpu, std::span(values, offsets.back() * height * width)),
        view_{offsets_.data(), indices_.data(), values_.data(), static_cast<unsigned>(height),
              static_cast<unsigned>(width)} {}

  [[nodiscard]] Range rows() const { return {0, (offsets_.size() - 1) * view_.height}; }

  // `finish` is a __device__ function, as in multiply_rows. It may write cells of x that `rows` do not read.
  template <class Finish>
  void multiply(Range rows, const T* x, int vectors, const Finish& finish) const {
    constexpr int kThreads = 128;
    const RowTeam team = team_for(vectors);
    const Index rows_in_block = kThreads / (team.vectors * team.ways);
    kernels::cuda::launch<multiply_rows<T, Finish>>(
        gpu_, {(rows.size() + rows_in_block - 1) / rows_in_block, kThreads}, view_, rows, x, vectors, team,
        finish);
  }

 private:
  [[nodiscard]] RowTeam team_for(int vectors) const {
    // With fewer blocks than this, a thread would spend longer on finding its row than on the row.
    constexpr Index kLeastBlocksForThread = 6;
    const Index mean_blocks = indices_.size() / (offsets_.size() - 1);
    RowTeam team{std::min<int>(kLanes, std::bit_ceil<unsigned>(vectors)), 1};
    while (team.vectors * team.ways < kLanes && 2 * team.ways * kLeastBlocksForThread <= mean_blocks) {
      team.ways *= 2;
    }
    return team;
  }

  Gpu gpu_;
  Buffer<Index> offsets_;
  Buffer<std::int32_t> indices_;
  Buffer<T> values_;
  SparseView<T> view_;
};

}  // namespace trivet::eigen::cuda
