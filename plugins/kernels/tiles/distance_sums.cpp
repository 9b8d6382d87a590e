#include "plugins/kernels/tiles/distance_sums.hpp"

#include <array>
#include <numeric>

#include "plugins/kernels/tiles/exact_tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/tiles/distance_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

// Adds rows of 64 gaps, as distances, to 64 sums and their errors. The compiler vectorises the lanes.
void add_distances(Metric metric, std::span<double> gaps, double* HWY_RESTRICT sums,
                   double* HWY_RESTRICT errors) {
  if (metric == Metric::kCosine) {
    for (double& gap : gaps) gap = distance_of_gap(Metric::kCosine, gap);
  } else if (metric == Metric::kHaversine) {
    for (double& gap : gaps) gap = distance_of_gap(metric, gap);
  }
  for (std::size_t row = 0; row < gaps.size(); row += kTileLanes) {
    for (Index lane = 0; lane < kTileLanes; ++lane) {
      DistanceSum total{sums[lane], errors[lane]};
      total.add(gaps[row + lane]);
      sums[lane] = total.sum;
      errors[lane] = total.error;
    }
  }
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(add_distances);

namespace {

void sum_tile(const Pairs& pairs, const Groups& groups, const ExactTiles& tiles, Index tile, Index rows,
              std::span<DistanceSum> out) {
  // So many rows' gaps to a tile stay in the first-level cache.
  constexpr Index kBatch = 32;
  alignas(64) std::array<double, kBatch * kTileLanes> gaps{};
  const Index lanes = std::min(kTileLanes, rows - tile * kTileLanes);
  for (Index group = 0; group < groups.size(); ++group) {
    alignas(64) std::array<double, kTileLanes> sums{};
    alignas(64) std::array<double, kTileLanes> errors{};
    for (Index first = groups.starts[group]; first < groups.starts[group + 1]; first += kBatch) {
      const Index count = std::min(kBatch, groups.starts[group + 1] - first);
      tiles.gaps(tile, std::span(groups.members).subspan(first, count), gaps.data());
      HWY_DYNAMIC_DISPATCH(add_distances)
      (pairs.metric(), std::span(gaps).first(count * kTileLanes), sums.data(), errors.data());
    }
    for (Index lane = 0; lane < lanes; ++lane) {
      out[group * rows + tile * kTileLanes + lane] = {sums[lane], errors[lane]};
    }
  }
}

}  // namespace

DistanceSums cpu_distance_sums(const Call& call, const Pairs& pairs, const Groups& groups) {
  return [call, &pairs, &groups](Range rows, std::span<DistanceSum> out) {
    std::vector<std::int32_t> items(rows.size());
    std::iota(items.begin(), items.end(), static_cast<std::int32_t>(rows.begin));
    const ExactTiles tiles(pairs, items, call.device());
    call.device().for_each(tiles_for(rows.size()), [&](Index tile, int /*worker*/) {
      call.check_stop();
      sum_tile(pairs, groups, tiles, tile, rows.size(), out);
    });
  };
}

}  // namespace trivet::kernels
#endif
