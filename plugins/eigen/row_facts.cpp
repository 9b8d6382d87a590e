#include "plugins/eigen/row_facts.hpp"

#include <algorithm>
#include <vector>

namespace trivet::eigen {
namespace {

// The share of stored cells in the size x size blocks that hold any.
double block_fill(const Csr& matrix, int size) {
  constexpr Index kSampledNodes = 256;
  const Index nodes = matrix.rows / size;
  Index entries = 0;
  Index blocks = 0;
  std::vector<std::int32_t> neighbours;
  for (Index node = 0; node < nodes; node += (nodes / kSampledNodes) | 1) {
    neighbours.assign(matrix.columns + matrix.offsets[node * size],
                      matrix.columns + matrix.offsets[(node + 1) * size]);
    entries += std::ssize(neighbours);
    for (std::int32_t& column : neighbours) column /= size;
    std::ranges::sort(neighbours);
    blocks += std::unique(neighbours.begin(), neighbours.end()) - neighbours.begin();
  }
  return static_cast<double>(entries) / static_cast<double>(std::max<Index>(blocks, 1) * size * size);
}

}  // namespace

double entry(const Csr& matrix, Index row, Index column) {
  const auto columns = matrix.columns_of(row);
  const auto found = std::ranges::lower_bound(columns, column);
  return found != columns.end() && *found == column ? matrix.values_of(row)[found - columns.begin()] : 0;
}

RawVector<double> diagonal(const Device& device, const Csr& matrix) {
  RawVector<double> cells(matrix.rows);
  device.for_ranges(matrix.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    for (Index row = rows.begin; row < rows.end; ++row) cells[row] = entry(matrix, row, row);
  });
  return cells;
}

int node_size(const Csr& matrix) {
  // Pairs of neighbouring nodes, taken for one, fill up to 3/4 of their blocks in a grid; so even sizes must
  // be nearly full. Triples of scalar nodes fill half, and solids saved without their zeros about 2/3.
  constexpr double kNearlyFull = 0.85;
  constexpr double kMostlyFull = 0.6;
  for (const int size : {6, 3, 2}) {
    if (matrix.rows % size == 0 && block_fill(matrix, size) >= (size == 3 ? kMostlyFull : kNearlyFull)) {
      return size;
    }
  }
  return 1;
}

}  // namespace trivet::eigen
