#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

#include <numeric>
#include <utility>

namespace trivet::eigen::amg {
namespace {

// A row of blocks, wherever it is held.
struct Row {
  std::span<const std::int32_t> columns;
  const float* values;
};

Row row_of(const BlockMatrix& matrix, Index row) {
  const std::int32_t* indices = matrix.indices.data();
  return {{indices + matrix.offsets[row], indices + matrix.offsets[row + 1]},
          matrix.block(matrix.offsets[row])};
}

template <class Touch>
void visit_row_product(std::span<const std::int32_t> left, const BlockMatrix& right, const Touch& touch) {
  for (const std::int32_t inner : left) {
    for (const std::int32_t column : row_of(right, inner).columns) touch(column);
  }
}

// sums += left right. It alone is compiled for each size of block.
template <int Height, int Inner, int Width>
void add_row_product(Row left, const BlockMatrix& right, const RowBlocks& sums) {
  const RowBlocks block_at{sums.pattern, sums.values, Height * Width};
  for (const std::int32_t inner : left.columns) {
    Row row = row_of(right, inner);
    for (const std::int32_t column : row.columns) {
      add_block_product<Height, Inner, Width>(left.values, row.values, block_at(column));
      row.values += Inner * Width;
    }
    left.values += Height * Inner;
  }
}

struct RowProducts {
  decltype(&add_row_product<1, 1, 1>) with_matrix;        // a row of R times A
  decltype(&add_row_product<1, 1, 1>) with_prolongation;  // a row of R A times P
};

RowProducts row_products(const BlockMatrix& restriction) {
  return with_node_sizes(restriction.width, restriction.height, [](auto fine, auto coarse) {
    return RowProducts{add_row_product<coarse, fine, fine>, add_row_product<coarse, fine, coarse>};
  });
}

// A worker's row of R A.
struct HalfProduct {
  RowPattern pattern;
  std::span<const std::int32_t> columns;
  std::vector<float> values;
};

}  // namespace

BlockMatrix product(const Device& device, const BlockMatrix& restriction, const BlockMatrix& matrix,
                    double most_bytes) {
  const RowProducts add = row_products(restriction);
  return assemble(
      device, restriction,
      [&](Index row, int /*worker*/, const auto& touch) {
        visit_row_product(row_of(restriction, row).columns, matrix, touch);
      },
      [&](Index row, int /*worker*/, const RowBlocks& sums) {
        add.with_matrix(row_of(restriction, row), matrix, sums);
      },
      most_bytes);
}

BlockMatrix galerkin_product(const Device& device, const BlockMatrix& restriction, const BlockMatrix& matrix,
                             const BlockMatrix& prolongation, double most_bytes) {
  const RowProducts add = row_products(restriction);
  const Index cells = Index{restriction.height} * restriction.width;
  std::vector<HalfProduct> halves(device.workers());
  return assemble(
      device, {restriction.rows, prolongation.columns, restriction.height, restriction.height},
      [&](Index row, int worker, const auto& touch) {
        HalfProduct& half = halves[worker];
        half.columns = half.pattern.gather(matrix.columns, [&](const auto& touch_fine) {
          visit_row_product(row_of(restriction, row).columns, matrix, touch_fine);
        });
        visit_row_product(half.columns, prolongation, touch);
      },
      [&](Index row, int worker, const RowBlocks& sums) {
        HalfProduct& half = halves[worker];
        half.values.assign(half.columns.size() * cells, 0);
        add.with_matrix(row_of(restriction, row), matrix, {half.pattern, half.values.data(), cells});
        add.with_prolongation({half.columns, half.values.data()}, prolongation, sums);
      },
      most_bytes);
}

BlockMatrix transposed(const Device& device, const BlockMatrix& matrix) {
  BlockMatrix result{{matrix.columns, matrix.rows, matrix.width, matrix.height},
                     RawVector<Index>(matrix.columns + 1),
                     RawVector<std::int32_t>(matrix.blocks()),
                     RawVector<float>(matrix.values.size())};
  // A counting sort. Each worker takes a slab of rows, and has its own cursor into every row of the result.
  constexpr Index kMostSlabs = 8;  // with more, the cursors would outweigh the matrix
  const Index slabs = std::min<Index>(device.workers(), kMostSlabs);
  const auto first_row = [&](Index slab) { return matrix.rows * slab / slabs; };
  std::vector<RawVector<std::int32_t>> cursors(slabs);
  device.for_each(slabs, [&](Index slab, int /*worker*/) {
    cursors[slab].assign(matrix.columns, 0);
    for (Index at = matrix.offsets[first_row(slab)]; at < matrix.offsets[first_row(slab + 1)]; ++at) {
      ++cursors[slab][matrix.indices[at]];
    }
  });
  for_each_index(device, matrix.columns, [&](Index column) {
    std::int32_t length = 0;
    for (auto& cursor : cursors) length += std::exchange(cursor[column], length);
    result.offsets[column + 1] = length;
  });
  result.offsets[0] = 0;
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  device.for_each(slabs, [&](Index slab, int /*worker*/) {
    for (Index row = first_row(slab); row < first_row(slab + 1); ++row) {
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        const Index to = result.offsets[matrix.indices[at]] + cursors[slab][matrix.indices[at]]++;
        result.indices[to] = static_cast<std::int32_t>(row);
        for (int i = 0; i < matrix.height; ++i) {
          for (int j = 0; j < matrix.width; ++j) {
            result.block(to)[i * matrix.width + j] = matrix.block(at)[j * matrix.height + i];
          }
        }
      }
    }
  });
  return result;
}

BlockMatrix block_diagonal(const Device& device, Index nodes, int size) {
  BlockMatrix matrix{{nodes, nodes, size, size},
                     RawVector<Index>(nodes + 1),
                     RawVector<std::int32_t>(nodes),
                     RawVector<float>(nodes * size * size)};
  matrix.offsets[0] = 0;
  for_each_index(device, nodes, [&](Index node) {
    matrix.offsets[node + 1] = node + 1;
    matrix.indices[node] = static_cast<std::int32_t>(node);
    std::fill_n(matrix.block(node), size * size, 0.0F);
  });
  return matrix;
}

}  // namespace trivet::eigen::amg
