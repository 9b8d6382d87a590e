// The entry of `kmedoids` for the serial, openmp and tbb backends, and their kernels (kernels.hpp).
#include "plugins/kmedoids/cpu/grid_tiles.hpp"
#include "plugins/kmedoids/cpu/medoid_filter.hpp"
#include "plugins/kmedoids/cpu/stored_tiles.hpp"
#include "plugins/kmedoids/cpu/tile_scorer.hpp"
#include "plugins/kmedoids/driver.hpp"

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
    return {.run_length = kRunLength,
            .least_window = kTileLanes,
            .least_ordered = 1000,
            .least_stored = 96,
            .few_contenders = std::clamp<Index>(problem_.sites().columns() / 32, 4, 12)};
  }
  [[nodiscard]] Index memory_bytes() const override { return spare_bytes(call_); }

  std::unique_ptr<Scorer> scorer(Candidates candidates, Source source) override {
    const kernels::PairDistances& sites = problem_.sites();
    if (source == Source::kExact) {
      return scorer_on(ExactTiles(sites, candidates.sites, call_.device()), candidates,
                       ErrorModel::exact(sites.metric()));
    }
    if (kernels::norm_of(sites.metric()) != kernels::Norm::kL2) {
      std::vector<double> from_first(all_.size());
      reduced_distances(0, from_first);
      const ErrorModel errors = stored_errors(problem_, problem_.diameter_bound(from_first));
      const Phase phase(call_, "distances");
      if (sites.distances())
        return scorer_on(StoredTiles(call_, sites, candidates.sites, errors.step), candidates, errors);
      const ExactTiles tiles(sites, candidates.sites, call_.device());
      return scorer_on(StoredTiles(call_, tiles, candidates.sites, problem_.size(), errors.step), candidates,
                       errors);
    }
    const auto grid = std::make_shared<const GridSites>(problem_, call_.device());
    if (sites.columns() >= kLeastFiltered) filter_.emplace(problem_, grid);
    GridTiles tiles(grid, candidates.sites, call_.device());
    if (source == Source::kGrid) return scorer_on(std::move(tiles), candidates, grid->errors);
    const Phase phase(call_, "distances");
    return scorer_on(StoredTiles(call_, tiles, candidates.sites, problem_.size(), 1), candidates,
                     grid->errors);
  }

  void reduced_distances(Site from, std::span<double> out) override {
    call_.device().for_ranges(
        std::ssize(all_), distances_per_task(problem_.sites()), [&](Range range, int /*worker*/) {
          problem_.sites().reduced_distances(from, std::span(all_).subspan(range.begin, range.size()),
                                             &out[range.begin]);
        });
  }

  std::vector<TwoNearest> two_nearest(std::span<const Site> sites, std::span<const Site> medoids) override {
    if (filter_ && std::ssize(medoids) >= kLeastFiltered)
      return filter_->two_nearest(call_.device(), sites, medoids);
    std::vector<TwoNearest> found(sites.size());
    const Index worthwhile = distances_per_task(problem_.sites()) * 4 / std::ssize(medoids);
    const Index even = std::min(kTileLanes, (std::ssize(sites) + call_.workers() - 1) / call_.workers());
    const Index grain =
        (std::max({Index{1}, worthwhile, even}) + kFewestLanes - 1) / kFewestLanes * kFewestLanes;
    call_.device().for_ranges(std::ssize(sites), grain, [&](Range range, int /*worker*/) {
      for (Index first = range.begin; first < range.end; first += kTileLanes)
        find_nearest(sites.subspan(first, std::min(kTileLanes, range.end - first)), medoids, &found[first]);
    });
    return found;
  }

 private:
  // The columns, and the medoids, from which the filter pays.
  static constexpr Index kLeastFiltered = 48;
  // A tile with fewer takes as long.
  static constexpr Index kFewestLanes = 16;

  // For one tile of sites, which is packed without a parallel loop.
  void find_nearest(std::span<const Site> sites, std::span<const Site> medoids, TwoNearest* out) const {
    constexpr Index kBatch = 32;
    const ExactTiles tile(problem_.sites(), sites, call_.device());
    alignas(64) std::array<double, kBatch * kTileLanes> reduced{};
    NearestLanes nearest{};
    nearest.first_reduced.fill(kInfinity);
    nearest.second_reduced.fill(kInfinity);
    for (Index first = 0; first < std::ssize(medoids); first += kBatch) {
      const Range places{first, std::min(std::ssize(medoids), first + kBatch)};
      tile.reduced_distances(0, medoids.subspan(first, places.size()), reduced.data());
      simd().offer_medoids(places, reduced.data(), std::ssize(sites), nearest);
    }
    for (std::size_t i = 0; i < sites.size(); ++i) {
      out[i] = {nearest.first_reduced[i], nearest.second_reduced[i],
                static_cast<std::int32_t>(nearest.first[i]), static_cast<std::int32_t>(nearest.second[i])};
    }
  }

  template <class Tiles>
  [[nodiscard]] std::unique_ptr<Scorer> scorer_on(Tiles tiles, Candidates candidates,
                                                  const ErrorModel& errors) const {
    return std::make_unique<TileScorer<Tiles>>(call_, problem_, std::move(tiles), candidates, errors);
  }

  Call call_;
  const Problem& problem_;
  std::vector<Site> all_;
  std::optional<MedoidFilter> filter_;
};

std::unique_ptr<Kernels> make_kernels(const Call& call, const Problem& problem) {
  return std::make_unique<CpuKernels>(call, problem);
}

Estimate estimate(const Call& call) {
  // Fitted on Zen 5 with AVX-512.
  const double workers = call.workers();
  return kmedoids::estimate(call, {.grid_pair = 0.08e-9 / workers,
                                   .grid_column = 0.004e-9 / workers,
                                   .exact_pair = 0.3e-9 / workers,
                                   .exact_column = 0.035e-9 / workers,
                                   .given_pair = 3e-9 / workers,
                                   .stored_pair = 0.35e-9 / workers,
                                   .step = 10e-6});
}

void run(const Call& call) { kmedoids::run(call, make_kernels, kernels::cpu_distance_sums); }

}  // namespace
}  // namespace trivet::kmedoids::cpu

TRIVET_ALGORITHM(.declare = trivet::kmedoids::declare, .estimate = trivet::kmedoids::cpu::estimate,
                 .run = trivet::kmedoids::cpu::run)
