#include "plugins/kmedoids/cpu/grid_tiles.hpp"

#include <algorithm>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"

namespace trivet::kmedoids::cpu {
namespace {

constexpr Index kSitesPerTask = 1024;

std::int32_t word_of(std::int32_t low, std::int32_t high) { return high * 0x10000 + (low & 0xffff); }

// The greatest of measure(site, its point) over all sites.
template <class Measure>
double greatest(const kernels::Pairs& sites, const Device& device, const Measure& measure) {
  std::vector<double> found(device.workers());
  device.for_ranges(sites.size(), kSitesPerTask, [&](Range range, int worker) {
    double most = found[worker];
    sites.points()->visit([&](const auto* cells) {
      for (Index site = range.begin; site < range.end; ++site) {
        most = std::max(most, measure(site, cells + sites.row(site) * sites.columns()));
      }
    });
    found[worker] = most;
  });
  return std::ranges::max(found);
}

}  // namespace

GridSites::GridSites(const Problem& problem, const Device& device)
    : row_words((problem.sites().columns() + 1) / 2 + 1), words(problem.size() * row_words), ruler() {
  const kernels::Pairs& sites = problem.sites();
  const std::vector<double> origin = grid_origin(sites);
  const double radius = greatest(sites, device, [&](Index /*site*/, const auto* point) {
    return kernels::gap(kernels::Norm::kL2, point, origin.data(), sites.columns());
  });
  const double step = radius / kGridRadius;
  const double most_moved = greatest(sites, device, [&](Index site, const auto* point) {
    std::int32_t* row = &words[site * row_words];
    const Snapped snapped = snap(point, origin.data(), sites.columns(), step, [row](Index c, std::int32_t x) {
      row[c / 2] = c % 2 == 0 ? word_of(x, 0) : word_of(row[c / 2], x);
    });
    row[row_words - 1] = static_cast<std::int32_t>(snapped.squared_length);
    return snapped.moved;
  });
  ruler = grid_ruler(problem, step, most_moved);
}

GridTiles::GridTiles(std::shared_ptr<const GridSites> grid, Index size)
    : grid_(std::move(grid)), size_(size), words_(kernels::tiles_for(size) * kTileLanes * grid_->row_words) {
  if (size > 0) std::fill(words_.end() - kTileLanes * grid_->row_words, words_.end(), 0);
}

GridTiles::GridTiles(std::shared_ptr<const GridSites> grid, std::span<const Site> candidates,
                     const Device& device)
    : GridTiles(std::move(grid), std::ssize(candidates)) {
  const Index row_words = grid_->row_words;
  device.for_ranges(size_, kSitesPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) {
      for (Index w = 0; w < row_words; ++w)
        words_[offset(i, w)] = grid_->words[candidates[i] * row_words + w];
    }
  });
}

void GridTiles::gaps(Index tile, std::span<const Site> sites, float* out) const {
  grid_gaps(&words_[offset(tile * kTileLanes, 0)], grid_->words.data(), grid_->row_words, sites, out);
}

// Coordinates are rounded towards the origin, so a centre lies within the grid's radius too.
GridTiles GridTiles::centres() const {
  GridTiles means(grid_, kernels::tiles_for(size_));
  const Index last = grid_->row_words - 1;
  for (Index tile = 0; tile < means.size_; ++tile) {
    const auto lanes = static_cast<std::int32_t>(std::min(kTileLanes, size_ - tile * kTileLanes));
    std::int32_t squared_length = 0;
    for (Index w = 0; w < last; ++w) {
      std::int32_t low = 0;
      std::int32_t high = 0;
      for (const std::int32_t word : std::span(&words_[offset(tile * kTileLanes, w)], lanes)) {
        low += static_cast<std::int16_t>(word);
        high += word >> 16;
      }
      low /= lanes;
      high /= lanes;
      means.words_[offset(tile, w)] = word_of(low, high);
      squared_length += low * low + high * high;
    }
    means.words_[offset(tile, last)] = squared_length;
  }
  return means;
}

}  // namespace trivet::kmedoids::cpu
