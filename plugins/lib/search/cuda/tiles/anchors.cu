#include "plugins/lib/search/cuda/tiles/anchors.hpp"

#include "plugins/lib/base/cuda/launch.cuh"

namespace trivet::kernels::cuda {
namespace {

__device__ double scaled_square(const Rows& a, Index i, const Rows& b, Index j, double scale) {
  const double distance = reduced_between(Norm::kL2, a, i, b, j) * scale;
  return distance * distance;
}

// Draws `size` sites evenly, and gives the distances between them, with infinity on the diagonal.
std::vector<double> measure_sample(const Gpu& gpu, const Selection& sites, Int* sample, Index size) {
  const Buffer<double> table(gpu, size * size);
  for_each(gpu, table.size(), [=, table = table.data()] __device__(Index cell) {
    const Index a = sites.number(cell / size * sites.count / size);
    const Index b = sites.number(cell % size * sites.count / size);
    if (a == b) sample[cell / size] = static_cast<Int>(a);
    table[cell] = a == b ? kInfinity : reduced_between(Norm::kL2, sites.rows, a, sites.rows, b);
  });
  return table.download();
}

}  // namespace

Anchors::Anchors(const Gpu& gpu, const Selection& sites)
    : points_(sites.rows), rows_(gpu, 0), scale_(sites.scale) {
  // A ball's radius, in usual distances between neighbours in the sample. From so far, rounding blurs those
  // by a percent or two.
  constexpr double kRadius = 8;
  const Index size = std::min<Index>(sites.count, 4 * kMostAnchors);
  const Buffer<Int> sample(gpu, size);
  const std::vector<double> distances = measure_sample(gpu, sites, sample.data(), size);
  std::vector<double> nearest(size);
  for (Index i = 0; i < size; ++i)
    nearest[i] = std::ranges::min(std::span(distances).subspan(i * size, size));
  std::vector<double> sorted = nearest;
  std::ranges::sort(sorted);
  const double radius = kRadius * sorted[size / 2];
  std::vector<Int> chosen;
  for (Int i = 0; i < size && chosen.size() < kMostAnchors; ++i) {
    const auto covers = [&](Int anchor) { return distances[i * size + anchor] <= radius; };
    // A lone outlier gains nothing by an anchor.
    if (nearest[i] <= radius && std::ranges::none_of(chosen, covers)) chosen.push_back(i);
  }
  if (chosen.size() < 2) return;
  const std::vector<Int> rows = sample.download();
  for (Int& anchor : chosen) anchor = rows[anchor];
  rows_ = Buffer<Int>(gpu, chosen);
  scale_ = frame_scale(radius);
}

AnchoredRows Anchors::round(const Gpu& gpu, Selection rows, int slabs, Operand operand) const {
  const int anchors = count();
  if (anchors == 0) return {round_rows(gpu, rows, slabs, operand), {gpu, 0}, {gpu, 0}};
  Buffer<Int> nearest(gpu, rows.padded_count());
  Buffer<float> terms(gpu, rows.padded_count() * anchors);
  const Buffer<double> centres(gpu, anchors * points_.columns);
  const Buffer<double> between(gpu, anchors * anchors);
  const Rows points = points_;
  const Int* const numbers = rows_.data();
  rows.scale = scale_;
  for_each(gpu, centres.size(), [=, centres = centres.data()] __device__(Index cell) {
    centres[cell] = points(numbers[cell / points.columns], cell % points.columns);
  });
  for_each(gpu, between.size(), [=, between = between.data()] __device__(Index cell) {
    between[cell] =
        scaled_square(points, numbers[cell / anchors], points, numbers[cell % anchors], rows.scale);
  });
  for_each(gpu, nearest.size(),
           [=, nearest = nearest.data(), terms = terms.data(), between = between.data()] __device__(Index i) {
             double squares[kMostAnchors];
             int own = 0;
             for (int a = 0; a < anchors; ++a) {
               squares[a] = scaled_square(rows.rows, rows.number(i), points, numbers[a], rows.scale);
               if (squares[a] < squares[own]) own = a;
             }
             nearest[i] = own;
             for (int a = 0; a < anchors; ++a) {
               terms[i * anchors + a] = operand == Operand::kQueries
                                            ? query_term(squares[a], between[own * anchors + a])
                                            : site_term(squares[a], squares[own]);
             }
           });
  const FrameTable frames{.centres = centres.data(), .width = points.columns, .numbers = nearest.data()};
  return {round_rows(gpu, rows, slabs, operand, frames), std::move(nearest), std::move(terms)};
}

}  // namespace trivet::kernels::cuda
