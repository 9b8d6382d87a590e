#include "plugins/score/contingency.hpp"

#include <algorithm>

namespace trivet::score {

Index Contingency::rows() const {
  Index sum = 0;
  for (const Cell& cell : cells) sum += cell.count;
  return sum;
}

Contingency cross_tabulate(std::vector<Index> truth, Index true_classes, std::span<const Index> predicted,
                           Index predicted_classes) {
  Contingency table{true_classes, predicted_classes};
  const auto add = [&](Index place, Index count) {
    table.cells.push_back({place / predicted_classes, place % predicted_classes, count});
  };
  std::vector<Index> places = std::move(truth);  // of each row, in the dense table
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = places[i] * predicted_classes + predicted[i];
  table.cells.reserve(std::min(true_classes * predicted_classes, std::ssize(places)));
  if (true_classes * predicted_classes <= std::ssize(places)) {
    std::vector<Index> counts(true_classes * predicted_classes);
    for (const Index place : places) ++counts[place];
    for (Index place = 0; place < std::ssize(counts); ++place) {
      if (counts[place] > 0) add(place, counts[place]);
    }
    return table;
  }
  std::ranges::sort(places);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i == 0 || places[i] != places[i - 1]) add(places[i], 0);
    ++table.cells.back().count;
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
  for (const Contingency::Cell& cell : table.cells) {
    true_sizes[cell.truth] += cell.count;
    predicted_sizes[cell.predicted] += cell.count;
    both += pairs(cell.count);
  }
  __int128_t in_truth = 0;
  __int128_t in_prediction = 0;
  for (const Index size : true_sizes) in_truth += pairs(size);
  for (const Index size : predicted_sizes) in_prediction += pairs(size);
  if (both == in_truth && both == in_prediction) return 1;
  const __int128_t all = pairs(table.rows());
  const __int128_t chance = 2 * in_truth * in_prediction;
  return static_cast<double>(2 * all * both - chance) /
         static_cast<double>(all * (in_truth + in_prediction) - chance);
}

}  // namespace trivet::score
