#include "plugins/score/contingency.hpp"

#include <algorithm>

namespace trivet::score {

Contingency count_meetings(std::span<const Index> truth, Index true_classes, std::span<const Index> predicted,
                           Index predicted_classes) {
  Contingency table{true_classes, predicted_classes};
  const auto add = [&](Index cell, Index count) {
    table.meetings.push_back({cell / predicted_classes, cell % predicted_classes, count});
  };
  std::vector<Index> cells(truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) cells[i] = truth[i] * predicted_classes + predicted[i];
  if (true_classes * predicted_classes <= std::ssize(cells)) {
    std::vector<Index> counts(true_classes * predicted_classes);
    for (const Index cell : cells) ++counts[cell];
    for (Index cell = 0; cell < std::ssize(counts); ++cell) {
      if (counts[cell] > 0) add(cell, counts[cell]);
    }
    return table;
  }
  std::ranges::sort(cells);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i == 0 || cells[i] != cells[i - 1]) add(cells[i], 0);
    ++table.meetings.back().count;
  }
  return table;
}

// With t, p and b the pairs of rows that lie together in the truth, in the prediction and in both, out of N:
// (b - t p / N) / ((t + p) / 2 - t p / N). Multiplied by 2 N, both sides are integers.
double adjusted_rand(const Contingency& table) {
  const auto pairs = [](Index rows) { return __int128_t{rows} * (rows - 1) / 2; };
  std::vector<Index> true_sizes(table.true_classes);
  std::vector<Index> predicted_sizes(table.predicted_classes);
  __int128_t both = 0;
  Index rows = 0;
  for (const Meeting& meeting : table.meetings) {
    true_sizes[meeting.truth] += meeting.count;
    predicted_sizes[meeting.predicted] += meeting.count;
    both += pairs(meeting.count);
    rows += meeting.count;
  }
  __int128_t in_truth = 0;
  __int128_t in_prediction = 0;
  for (const Index size : true_sizes) in_truth += pairs(size);
  for (const Index size : predicted_sizes) in_prediction += pairs(size);
  if (both == in_truth && both == in_prediction) return 1;
  const __int128_t chance = 2 * in_truth * in_prediction;
  return static_cast<double>(2 * pairs(rows) * both - chance) /
         static_cast<double>(pairs(rows) * (in_truth + in_prediction) - chance);
}

}  // namespace trivet::score
