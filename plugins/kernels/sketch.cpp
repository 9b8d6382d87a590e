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

template <Norm kNorm, class T>
double sketch_cells(const Sketcher::Map& map, const T* row, Sketch& sketch) {
  std::array<double, kSketchWidth + 1> coordinates;
  const double total = project_cells<kNorm>(map, row, coordinates.data());
  // Squares of coordinates this large still add up in float32. Clamping lengthens no difference.
  constexpr double kMost = 0x1p50;
  const auto narrow = [&](double x) {
    return static_cast<float>(std::min(std::max(x * map.scale, -kMost), kMost));
  };
  for (int a = 0; a < kSketchWidth; ++a) sketch[a] = narrow(coordinates[a]);
  if (kNorm == Norm::kL2 && map.centre.size() > kSketchWidth) {
    double rest = total;
    for (int a = 0; a < kSketchWidth - 1; ++a) rest -= coordinates[a] * coordinates[a];
    sketch.back() = narrow(std::sqrt(std::max(rest, 0.0)));
  }
  return gap_of_total(kNorm, total);
}

template <class T>
double sketch_row_of(const Sketcher::Map& map, const T* row, Sketch& sketch) {
  if (map.norm == Norm::kL2) return sketch_cells<Norm::kL2>(map, row, sketch);
  if (map.norm == Norm::kL1) return sketch_cells<Norm::kL1>(map, row, sketch);
  return sketch_cells<Norm::kMax>(map, row, sketch);
}

double sketch_row(const Sketcher::Map& map, const Points& points, Index row, Sketch& sketch) {
  return points.visit(
      [&](const auto* cells) { return sketch_row_of(map, cells + row * points.columns(), sketch); });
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

Sketcher::Sketcher(const Points& points)
    : map_{.norm = points.norm(), .weights = std::vector<double>(points.columns() * kStride)},
      width_(static_cast<int>(std::min<Index>(points.columns(), kSketchWidth))),
      // Relative to the point's gap from the centre, float32 moves a sketch by 2^-24, and float64 by the
      // rounding share r for each axis. The last coordinate is the root of a difference of squares that errs
      // by 16 r, so it errs by 4 sqrt(r).
      error_share_(0x1p-23 + 5 * std::sqrt(rounding_share(points.columns()))) {
  const CentredSample sample(points);
  map_.centre = sample.centre;
  map_.scale = scale_for(sample);
  if (map_.norm == Norm::kL2) weigh_principal_axes(sample, map_.weights);
  if (map_.norm == Norm::kL1) weigh_adjacent_columns(sample.columns, width_, map_.weights);
  if (map_.norm == Norm::kMax) weigh_widest_columns(sample, width_, map_.weights);
}

double Sketcher::sketch(const Points& points, Index row, Sketch& sketch) const {
  return HWY_DYNAMIC_DISPATCH(sketch_row)(map_, points, row, sketch);
}

// The exact sketches are at most `gap` apart. The query's errs by e x from_centre, where e is the error
// share, and the point's by e x (from_centre + gap). Summing kSketchWidth float32 terms adds a share under
// 2^-19, and values too small for float32 move by less than 2^-60, whose square is still a normal number.
float Sketcher::reach(double gap, double from_centre) const {
  const double exact = gap + 2 * error_share_ * (from_centre + gap) + kUnderflowGap;
  constexpr double kMost = 0x1p60;  // beyond every gap between clamped sketches
  return static_cast<float>(std::min(exact * map_.scale * (1 + 0x1p-18) + 0x1p-60, kMost));
}

}  // namespace trivet::kernels
#endif
