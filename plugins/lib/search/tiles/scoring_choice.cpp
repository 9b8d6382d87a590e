// Chooses between 8-bit and 16-bit codes for wide Euclidean rows. Bytes will do if, in a sample, their
// rounding error is small beside the spacing of neighbours' distances.
#include <algorithm>

#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/tiles/rounding.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kSample = 16;

// The median of how much farther a row's second neighbour in the sample is than its first. For normally
// spread distances that is about a third of their deviation.
double usual_spacing(const Points& points, std::span<const std::int32_t> rows, const PaddedRows& padded) {
  std::vector<double> spacings;
  for (std::int32_t i = 0; i < kSample; ++i) {
    std::array<Pair, kSample> pairs;
    for (Index j = 0; j < kSample; ++j) pairs[j] = {i, rows[j]};
    measure(padded, points, pairs);
    std::ranges::sort(pairs, {}, &Pair::reduced);
    spacings.push_back(pairs[2].reduced - pairs[1].reduced);  // after the row itself
  }
  std::ranges::sort(spacings);
  return spacings[kSample / 2];
}

// Each column errs evenly within half a step of 255 across the widest.
double usual_error(Index columns, const PaddedRows& padded) {
  double widest = 0;
  for (Index c = 0; c < columns; ++c) {
    double low = padded[0][c];
    double high = low;
    for (Index i = 1; i < kSample; ++i) {
      low = std::min(low, padded[i][c]);
      high = std::max(high, padded[i][c]);
    }
    widest = std::max(widest, high - low);
  }
  return widest / 255 * std::sqrt(static_cast<double>(columns) / 12);
}

// Where neighbours lie, 3 deviations out, the pairs within a distance multiply by e with each third of a
// deviation. A query measures some 20 pairs in any case, and each costs what halves add to 160 scores.
bool bytes_will_do(const Points& points) {
  if (points.columns() < kLeastHalfDotColumns) return true;
  if (points.columns() > kMostByteDotColumns || points.rows() < kSample) return false;
  std::array<std::int32_t, kSample> rows;
  Random random(0);
  for (Index i = 0; i < kSample; ++i)
    rows[i] = static_cast<std::int32_t>(i * points.rows() / kSample + random.below(points.rows() / kSample));
  PaddedRows padded(kSample, points.columns());
  padded.load(points, rows);
  const double affordable_growth = std::log1p(static_cast<double>(points.rows()) / (20 * 160));
  return 2 * usual_error(points.columns(), padded) <= affordable_growth * usual_spacing(points, rows, padded);
}

}  // namespace

Scoring scoring_for(const Points& points) {
  if (points.norm() == Norm::kL2) return bytes_will_do(points) ? Scoring::kByteDot : Scoring::kHalfDot;
  return points.norm() == Norm::kL1 ? Scoring::kByteSum : Scoring::kByteMax;
}

}  // namespace trivet::kernels
