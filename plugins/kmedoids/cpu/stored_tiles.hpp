// The stored matrix: for each tile of candidates, each site's 64 gaps in whole steps.
#pragma once

#include <numeric>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

class StoredTiles {
 public:
  using Gap = float;

  // `step` is in the units of the source's gaps.
  template <class Tiles>
  StoredTiles(const Call& call, const Tiles& source, Index candidates, Site sites, double step)
      : sites_(sites), cells_(kernels::tiles_for(candidates) * sites * kTileLanes) {
    // A task writes whole huge pages, so that no two workers wait for the same one.
    constexpr Index kRowsPerTask = 1 << 14;
    call.device().for_ranges(std::ssize(cells_) / kTileLanes, kRowsPerTask, [&](Range rows, int /*worker*/) {
      call.progress("distances", static_cast<double>(rows.begin * kTileLanes),
                    static_cast<double>(cells_.size()));
      fill(source, rows, step);
    });
  }

  void gaps(Index tile, std::span<const Site> sites, float* out) const {
    stored_gaps(&cells_[tile * sites_ * kTileLanes], sites, out);
  }

 private:
  template <class Tiles>
  void fill(const Tiles& source, Range rows, double step) {
    constexpr Index kBatch = 32;
    const auto per_step = static_cast<typename Tiles::Gap>(1 / step);
    std::array<Site, kBatch> sites{};
    std::array<typename Tiles::Gap, kBatch * kTileLanes> gaps{};
    for (Index row = rows.begin; row < rows.end;) {
      const Index count = std::min({kBatch, rows.end - row, sites_ - row % sites_});
      std::iota(sites.begin(), sites.end(), static_cast<Site>(row % sites_));
      source.gaps(row / sites_, std::span(sites).first(count), gaps.data());
      std::transform(gaps.begin(), gaps.begin() + count * kTileLanes, &cells_[row * kTileLanes],
                     [per_step](auto gap) { return whole_steps(gap * per_step); });
      row += count;
    }
  }

  Index sites_;
  RawVector<std::uint16_t> cells_;
};

}  // namespace trivet::kmedoids::cpu
