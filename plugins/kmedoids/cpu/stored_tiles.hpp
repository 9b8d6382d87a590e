// The stored matrix: for each tile of candidates, each site's 64 gaps in whole steps.
#pragma once

#include <atomic>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

// Its rows are the candidates, in their order, and then the other sites. So the gaps between two tiles are
// measured once, and stored both ways.
class StoredTiles {
 public:
  using Gap = float;

  // `step` is in the units of the source's gaps.
  template <class Tiles>
  StoredTiles(const Call& call, const Tiles& source, std::span<const Site> candidates, Site sites,
              double step)
      : tiles_(kernels::tiles_for(std::ssize(candidates))), row_of_(sites, -1) {
    const std::vector<Site> rows = arrange_rows(candidates);
    bands_ = std::ssize(rows) / kTileLanes;
    cells_.resize(tiles_ * bands_ * kBlockCells);
    const Index blocks = tiles_ * bands_ - tiles_ * (tiles_ - 1) / 2;
    std::atomic<Index> done = 0;
    // A task takes a band of 64 rows against the tiles, which reads each cache line of given distances once.
    // Workers begin at different tiles, so that they do not wait for the same new page.
    call.device().for_each(bands_, [&](Index task, int worker) {
      const Index band = bands_ - 1 - task;
      const Index tiles = std::min(tiles_, band + 1);
      call.progress("distances", static_cast<double>(done.fetch_add(tiles)), static_cast<double>(blocks));
      const auto per_step = static_cast<typename Tiles::Gap>(1 / step);
      std::array<typename Tiles::Gap, kBlockCells> gaps{};
      for (Index turn = 0; turn < tiles; ++turn) {
        const Index tile = (turn + worker * tiles / call.workers()) % tiles;
        source.gaps(tile, std::span(rows).subspan(band * kTileLanes, kTileLanes), gaps.data());
        std::ranges::transform(gaps, block(tile, band),
                               [per_step](auto gap) { return whole_steps(gap * per_step); });
        if (tile < band && band < tiles_) transpose(block(tile, band), block(band, tile));
      }
    });
  }

  void gaps(Index tile, std::span<const Site> sites, float* out) const {
    stored_gaps(&cells_[tile * bands_ * kBlockCells], row_of_.data(), sites, out);
  }

 private:
  static constexpr Index kBlockCells = kTileLanes * kTileLanes;

  // The site of each row. Both parts are filled up to whole bands.
  std::vector<Site> arrange_rows(std::span<const Site> candidates) {
    std::vector<Site> rows;
    const auto add = [&](Site site) {
      row_of_[site] = static_cast<std::int32_t>(rows.size());
      rows.push_back(site);
    };
    std::ranges::for_each(candidates, add);
    rows.resize(tiles_ * kTileLanes);
    for (Site site = 0; site < std::ssize(row_of_); ++site) {
      if (row_of_[site] < 0) add(site);
    }
    rows.resize(kernels::tiles_for(std::ssize(rows)) * kTileLanes);
    return rows;
  }

  std::uint16_t* block(Index tile, Index band) { return &cells_[(tile * bands_ + band) * kBlockCells]; }

  static void transpose(const std::uint16_t* from, std::uint16_t* to) {
    for (Index row = 0; row < kTileLanes; ++row) {
      for (Index lane = 0; lane < kTileLanes; ++lane)
        to[row * kTileLanes + lane] = from[lane * kTileLanes + row];
    }
  }

  Index tiles_;
  Index bands_ = 0;
  std::vector<std::int32_t> row_of_;  // by site
  RawVector<std::uint16_t> cells_;    // by tile, row and lane
};

}  // namespace trivet::kmedoids::cpu
