#include "plugins/scale/statistics.hpp"

#include <functional>
#include <limits>

#include "trivet/memory.hpp"

namespace trivet::scale {
namespace {

// Joins term(column, value) over each column. Pieces are fixed and joined in order, so every device gives the
// same bits.
template <class Term, class Join>
std::vector<double> fold_columns(const Array& points, const Device& device, double start, const Term& term,
                                 const Join& join) {
  const Index grain = rows_per_task(points);
  std::vector<std::vector<double>> pieces((points.rows() + grain - 1) / grain);
  device.for_ranges(points.rows(), grain, [&](Range rows, int /*worker*/) {
    std::vector<double> piece(points.columns(), start);
    for_cells(points, rows, [&](Index /*row*/, Index c, double x) { piece[c] = join(piece[c], term(c, x)); });
    pieces[rows.begin / grain] = std::move(piece);
  });
  std::vector<double> whole(points.columns(), start);
  for (const std::vector<double>& piece : pieces) std::ranges::transform(whole, piece, whole.begin(), join);
  return whole;
}

double or_one(double spread) { return spread > 0 ? spread : 1; }

// Interpolates between the two nearest order statistics. Reorders the values.
double quantile(RawVector<double>& values, double share) {
  const double position = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<Index>(position);
  std::ranges::nth_element(values, below);
  const double excess = position - std::floor(position);
  return excess == 0 ? *below : std::lerp(*below, *std::min_element(below + 1, values.end()), excess);
}

}  // namespace

std::vector<ColumnScale> least_and_range(const Array& points, const Device& device) {
  constexpr double kMost = std::numeric_limits<double>::max();
  const auto itself = [](Index /*column*/, double x) { return x; };
  const auto least =
      fold_columns(points, device, kMost, itself, [](double a, double b) { return std::min(a, b); });
  const auto most =
      fold_columns(points, device, -kMost, itself, [](double a, double b) { return std::max(a, b); });
  std::vector<ColumnScale> scales(points.columns());
  for (Index c = 0; c < points.columns(); ++c) scales[c] = {least[c], or_one(most[c] - least[c])};
  return scales;
}

// Sums run over offsets from the least value, and squares are taken in units of the range. So a constant
// column has exactly no deviation, and no square overflows or vanishes.
std::vector<ColumnScale> mean_and_deviation(const Array& points, const Device& device) {
  std::vector<ColumnScale> scales = least_and_range(points, device);
  const auto n = static_cast<double>(points.rows());
  const auto offsets = fold_columns(
      points, device, 0, [&](Index c, double x) { return x - scales[c].centre; }, std::plus());
  for (Index c = 0; c < points.columns(); ++c) scales[c].centre += offsets[c] / n;
  const auto square = [&](Index c, double x) {
    const double deviation = (x - scales[c].centre) / scales[c].spread;
    return deviation * deviation;
  };
  const auto squares = fold_columns(points, device, 0, square, std::plus());
  for (Index c = 0; c < points.columns(); ++c)
    scales[c].spread = or_one(scales[c].spread * std::sqrt(squares[c] / n));
  return scales;
}

std::vector<ColumnScale> median_and_quartile_range(const Array& points, const Device& device) {
  std::vector<ColumnScale> scales(points.columns());
  device.for_each(points.columns(), [&](Index c, int /*worker*/) {
    RawVector<double> values(points.rows());
    for (Index row = 0; row < points.rows(); ++row) values[row] = points(row, c);
    scales[c] = {quantile(values, 0.5), or_one(quantile(values, 0.75) - quantile(values, 0.25))};
  });
  return scales;
}

}  // namespace trivet::scale
