#include "plugins/eigen/sharing.hpp"

namespace trivet::eigen {
namespace {

struct Summary {
  Index component = 0;
  Index readings = 0;
  Index steps = 0;
  Index letters = 0;  // in the preconditioner's name
};

template <class Items>
void append(const Items& items, std::vector<typename Items::value_type>& all) {
  all.insert(all.end(), items.begin(), items.end());
}

template <class Items, class Iterator>
void take(Iterator& next, Index count, Items& items) {
  items.assign(next, next + count);
  next += count;
}

}  // namespace

void share_readings(const Communicator& ranks, std::span<const std::int32_t> holders,
                    std::vector<Pairs>& solved) {
  if (ranks.ranks() == 1) return;
  std::vector<Summary> summaries;
  std::vector<Reading> readings;
  std::vector<double> history;
  std::vector<char> names;
  for (Index component = 0; component < std::ssize(solved); ++component) {
    if (holders[component] != ranks.rank()) continue;
    const Pairs& pairs = solved[component];
    summaries.push_back(
        {component, std::ssize(pairs.readings), std::ssize(pairs.history), std::ssize(pairs.preconditioner)});
    append(pairs.readings, readings);
    append(pairs.history, history);
    append(pairs.preconditioner, names);
  }
  readings = ranks.all_gather(std::move(readings));
  history = ranks.all_gather(std::move(history));
  names = ranks.all_gather(std::move(names));
  auto next_reading = readings.begin();
  auto next_step = history.begin();
  auto next_letter = names.begin();
  for (const Summary& summary : ranks.all_gather(std::move(summaries))) {
    Pairs& pairs = solved[summary.component];
    take(next_reading, summary.readings, pairs.readings);
    take(next_step, summary.steps, pairs.history);
    take(next_letter, summary.letters, pairs.preconditioner);
  }
}

void agree(const Communicator& ranks, std::initializer_list<Small*> matrices, std::span<double> numbers) {
  if (ranks.ranks() == 1) return;
  std::vector<int> shapes;
  for (const Small* matrix : matrices) shapes.insert(shapes.end(), {matrix->rows, matrix->columns});
  ranks.broadcast<int>(shapes);
  std::vector<double> cells(numbers.begin(), numbers.end());
  auto shape = shapes.begin();
  for (Small* matrix : matrices) {
    if (ranks.rank() > 0) *matrix = Small(shape[0], shape[1]);
    shape += 2;
    append(matrix->cells, cells);
  }
  ranks.broadcast<double>(cells);
  auto next = std::ranges::copy_n(cells.begin(), std::ssize(numbers), numbers.begin()).in;
  for (Small* matrix : matrices) take(next, std::ssize(matrix->cells), matrix->cells);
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
    const Shares shares = shares_of(ranks, count);
    const RawVector<std::int32_t> rows = shares.joined(mine.data());
    const RawVector<double> all = shares.joined(own.data(), width);
    for (Index i = 0; i < shares.total(); ++i) std::copy_n(&all[i * width], width, &cells[rows[i] * width]);
    mine = mine.subspan(count);
  }
}

}  // namespace trivet::eigen
