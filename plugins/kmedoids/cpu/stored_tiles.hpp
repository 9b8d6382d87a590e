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
    const Index tiles = kernels::tiles_for(candidates);
    std::atomic<Index> done = 0;
    // A task takes a few sites against every tile, which reads each cache line of given distances once. Tasks
    // begin at different tiles, so that they do not wait for the same new page.
    call.device().for_ranges(sites, kSitesPerTask, [&](Range some, int worker) {
      call.progress("distances", static_cast<double>(done.fetch_add(some.size())), sites);
      std::array<Site, kSitesPerTask> list{};
      std::iota(list.begin(), list.end(), static_cast<Site>(some.begin));
      std::array<typename Tiles::Gap, kSitesPerTask * kTileLanes> gaps{};
      const auto per_step = static_cast<typename Tiles::Gap>(1 / step);
      for (Index turn = 0; turn < tiles; ++turn) {
        const Index tile = (turn + worker * tiles / call.workers()) % tiles;
        source.gaps(tile, std::span(list).first(some.size()), gaps.data());
        std::transform(gaps.begin(), gaps.begin() + some.size() * kTileLanes,
                       &cells_[(tile * sites + some.begin) * kTileLanes],
                       [per_step](auto gap) { return whole_steps(gap * per_step); });
      }
    });
  }

  void gaps(Index tile, std::span<const Site> sites, float* out) const {
    stored_gaps(&cells_[tile * sites_ * kTileLanes], sites, out);
  }

 private:
  static constexpr Index kSitesPerTask = 48;

  Index sites_;
  RawVector<std::uint16_t> cells_;
};

}  // namespace trivet::kmedoids::cpu
