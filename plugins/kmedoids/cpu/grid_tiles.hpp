// The grid of grid.hpp on the CPU: the sites' 16-bit coordinates, and candidates packed 64 to a tile, so that
// SIMD integer dot products give a site's rough distances to a whole tile.
#pragma once

#include <memory>

#include "plugins/kmedoids/grid.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

using kernels::kTileLanes;

// Every site on the grid. A row is its coordinates, two to a word, and then its squared length.
struct GridSites {
  GridSites(const Problem& problem, const Device& device);

  Index row_words;
  RawVector<std::int32_t> words;
  ErrorModel errors;
};

// Tile t holds the rows of candidates 64 t to 64 t + 63, word by word.
class GridTiles {
 public:
  using Reduced = float;

  GridTiles(std::shared_ptr<const GridSites> grid, std::span<const Site> candidates, const Device& device);

  // Writes out[64 i + lane], the distance between sites[i] and that lane's candidate.
  void reduced_distances(Index tile, std::span<const Site> sites, float* out) const;
  void replace(Index candidate, Site site);
  // Tiles whose candidate t lies near the mean of this one's tile t.
  [[nodiscard]] GridTiles centres() const;

 private:
  GridTiles(std::shared_ptr<const GridSites> grid, Index size);
  [[nodiscard]] Index offset(Index candidate, Index word) const {
    return (candidate / kTileLanes * grid_->row_words + word) * kTileLanes + candidate % kTileLanes;
  }

  std::shared_ptr<const GridSites> grid_;
  Index size_;
  RawVector<std::int32_t> words_;
};

}  // namespace trivet::kmedoids::cpu
