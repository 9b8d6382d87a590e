// Kernels on tall blocks of vectors. Sums over rows are taken in a fixed order, so a run repeats exactly.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/cuda/sparse.cuh"

namespace trivet::eigen::cuda {
namespace {

using kernels::cuda::launch;
using kernels::cuda::shared_memory;

constexpr int kThreads = 256;
// Thread blocks that share a sum over rows: several for each multiprocessor of the largest GPUs.
constexpr Index kSummingBlocks = 1024;

Index pieces(Index count, Index length) { return (count + length - 1) / length; }

// One column of a block, or none.
struct Column {
  double* data = nullptr;
  int stride = 0;
  __device__ double& operator[](Index row) const { return data[row * stride]; }
};

// Blocks side by side, in a form that a kernel takes by value.
struct JoinedBlocks {
  Block blocks[kMostBlocks];
  int columns;

  explicit JoinedBlocks(Blocks parts) : columns(total_columns(parts)) { std::ranges::copy(parts, blocks); }

  [[nodiscard]] __device__ Column column(int number) const {
    Column found;
    for (const Block& block : blocks) {
      if (number >= 0 && number < block.columns) found = {block.data + number, block.columns};
      number -= block.columns;
    }
    return found;
  }
};

// Each thread block adds up one column of `partials`, which has as many columns as there are thread blocks.
__global__ void add_columns(const double* partials, Index rows, double* sums) {
  auto& tree = shared_memory<double[kThreads]>();
  double sum = 0;
  for (Index row = threadIdx.x; row < rows; row += blockDim.x) sum += partials[row * gridDim.x + blockIdx.x];
  tree[threadIdx.x] = sum;
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tree[threadIdx.x] += tree[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = tree[0];
}

std::vector<double> column_sums(const Gpu& gpu, const Buffer<double>& partials, Index columns) {
  const Buffer<double> sums(gpu, columns);
  const Index rows = partials.size() / columns;
  const int threads = std::bit_ceil<unsigned>(std::clamp<Index>(rows, kLanes, kThreads));
  launch<add_columns>(gpu, {columns, threads}, partials.data(), rows, sums.data());
  return sums.download();
}

// A thread block makes a square tile of the Gram matrix over one slice of the rows. It takes kTile rows at a
// time through shared memory, and each thread keeps 2 x 2 cells.
constexpr int kTile = 32;
static_assert(kTile * kTile == 4 * kThreads);

struct alignas(16) TileRows {
  double left[kTile][kTile];
  double right[kTile][kTile];
};

__global__ void gram_tiles(const JoinedBlocks left, const JoinedBlocks right, Index slices,
                           double* partials) {
  auto& [left_rows, right_rows] = shared_memory<TileRows>();
  const int across = (right.columns + kTile - 1) / kTile;
  const int tiles = gridDim.x / slices;
  const Index slice = blockIdx.x / tiles;
  const int first_left = blockIdx.x % tiles / across * kTile;
  const int first_right = blockIdx.x % tiles % across * kTile;
  const int lane = threadIdx.x % kTile;
  const Column left_column = left.column(first_left + lane);
  const Column right_column = right.column(first_right + lane);
  const int i = threadIdx.x / (kTile / 2) * 2;
  const int j = threadIdx.x % (kTile / 2) * 2;
  const bool inside = first_left + i < left.columns && first_right + j < right.columns;
  const Index rows = left.blocks[0].rows;
  double sums[2][2] = {};
  for (Index first = slice * kTile; first < rows; first += slices * kTile) {
    for (int row = threadIdx.x / kTile; row < kTile; row += kThreads / kTile) {
      left_rows[row][lane] = left_column.data && first + row < rows ? left_column[first + row] : 0;
      right_rows[row][lane] = right_column.data && first + row < rows ? right_column[first + row] : 0;
    }
    __syncthreads();
    for (int row = 0; inside && row < kTile; ++row) {
      for (int a = 0; a < 2; ++a) {
        for (int b = 0; b < 2; ++b) sums[a][b] += left_rows[row][i + a] * right_rows[row][j + b];
      }
    }
    __syncthreads();
  }
  for (int a = 0; a < 2; ++a) {
    for (int b = 0; b < 2; ++b) {
      if (first_left + i + a >= left.columns || first_right + j + b >= right.columns) continue;
      partials[(slice * left.columns + first_left + i + a) * right.columns + first_right + j + b] =
          sums[a][b];
    }
  }
}

// A thread makes one column of the product in kRowsTogether rows, so that it reads each coefficient once for
// all.
constexpr int kRowsTogether = 4;

__device__ void combine_rows(const JoinedBlocks& in, const double* coefficients, Block product,
                             Index thread) {
  const Index first = thread / product.columns * kRowsTogether;
  const int column = thread % product.columns;
  const double* coefficient = coefficients + column;
  double sums[kRowsTogether] = {};
  for (const Block& block : in.blocks) {
    for (int inner = 0; inner < block.columns; ++inner, coefficient += product.columns) {
      for (int r = 0; r < kRowsTogether; ++r) {
        if (first + r < product.rows)
          sums[r] += block.data[(first + r) * block.columns + inner] * *coefficient;
      }
    }
  }
  for (int r = 0; r < kRowsTogether; ++r) {
    if (first + r < product.rows) product.data[(first + r) * product.columns + column] = sums[r];
  }
}

}  // namespace

DenseMatrix CudaKernels::gram(Blocks left, Blocks right) {
  DenseMatrix result(total_columns(left), total_columns(right));
  if (result.cells.empty()) return result;
  const Index tiles = pieces(result.rows, kTile) * pieces(result.columns, kTile);
  const Index slices = std::min(pieces(kSummingBlocks, tiles), pieces(left.front().rows, kTile));
  const Buffer<double> partials(gpu_, slices * std::ssize(result.cells));
  launch<gram_tiles>(gpu_, {tiles * slices, kThreads}, JoinedBlocks(left), JoinedBlocks(right), slices,
                     partials.data());
  result.cells = column_sums(gpu_, partials, std::ssize(result.cells));
  return result;
}

// The product goes through memory of its own, since `out` may be `in`.
void CudaKernels::combine(Blocks in, const DenseMatrix& coefficients, Blocks out) {
  if (out.empty()) return;
  const Buffer<double> factors(gpu_, std::span(coefficients.cells));
  const Buffer<double> room(gpu_, out.front().rows * coefficients.columns);
  const Block product{room.data(), out.front().rows, coefficients.columns};
  for_each(gpu_, pieces(product.rows, kRowsTogether) * product.columns,
           [product, from = JoinedBlocks(in), by = factors.data()] __device__(Index thread) {
             combine_rows(from, by, product, thread);
           });
  for_each(gpu_, product.cells(), [product, to = JoinedBlocks(out)] __device__(Index cell) {
    to.column(cell % product.columns)[cell / product.columns] = product.data[cell];
  });
}

ResidualSquares CudaKernels::residuals(Block ax, Block bx, std::span<const double> values) {
  const Buffer<double> shifts(gpu_, values);
  // The threads are a whole number of rows, so each stays in its column as it strides over the block.
  const Index threads = std::min(ax.rows, pieces(kSummingBlocks * kThreads, ax.columns)) * ax.columns;
  const Buffer<double> partials(gpu_, 2 * threads);
  for_each(gpu_, threads, [=, shift = shifts.data(), squares = partials.data()] __device__(Index thread) {
    const Index column = thread % ax.columns;
    double residual_square = 0;
    double weighted_square = 0;
    for (Index cell = thread; cell < ax.rows * ax.columns; cell += threads) {
      const double weighted = bx.data[cell];
      const double residual = ax.data[cell] -= shift[column] * weighted;
      residual_square += residual * residual;
      weighted_square += weighted * weighted;
    }
    double* row = squares + 2 * (thread - column);
    row[column] = residual_square;
    row[ax.columns + column] = weighted_square;
  });
  const std::vector<double> sums = column_sums(gpu_, partials, Index{2} * ax.columns);
  return {{sums.begin(), sums.begin() + ax.columns}, {sums.begin() + ax.columns, sums.end()}};
}

void CudaKernels::pick(Block in, std::span<const Pick> picks, Block weights, Block out) {
  const Buffer<Pick> loaded(gpu_, picks);
  for_each(gpu_, out.cells(), [=, chosen = loaded.data()] __device__(Index cell) {
    const Index row = cell / out.columns;
    const Pick one = chosen[cell % out.columns];
    out.data[cell] =
        (weights.data ? weights.data[row] : 1) * one.factor * in.data[row * in.columns + one.column];
  });
}

}  // namespace trivet::eigen::cuda
