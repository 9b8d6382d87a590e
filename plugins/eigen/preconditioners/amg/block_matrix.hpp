// Block sparse row matrices in float32, which a multigrid hierarchy is made of, and their products (Gustavson
// 1978).
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/device.hpp"
#include "trivet/memory.hpp"

namespace trivet::eigen::amg {

// A node is a group of unknowns that are coarsened together.
struct BlockShape {
  Index rows = 0;     // in nodes
  Index columns = 0;  // in nodes
  int height = 1;     // unknowns in a row's node
  int width = 1;      // unknowns in a column's node
};

// CSR over nodes. A row's blocks are in no particular order, and each is stored column after column.
struct BlockMatrix : BlockShape {
  RawVector<Index> offsets;
  RawVector<std::int32_t> indices;
  RawVector<float> values;
  // Null unless the vectors that it multiplies are distributed. Its columns are then own nodes, and ghosts.
  std::shared_ptr<const Halo> halo;

  [[nodiscard]] Index blocks() const { return offsets[rows]; }
  [[nodiscard]] double bytes() const {
    return static_cast<double>(sizeof(Index) * rows + sizeof(float) * blocks() * (height * width + 1));
  }
  [[nodiscard]] Index unknowns() const { return rows * height; }
  [[nodiscard]] Index unknowns_read() const { return columns * width; }
  [[nodiscard]] float* block(Index at) { return values.data() + at * height * width; }
  [[nodiscard]] const float* block(Index at) const { return values.data() + at * height * width; }
  // Every row of a level's matrix has one.
  [[nodiscard]] float* diagonal_block(Index row) {
    return block(std::find(indices.begin() + offsets[row], indices.end(), row) - indices.begin());
  }
};

// A solid's aggregate has 6 rigid motions, and one with a hinge up to 9: on a porous solid the extra three
// save a third of the steps. The next level's aggregates hold several bodies, or one that bends.
inline constexpr int kLargestNode = 12;

// The size of the next level's nodes, where they grow.
constexpr int grown_size(int size) { return size < 3 ? 3 : std::min(3 * size, kLargestNode); }

// Calls `body` with the size of a node as a compile-time constant.
template <class Body>
decltype(auto) with_node_size(int size, const Body& body) {
  if (size == 1) return body(std::integral_constant<int, 1>{});
  if (size == 2) return body(std::integral_constant<int, 2>{});
  if (size == 3) return body(std::integral_constant<int, 3>{});
  if (size == 6) return body(std::integral_constant<int, 6>{});
  if (size == 9) return body(std::integral_constant<int, 9>{});
  if (size == kLargestNode) return body(std::integral_constant<int, kLargestNode>{});
  throw Failure("amg has no kernels for nodes of " + std::to_string(size) + " unknowns");
}

// Calls `body(fine, coarse)` with the sizes of two successive levels' nodes as compile-time constants.
template <class Body>
decltype(auto) with_node_sizes(int fine, int coarse, const Body& body) {
  return with_node_size(fine, [&](auto size) {
    if (coarse == fine) return body(size, size);
    return body(size, std::integral_constant<int, grown_size(decltype(size)::value)>{});
  });
}

// A row of a coarse level is as much work as hundreds of fine ones, so loops are cut into a fixed number of
// pieces, enough to balance many workers.
inline constexpr Index kPieces = 128;

inline Index piece_length(Index count) { return count / kPieces + 1; }

template <class Body>
void for_each_index(const Device& device, Index count, const Body& body) {
  device.for_ranges(count, piece_length(count), [&](Range range, int /*worker*/) {
    for (Index index = range.begin; index < range.end; ++index) body(index);
  });
}

// Numbers the distinct columns of one row after another, in the order in which they are met, after Gustavson.
// A worker keeps one. It takes its memory at the first row.
class alignas(64) RowPattern {
 public:
  // `visit(touch)` calls `touch(column)` for each block of the row, as often as it likes.
  template <class Visit>
  std::span<const std::int32_t> gather(Index columns, const Visit& visit) {
    marks_.resize(columns, 0);
    columns_.resize(columns + 1);
    std::int32_t* marks = marks_.data();
    std::int32_t* const first = columns_.data();
    std::int32_t* end = first;
    // Whether a column is new cannot be predicted, so this does not branch.
    visit([&](std::int32_t column) {
      *end = column;
      end += marks[column] >= 0 ? 1 : 0;
      marks[column] = -1;
    });
    for (std::int32_t place = 0; place < end - first; ++place) marks[first[place]] = place;
    return {first, end};
  }

  // Of a column in the row last gathered.
  [[nodiscard]] Index place(std::int32_t column) const { return marks_[column]; }

 private:
  RawVector<std::int32_t> marks_;  // negative only while a row is being gathered
  RawVector<std::int32_t> columns_;
};

// The blocks of the row last gathered.
struct RowBlocks {
  const RowPattern& pattern;
  float* values;
  Index cells;  // in a block

  float* operator()(std::int32_t column) const { return values + pattern.place(column) * cells; }
};

// How much a product fills is known only once its blocks are counted.
struct LevelsTooLarge : Failure {
  LevelsTooLarge()
      : Failure(
            "the coarse levels of amg fill in on this matrix, beyond the memory that this run may use. Allow "
            "more memory, or choose another preconditioner") {}
};
inline constexpr double kAnyBytes = std::numeric_limits<double>::infinity();

// Builds a matrix in two passes over its rows: one counts the blocks, one adds them up.
// `visit(row, worker, touch)` calls `touch(column)` for each of the row's blocks, as often as it likes.
// `fill(row, worker, block_at)` follows a visit of its row, and adds into those blocks, which start at zero.
template <class Visit, class Fill>
BlockMatrix assemble(const Device& device, const BlockShape& shape, const Visit& visit, const Fill& fill,
                     double most_bytes = kAnyBytes) {
  BlockMatrix matrix{shape, RawVector<Index>(shape.rows + 1)};
  std::vector<RowPattern> patterns(device.workers());
  const auto for_patterns = [&](const auto& body) {
    device.for_ranges(shape.rows, piece_length(shape.rows), [&](Range rows, int worker) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        body(row, worker,
             patterns[worker].gather(shape.columns, [&](auto touch) { visit(row, worker, touch); }));
      }
    });
  };
  for_patterns(
      [&](Index row, int /*worker*/, auto columns) { matrix.offsets[row + 1] = std::ssize(columns); });
  matrix.offsets[0] = 0;
  for (Index row = 0; row < shape.rows; ++row) matrix.offsets[row + 1] += matrix.offsets[row];

  if (matrix.bytes() > most_bytes) throw LevelsTooLarge();
  const Index cells = Index{shape.height} * shape.width;
  matrix.indices.resize(matrix.blocks());
  matrix.values.resize(matrix.blocks() * cells);
  for_patterns([&](Index row, int worker, auto columns) {
    std::ranges::copy(columns, matrix.indices.data() + matrix.offsets[row]);
    float* values = matrix.block(matrix.offsets[row]);
    std::fill_n(values, columns.size() * cells, 0.0F);
    fill(row, worker, RowBlocks{patterns[worker], values, cells});
  });
  return matrix;
}

// sum += left right, for blocks of Height x Inner and Inner x Width.
template <int Height, int Inner, int Width>
void add_block_product(const float* __restrict left, const float* __restrict right, float* __restrict sum) {
  // Compilers shuffle such short loops about, so the rows go four at a time by hand.
  using Four [[gnu::vector_size(16)]] = float;
  using Two [[gnu::vector_size(8)]] = float;
  const auto add_rows = [&]<class Rows>(int first) {
    for (int column = 0; column < Width; ++column) {
      Rows cells;
      std::memcpy(&cells, sum + column * Height + first, sizeof cells);
      for (int k = 0; k < Inner; ++k) {
        Rows part;
        std::memcpy(&part, left + k * Height + first, sizeof part);
        cells += part * right[column * Inner + k];
      }
      std::memcpy(sum + column * Height + first, &cells, sizeof cells);
    }
  };
  for (int first = 0; first + 4 <= Height; first += 4) add_rows.template operator()<Four>(first);
  if constexpr (Height % 4 >= 2) add_rows.template operator()<Two>(Height / 4 * 4);
  if constexpr (Height % 2 == 1) add_rows.template operator()<float>(Height - 1);
}

// R A, for a restriction R from the level of A to the next.
BlockMatrix product(const Device& device, const BlockMatrix& restriction, const BlockMatrix& matrix,
                    double most_bytes);

// R A P, where P has a row for each column of A. It holds one row of R A at a time: the whole would be larger
// than A.
BlockMatrix galerkin_product(const Device& device, const BlockMatrix& restriction, const BlockMatrix& matrix,
                             const BlockMatrix& prolongation, double most_bytes);

BlockMatrix transposed(const Device& device, const BlockMatrix& matrix);

// A matrix with one block of zeros in each row, on the diagonal.
BlockMatrix block_diagonal(const Device& device, Index nodes, int size);

}  // namespace trivet::eigen::amg
