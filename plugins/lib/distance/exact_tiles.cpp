#include "plugins/lib/distance/exact_tiles.hpp"

#include <algorithm>
#include <array>

#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/distance/lines.hpp"

namespace trivet::kernels {

ExactTiles::ExactTiles(PairDistances pairs, Index size)
    : pairs_(std::move(pairs)), size_(size), cells_(tiles_for(size) * kTileLanes * pairs_.columns()) {}

ExactTiles::ExactTiles(PairDistances pairs, std::span<const std::int32_t> items, const Device& device)
    : ExactTiles(std::move(pairs), 0) {
  assign(items, device);
}

void ExactTiles::assign(std::span<const std::int32_t> items, const Device& device) {
  size_ = std::ssize(items);
  cells_.resize(tiles_for(size_) * kTileLanes * pairs_.columns());
  rows_.clear();
  const std::optional<Points>& points = pairs_.points();
  if (!points) {
    for (const std::int32_t item : items) rows_.push_back(static_cast<std::int32_t>(pairs_.row(item)));
    return;
  }
  constexpr Index kTilesPerTask = 16;
  const Index width = points->columns();
  device.for_ranges(tiles_for(size_), kTilesPerTask, [&](Range tiles, int /*worker*/) {
    points->visit([&]<class T>(const T* cells) {
      std::array<const T*, kTileLanes> lines{};
      for (Index first = tiles.begin * kTileLanes; first < tiles.end * kTileLanes; first += kTileLanes) {
        for (Index i = 0; i < kTileLanes; ++i)
          lines[i] = cells + pairs_.row(items[std::min(first + i, size_ - 1)]) * width;
        line_loops<T>().transpose(lines, width, &cells_[offset(first, 0)], kTileLanes);
      }
    });
  });
}

void ExactTiles::reduced_distances(Index tile, std::span<const std::int32_t> others, double* out) const {
  for (Index first = 0; first < std::ssize(others); first += kTileLanes, out += kTileLanes * kTileLanes) {
    const auto some = others.subspan(first, std::min(kTileLanes, std::ssize(others) - first));
    if (const std::optional<Points>& points = pairs_.points()) {
      distances_to_tile(pairs_, *points, &cells_[offset(tile * kTileLanes, 0)], lanes(tile), some, out);
    } else if (const std::optional<Distances>& given = pairs_.distances()) {
      std::array<std::int32_t, kTileLanes> rows{};
      std::ranges::transform(some, rows.begin(),
                             [&](Index item) { return static_cast<std::int32_t>(pairs_.row(item)); });
      read_distances(*given, std::span(rows).first(some.size()),
                     std::span(rows_).subspan(tile * kTileLanes, lanes(tile)), out);
      for (Index i = 0; pairs_.has_negatives() && i < std::ssize(some); ++i) {
        for (double& cell : std::span(out + i * kTileLanes, lanes(tile))) cell = std::max(cell, 0.0);
      }
    }
  }
}

void ExactTiles::distances(Index tile, std::span<const std::int32_t> others, double* out) const {
  reduced_distances(tile, others, out);
  const auto convert = [&](Metric metric) {
    for (Index i = 0; i < std::ssize(others); ++i) {
      for (double& reduced : std::span(out + i * kTileLanes, lanes(tile)))
        reduced = distance_from_reduced(metric, reduced);
    }
  };
  // With a constant metric, the loop is vectorised.
  if (pairs_.metric() == Metric::kCosine)
    pairs_.metric().has_zero_rows ? convert(pairs_.metric()) : convert(Metric::kCosine);
  if (pairs_.metric() == Metric::kHaversine) convert(Metric::kHaversine);
}

ExactTiles ExactTiles::centres() const {
  ExactTiles means(pairs_, tiles_for(size_));
  std::ranges::fill(means.cells_, 0);
  for (Index tile = 0; tile < means.size_; ++tile) {
    for (Index c = 0; c < pairs_.columns(); ++c) {
      double sum = 0;
      for (Index lane = 0; lane < lanes(tile); ++lane) sum += cells_[offset(tile * kTileLanes + lane, c)];
      means.cells_[offset(tile, c)] = sum / static_cast<double>(lanes(tile));
    }
  }
  return means;
}

}  // namespace trivet::kernels
