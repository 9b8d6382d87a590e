#include "plugins/kmedoids/cpu/grid_tiles.hpp"

#include <algorithm>
#include <cstring>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "plugins/lib/distance/lines.hpp"

namespace trivet::kmedoids::cpu {
namespace {

std::int32_t word_of(std::int32_t low, std::int32_t high) { return high * 0x10000 + (low & 0xffff); }

// Whole tiles.
Index sites_per_task(Index columns) { return kTileLanes * (1 + 1024 / (columns + 16)); }

// The greatest of measure(some sites) over all sites.
template <class Measure>
double greatest(const kernels::PairDistances& sites, const Device& device, const Measure& measure) {
  std::vector<double> found(device.workers());
  device.for_ranges(sites.size(), sites_per_task(sites.columns()), [&](Range range, int worker) {
    found[worker] = std::max(found[worker], measure(range));
  });
  return std::ranges::max(found);
}

// Returns the errors of distances on the grid.
template <class T>
ErrorModel snap_sites(const Problem& problem, const Device& device, const T* cells, Index row_words,
                      std::int32_t* words) {
  const kernels::PairDistances& sites = problem.sites();
  const Index columns = sites.columns();
  const auto point = [&](Index site) { return cells + sites.row(site) * columns; };
  // An origin that the points' own type holds can be measured against them in SIMD.
  std::vector<double> origin = grid_origin(sites);
  const std::vector<T> narrow(origin.begin(), origin.end());
  origin.assign(narrow.begin(), narrow.end());
  const double radius = greatest(sites, device, [&](Range some) {
    std::vector<const T*> lines(some.size());
    for (Index i = 0; i < some.size(); ++i) lines[i] = point(some.begin + i);
    std::vector<double> reduced(lines.size());
    kernels::line_loops<T>().reduced_distances(kernels::Norm::kL2, narrow.data(), lines, columns,
                                               reduced.data());
    return std::ranges::max(reduced);
  });
  const double step = radius / kGridRadius;
  const double most_moved = greatest(sites, device, [&](Range some) {
    std::vector<std::int16_t> halves(2 * (row_words - 1));
    double most = 0;
    for (Index site = some.begin; site < some.end; ++site) {
      const Snapped snapped =
          snap(point(site), origin.data(), columns, step,
               [out = halves.data()](Index c, std::int32_t x) { out[c] = static_cast<std::int16_t>(x); });
      std::memcpy(words + site * row_words, halves.data(), std::span(halves).size_bytes());
      words[(site + 1) * row_words - 1] = static_cast<std::int32_t>(snapped.squared_length);
      most = std::max(most, snapped.moved);
    }
    return most;
  });
  return grid_errors(problem, step, most_moved);
}

}  // namespace

GridSites::GridSites(const Problem& problem, const Device& device)
    : row_words((problem.sites().columns() + 1) / 2 + 1),
      words(problem.size() * row_words),
      errors(problem.sites().points()->visit(
          [&](const auto* cells) { return snap_sites(problem, device, cells, row_words, words.data()); })) {}

GridTiles::GridTiles(std::shared_ptr<const GridSites> grid, Index size)
    : grid_(std::move(grid)), size_(size), words_(kernels::tiles_for(size) * kTileLanes * grid_->row_words) {
  if (size > 0) std::fill(words_.end() - kTileLanes * grid_->row_words, words_.end(), 0);
}

GridTiles::GridTiles(std::shared_ptr<const GridSites> grid, std::span<const Site> candidates,
                     const Device& device)
    : GridTiles(std::move(grid), std::ssize(candidates)) {
  const Index row_words = grid_->row_words;
  device.for_ranges(size_, sites_per_task(row_words), [&](Range range, int /*worker*/) {
    // Sixteen rows fill a cache line of the tile.
    for (Index first = range.begin; first < range.end; first += 16) {
      for (Index w = 0; w < row_words; ++w) {
        std::int32_t* line = &words_[offset(first, w)];
        for (Index i = first; i < std::min(first + 16, range.end); ++i)
          line[i - first] = grid_->words[candidates[i] * row_words + w];
      }
    }
  });
}

void GridTiles::reduced_distances(Index tile, std::span<const Site> sites, float* out) const {
  simd().grid_distances(&words_[offset(tile * kTileLanes, 0)], grid_->words.data(), grid_->row_words, sites,
                        out);
}

void GridTiles::replace(Index candidate, Site site) {
  for (Index w = 0; w < grid_->row_words; ++w)
    words_[offset(candidate, w)] = grid_->words[site * grid_->row_words + w];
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
