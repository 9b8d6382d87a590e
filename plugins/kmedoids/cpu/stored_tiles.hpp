// The stored matrix: for each tile of candidates, each site's 64 gaps in whole steps.
#pragma once

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

// It is filled in blocks: a band of 64 rows against a tile. Steps are in the units of the source's gaps.
class StoredTiles {
 public:
  using Gap = float;

  // From tiles of the candidates. The rows are the candidates, in their order, and then the other sites. So
  // the gaps between two tiles are measured once, and stored both ways.
  template <class Tiles>
  StoredTiles(const Call& call, const Tiles& source, std::span<const Site> candidates, Site sites,
              double step);
  // From given distances, which are read in their own order, whatever that of the candidates.
  StoredTiles(const Call& call, const kernels::Pairs& sites, std::span<const Site> candidates, double step);

  void gaps(Index tile, std::span<const Site> sites, float* out) const {
    stored_gaps(&cells_[tile * bands_ * kBlockCells], row_of_.data(), sites, out);
  }
  // The sites are scattered, so the hardware does not see them coming.
  void prefetch(Index tile, std::span<const Site> sites) const {
    for (const Site site : sites) {
      const std::uint16_t* row = &cells_[tile * bands_ * kBlockCells + row_of_[site] * kTileLanes];
      __builtin_prefetch(row, 0, 2);
      __builtin_prefetch(row + kTileLanes / 2, 0, 2);
    }
  }

 private:
  std::vector<Site> arrange_rows(std::span<const Site> candidates);
  std::uint16_t* block(Index tile, Index band) { return &cells_[(tile * bands_ + band) * kBlockCells]; }
  void touch_pages(const Device& device);

  Index tiles_;
  Index bands_ = 0;
  std::vector<std::int32_t> row_of_;  // by site
  RawVector<std::uint16_t> cells_;    // by tile, row and lane
};

}  // namespace trivet::kmedoids::cpu
