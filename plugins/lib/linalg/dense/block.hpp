// Dense matrices of float64: tall blocks of vectors in a backend's memory, and the small matrices on the
// host.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace trivet::linalg {

// A borrowed block of vectors, row after row with no padding. Only kernels read `data`.
struct Block {
  double* data = nullptr;
  std::int64_t rows = 0;
  int columns = 0;

  [[nodiscard]] std::int64_t cells() const { return rows * columns; }
};

// Blocks with equal rows that stand side by side as one wide block. None has zero columns.
using Blocks = std::span<const Block>;

// Kernels may rely on this: LOBPCG passes [X P W].
inline constexpr std::size_t kMostBlocks = 3;

inline int total_columns(Blocks blocks) {
  int columns = 0;
  for (const Block& block : blocks) {
    columns += block.columns;
  }
  return columns;
}

// Those of the blocks that have columns.
inline std::vector<Block> side_by_side(std::initializer_list<Block> blocks) {
  std::vector<Block> kept;
  for (const Block& block : blocks) {
    if (block.columns > 0) kept.push_back(block);
  }
  return kept;
}

// A small host matrix, row after row.
struct DenseMatrix {
  int rows = 0;
  int columns = 0;
  std::vector<double> cells;

  DenseMatrix() = default;
  DenseMatrix(int row_count, int column_count)
      : rows(row_count), columns(column_count), cells(static_cast<std::size_t>(row_count) * column_count) {}

  double& operator()(int row, int column) { return cells[static_cast<std::size_t>(row) * columns + column]; }
  double operator()(int row, int column) const {
    return cells[static_cast<std::size_t>(row) * columns + column];
  }
};

}  // namespace trivet::linalg
