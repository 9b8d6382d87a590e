#include "plugins/lib/linalg/distribution/collectives.hpp"

#include <algorithm>

#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::linalg {

void broadcast_from_first(const Communicator& ranks, std::initializer_list<DenseMatrix*> matrices,
                          std::span<double> numbers) {
  if (ranks.ranks() == 1) return;
  std::vector<int> shapes;
  for (const DenseMatrix* matrix : matrices) shapes.insert(shapes.end(), {matrix->rows, matrix->columns});
  ranks.broadcast<int>(shapes);
  std::vector<double> cells(numbers.begin(), numbers.end());
  auto shape = shapes.begin();
  for (DenseMatrix* matrix : matrices) {
    if (ranks.rank() > 0) *matrix = DenseMatrix(shape[0], shape[1]);
    shape += 2;
    cells.insert(cells.end(), matrix->cells.begin(), matrix->cells.end());
  }
  ranks.broadcast<double>(cells);
  auto next = std::ranges::copy_n(cells.begin(), std::ssize(numbers), numbers.begin()).in;
  for (DenseMatrix* matrix : matrices)
    next = std::ranges::copy_n(next, std::ssize(matrix->cells), matrix->cells.begin()).in;
}

// In rounds, so that the matrix is not held twice.
void complete_rows(const Communicator& ranks, std::span<const std::int32_t> mine, std::span<double> cells,
                   Index width) {
  constexpr Index kCellsInRound = 1 << 17;
  const Index rows_in_round = kCellsInRound / width / ranks.ranks() + 1;
  while (on_any_rank(ranks, !mine.empty())) {
    const Index count = std::min(std::ssize(mine), rows_in_round);
    RawVector<double> own(count * width);
    for (Index i = 0; i < count; ++i) std::copy_n(&cells[mine[i] * width], width, &own[i * width]);
    const RankRanges ranges = rank_ranges(ranks, count);
    const RawVector<std::int32_t> rows = ranges.joined(mine.data());
    const RawVector<double> all = ranges.joined(own.data(), width);
    for (Index i = 0; i < ranges.total(); ++i) std::copy_n(&all[i * width], width, &cells[rows[i] * width]);
    mine = mine.subspan(count);
  }
}

}  // namespace trivet::linalg
