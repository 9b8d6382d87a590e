#include "plugins/scale/statistics.hpp"

#include <array>
#include <functional>
#include <limits>
#include <utility>

#include "trivet/memory.hpp"

namespace trivet::scale {
namespace {

// Two numbers for each column.
using Totals = std::array<std::vector<double>, 2>;

// The totals of each piece of the rows. They begin as `start`, and take(first, second, column, value) takes
// in each cell. The pieces are fixed, so every device gives the same bits.
template <class Take>
std::vector<Totals> fold_pieces(const Array& points, const Device& device, std::array<double, 2> start,
                                const Take& take) {
  const Index grain = rows_per_task(points);
  std::vector<Totals> pieces((points.rows() + grain - 1) / grain);
  device.for_ranges(points.rows(), grain, [&](Range rows, int /*worker*/) {
    std::vector<double> first(points.columns(), start[0]);
    std::vector<double> second(points.columns(), start[1]);
    for_cells(points, rows, [take, a = first.data(), b = second.data()](Index /*row*/, Index c, double x) {
      take(a[c], b[c], c, x);
    });
    pieces[rows.begin / grain] = {std::move(first), std::move(second)};
  });
  return pieces;
}

// In order.
template <class Join>
std::vector<double> join_pieces(const std::vector<Totals>& pieces, int which, const Join& join) {
  std::vector<double> whole = pieces[0][which];
  for (const Totals& piece : std::span(pieces).subspan(1))
    std::ranges::transform(whole, piece[which], whole.begin(), join);
  return whole;
}

template <class Term>
std::vector<double> sum_columns(const Array& points, const Device& device, const Term& term) {
  const auto add = [term](double& sum, double& /*unused*/, Index c, double x) { sum += term(c, x); };
  return join_pieces(fold_pieces(points, device, {0, 0}, add), 0, std::plus());
}

double or_one(double spread) { return spread > 0 ? spread : 1; }

// std::nth_element, after partitions that have no branch to mispredict. They end with the first that parts
// badly.
template <class Place>
void select(Place begin, Place wanted, Place end) {
  constexpr Index kSamples = 31;
  for (Index size = end - begin; size > 8 * kSamples; size = end - begin) {
    std::array<double, kSamples> sample{};
    for (Index i = 0; i < kSamples; ++i) sample[i] = begin[i * size / kSamples];
    std::ranges::sort(sample);
    // A little towards the middle from the wanted place, so that the larger side is likely to go.
    const Index rank = (wanted - begin) * kSamples / size;
    const double pivot = sample[rank < kSamples / 2 ? rank + 3 : rank - 3];
    Place split = begin;
    for (Place next = begin; next != end; ++next) {
      const double value = std::exchange(*next, *split);
      *split = value;
      split += static_cast<Index>(value < pivot);
    }
    (wanted < split ? end : begin) = split;
    if (end - begin > size - size / 16) break;
  }
  std::nth_element(begin, wanted, end);
}

// Interpolates between the two nearest order statistics, which are among the values at these places.
// Reorders those.
double quantile(RawVector<double>& values, double share, Range places) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<Index>(position);
  const auto end = values.begin() + places.end;
  select(values.begin() + places.begin, below, end);
  const double excess = position - std::floor(position);
  return excess == 0 ? *below : std::lerp(*below, *std::min_element(below + 1, end), excess);
}

}  // namespace

std::vector<ColumnScale> least_and_range(const Array& points, const Device& device) {
  constexpr double kMost = std::numeric_limits<double>::max();
  constexpr auto kLower = [](double a, double b) { return b < a ? b : a; };
  constexpr auto kHigher = [](double a, double b) { return b > a ? b : a; };
  const auto pieces = fold_pieces(points, device, {kMost, -kMost},
                                  [=](double& least, double& most, Index /*column*/, double x) {
                                    least = kLower(least, x);
                                    most = kHigher(most, x);
                                  });
  const std::vector<double> least = join_pieces(pieces, 0, kLower);
  const std::vector<double> most = join_pieces(pieces, 1, kHigher);
  std::vector<ColumnScale> scales(points.columns());
  for (Index c = 0; c < points.columns(); ++c) scales[c] = {least[c], or_one(most[c] - least[c])};
  return scales;
}

// Sums run over offsets from the least value, and squares are taken in units of about the range. So a
// constant column has exactly no deviation, and no square overflows or vanishes.
std::vector<ColumnScale> mean_and_deviation(const Array& points, const Device& device) {
  std::vector<ColumnScale> scales = least_and_range(points, device);
  const auto n = static_cast<double>(points.rows());
  std::vector<double> centres(scales.size());
  std::vector<double> per_unit(scales.size());
  for (Index c = 0; c < points.columns(); ++c) {
    centres[c] = scales[c].centre;
    per_unit[c] = 1 / std::max(scales[c].spread, std::numeric_limits<double>::min());
  }
  const auto offset = [centre = centres.data()](Index c, double x) { return x - centre[c]; };
  const std::vector<double> offsets = sum_columns(points, device, offset);
  for (Index c = 0; c < points.columns(); ++c) centres[c] += offsets[c] / n;
  const std::vector<double> squares =
      sum_columns(points, device, [offset, per = per_unit.data()](Index c, double x) {
        const double deviation = offset(c, x) * per[c];
        return deviation * deviation;
      });
  for (Index c = 0; c < points.columns(); ++c)
    scales[c] = {centres[c], or_one(std::sqrt(squares[c] / n) / per_unit[c])};
  return scales;
}

std::vector<ColumnScale> median_and_quartile_range(const Array& points, const Device& device) {
  std::vector<ColumnScale> scales(points.columns());
  device.for_each(points.columns(), [&](Index c, int /*worker*/) {
    RawVector<double> values(points.rows());
    for (Index row = 0; row < points.rows(); ++row) values[row] = points(row, c);
    const Range all{0, points.rows()};
    const double median = quantile(values, 0.5, all);
    // Each half now holds its quartile's two values, unless they are too few.
    const Index middle = (all.end - 1) / 2;
    const bool halves = all.end >= 8;
    const double upper = quantile(values, 0.75, halves ? Range{middle, all.end} : all);
    scales[c] = {median, or_one(upper - quantile(values, 0.25, halves ? Range{0, middle} : all))};
  });
  return scales;
}

}  // namespace trivet::scale
