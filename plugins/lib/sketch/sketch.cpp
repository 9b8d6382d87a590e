#include "plugins/lib/sketch/sketch.hpp"

#include <algorithm>

#include "plugins/lib/sketch/principal_axes.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kStride = kSketchWidth + 1;

void weigh_principal_axes(const CentredSample& sample, std::vector<double>& weights) {
  const Index count = sample.columns <= kSketchWidth ? sample.columns : kSketchWidth - 1;
  const std::vector<double> axes = principal_axes(sample, count);
  for (Index c = 0; c < sample.columns; ++c) std::copy_n(&axes[c * count], count, &weights[c * kStride]);
}

void weigh_adjacent_columns(Index columns, int width, std::vector<double>& weights) {
  for (Index c = 0; c < columns; ++c) weights[c * kStride + c * width / columns] = 1;
}

void weigh_widest_columns(const CentredSample& sample, int width, std::vector<double>& weights) {
  std::vector<double> spread(sample.columns);
  for (Index i = 0; i < sample.rows; ++i) {
    for (Index c = 0; c < sample.columns; ++c) spread[c] += std::abs(sample.cells[i * sample.columns + c]);
  }
  for (Index a = 0; a < width; ++a) {
    const auto widest = std::ranges::max_element(spread);
    weights[(widest - spread.begin()) * kStride + a] = 1;
    *widest = -1;
  }
}

double scale_for(const CentredSample& sample) {
  std::vector<double> sizes;
  for (Index i = 0; i < sample.rows; ++i) {
    double size = 0;
    for (Index c = 0; c < sample.columns; ++c)
      size = accumulate(Norm::kMax, size, sample.cells[i * sample.columns + c]);
    if (size > kUnderflowDistance) sizes.push_back(size);
  }
  if (sizes.empty()) return 1;
  const auto median = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, median);
  return std::scalbn(1.0, -std::ilogb(*median));
}

}  // namespace

Sketcher::Sketcher(const Points& points, bool quick) {
  constexpr Index kQuickSample = 16;
  const CentredSample sample = quick ? CentredSample(points, kQuickSample) : CentredSample(points);
  // Relative to the point's distance from the centre, float32 moves a sketch by 2^-24, and float64 by the
  // rounding share r for each axis. The last coordinate is the root of a difference of squares that errs by
  // 16 r, so it errs by 4 sqrt(r).
  const double error_share = 0x1p-23 + 5 * std::sqrt(rounding_share(points.columns()));
  rule_ = {points.norm(), points.columns(), scale_for(sample), error_share};
  map_ = {sample.centre, std::vector<double>(points.columns() * kStride)};
  if (rule_.norm == Norm::kL2 && !quick) weigh_principal_axes(sample, map_.weights);
  if (rule_.norm == Norm::kL1) weigh_adjacent_columns(sample.columns, width(), map_.weights);
  if (rule_.norm == Norm::kMax) weigh_widest_columns(sample, width(), map_.weights);
}

}  // namespace trivet::kernels
