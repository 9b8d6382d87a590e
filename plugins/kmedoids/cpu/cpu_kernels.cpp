#include "plugins/kmedoids/cpu/cpu_kernels.hpp"

#include "plugins/kmedoids/cpu/grid_tiles.hpp"
#include "plugins/kmedoids/cpu/stored_tiles.hpp"
#include "plugins/kmedoids/cpu/tile_scorer.hpp"

namespace trivet::kmedoids::cpu {
namespace {

using kernels::ExactTiles;

class CpuKernels : public Kernels {
 public:
  CpuKernels(const Call& call, const Problem& problem)
      : call_(call), problem_(problem), all_(problem.size()) {
    std::iota(all_.begin(), all_.end(), 0);
  }

  [[nodiscard]] Tuning tuning() const override {
    return {.run_length = kRunLength, .least_window = kTileLanes, .least_ordered = 1000, .least_stored = 96};
  }
  [[nodiscard]] Index memory_bytes() const override { return call_.memory_bytes(); }

  std::unique_ptr<Scorer> scorer(Candidates candidates, Source source) override {
    const kernels::Pairs& sites = problem_.sites();
    if (source == Source::kExact) {
      return scorer_on(ExactTiles(sites, candidates.sites, call_.device()), candidates,
                       Ruler::exact(sites.metric()));
    }
    if (kernels::norm_of(sites.metric()) != kernels::Norm::kL2) {
      std::vector<double> from_first(all_.size());
      gaps(0, from_first);
      const Ruler ruler = stored_ruler(problem_, problem_.widest_gap(from_first));
      return scorer_on(store(ExactTiles(sites, candidates.sites, call_.device()), candidates, ruler.step),
                       candidates, ruler);
    }
    const auto grid = std::make_shared<const GridSites>(problem_, call_.device());
    GridTiles tiles(grid, candidates.sites, call_.device());
    if (source == Source::kStored) return scorer_on(store(tiles, candidates, 1), candidates, grid->ruler);
    return scorer_on(std::move(tiles), candidates, grid->ruler);
  }

  void gaps(Site from, std::span<double> out) override {
    call_.device().for_ranges(std::ssize(all_), gaps_per_task(), [&](Range range, int /*worker*/) {
      problem_.sites().gaps(from, std::span(all_).subspan(range.begin, range.size()), &out[range.begin]);
    });
  }

  std::vector<TwoNearest> two_nearest(std::span<const Site> sites, std::span<const Site> medoids) override {
    std::vector<TwoNearest> found(sites.size());
    const Index tiles = kernels::tiles_for(std::ssize(medoids));
    const ExactTiles packed(problem_.sites(), medoids, call_.device());
    const Index grain = std::clamp<Index>(gaps_per_task() / std::ssize(medoids), 8, kTileLanes);
    call_.device().for_ranges(std::ssize(sites), grain, [&](Range range, int /*worker*/) {
      std::array<double, kTileLanes * kTileLanes> gaps;
      for (Index tile = 0; tile < tiles; ++tile) {
        packed.gaps(tile, sites.subspan(range.begin, range.size()), gaps.data());
        const Index end = std::min(std::ssize(medoids), (tile + 1) * kTileLanes);
        for (Index i = 0; i < range.size(); ++i) {
          for (auto medoid = static_cast<std::int32_t>(tile * kTileLanes); medoid < end; ++medoid) {
            found[range.begin + i].offer(medoid, gaps[i * kTileLanes + medoid % kTileLanes]);
          }
        }
      }
    });
    return found;
  }

 private:
  // Some tens of microseconds of work.
  [[nodiscard]] Index gaps_per_task() const {
    return 8 + (1 << 16) / (problem_.sites().columns() + 8) / 8 * 8;
  }

  template <class Tiles>
  [[nodiscard]] StoredTiles store(const Tiles& tiles, Candidates candidates, double step) const {
    const Phase phase(call_, "distances");
    return {call_, tiles, candidates.sites, problem_.size(), step};
  }

  template <class Tiles>
  [[nodiscard]] std::unique_ptr<Scorer> scorer_on(Tiles tiles, Candidates candidates,
                                                  const Ruler& ruler) const {
    return std::make_unique<TileScorer<Tiles>>(call_, problem_, std::move(tiles), candidates, ruler);
  }

  Call call_;
  const Problem& problem_;
  std::vector<Site> all_;
};

}  // namespace

std::unique_ptr<Kernels> make_kernels(const Call& call, const Problem& problem) {
  return std::make_unique<CpuKernels>(call, problem);
}

}  // namespace trivet::kmedoids::cpu
