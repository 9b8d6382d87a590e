#include "plugins/lib/linalg/sparse/structure.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace trivet::linalg {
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
  for_each_row(device, {0, matrix.rows}, [&](Index row) { cells[row] = entry(matrix, row, row); });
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

double run_length(const Csr& matrix) {
  constexpr Index kSamples = 64;
  constexpr Index kRowsInSample = 6;  // holds whole nodes of any size
  double rows = 1;
  double runs = 1;
  for (Index first = 1; first + kRowsInSample <= matrix.rows;
       first += matrix.rows / kSamples + kRowsInSample) {
    for (Index row = first; row < first + kRowsInSample; ++row, ++rows) {
      runs += std::ranges::equal(matrix.columns_of(row), matrix.columns_of(row - 1)) ? 0 : 1;
    }
  }
  return rows / runs;
}

// Finite elements for diffusion have a few small positive links; plates, frames and solids have as many as
// negative ones.
bool diffusion_like(const Csr& matrix) {
  constexpr double kMostPositiveShare = 0.2;
  constexpr Index kSampledRows = 1000;
  const auto root = [&](Index row) { return std::sqrt(entry(matrix, row, row)); };
  double positive = 0;
  double all = 0;
  for (Index row = 0; row < matrix.rows; row += matrix.rows / kSampledRows + 1) {
    const double own_root = root(row);
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (matrix.columns[at] == row) continue;
      const double link = matrix.values[at] / own_root / root(matrix.columns[at]);
      positive += std::max(link, 0.0);
      all += std::abs(link);
    }
  }
  return positive <= kMostPositiveShare * all;
}

}  // namespace trivet::linalg
