#include "plugins/kernels/sketch.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/kernels/principal_axes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/sketch.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A lane is a coordinate, and nothing is fused, so every target adds the same terms in the same order.
template <Norm kNorm, class T>
HWY_INLINE double project_cells(const Sketcher::Map& map, const T* row, double* coordinates) {
  constexpr int kWidth = kSketchWidth + 1;
  const hn::CappedTag<double, kWidth> d;
  constexpr int kLanes = hn::MaxLanes(d);
  constexpr int kVectors = kWidth / kLanes;
  std::array<hn::Vec<decltype(d)>, kVectors> sums;
  sums.fill(hn::Zero(d));
  double total = 0;
  const double* weights = map.weights.data();
  for (std::size_t c = 0; c < map.centre.size(); ++c, weights += kWidth) {
    const double offset = row[c] - map.centre[c];
    total = accumulate(kNorm, total, offset);
    for (Index v = 0; v < kVectors; ++v) sums[v] += hn::Set(d, offset) * hn::LoadU(d, weights + v * kLanes);
  }
  for (Index v = 0; v < kVectors; ++v) hn::StoreU(sums[v], d, coordinates + v * kLanes);
  return total;
}

template <class T>
HWY_INLINE double project(const Sketcher& sketcher, const T* row, double* coordinates) {
  if (sketcher.rule().norm == Norm::kL2) return project_cells<Norm::kL2>(sketcher.map(), row, coordinates);
  if (sketcher.rule().norm == Norm::kL1) return project_cells<Norm::kL1>(sketcher.map(), row, coordinates);
  return project_cells<Norm::kMax>(sketcher.map(), row, coordinates);
}

double sketch_row(const Sketcher& sketcher, const Points& points, Index row, Sketch& sketch) {
  std::array<double, kSketchWidth + 1> coordinates;
  const double total = points.visit([&](const auto* cells) HWY_ATTR {
    return project(sketcher, cells + row * points.columns(), coordinates.data());
  });
  return sketcher.rule().finish(coordinates.data(), total, sketch.data());
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {
namespace {

HWY_EXPORT(sketch_row);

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
    if (size > kUnderflowGap) sizes.push_back(size);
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
  // Relative to the point's gap from the centre, float32 moves a sketch by 2^-24, and float64 by the rounding
  // share r for each axis. The last coordinate is the root of a difference of squares that errs by 16 r, so
  // it errs by 4 sqrt(r).
  const double error_share = 0x1p-23 + 5 * std::sqrt(rounding_share(points.columns()));
  rule_ = {points.norm(), points.columns(), scale_for(sample), error_share};
  map_ = {sample.centre, std::vector<double>(points.columns() * kStride)};
  if (rule_.norm == Norm::kL2 && !quick) weigh_principal_axes(sample, map_.weights);
  if (rule_.norm == Norm::kL1) weigh_adjacent_columns(sample.columns, width(), map_.weights);
  if (rule_.norm == Norm::kMax) weigh_widest_columns(sample, width(), map_.weights);
}

double Sketcher::sketch(const Points& points, Index row, Sketch& sketch) const {
  return HWY_DYNAMIC_DISPATCH(sketch_row)(*this, points, row, sketch);
}

}  // namespace trivet::kernels
#endif
