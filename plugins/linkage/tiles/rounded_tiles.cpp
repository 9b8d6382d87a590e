#include "plugins/linkage/tiles/rounded_tiles.hpp"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/linkage/tiles/rounded_tiles.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::linkage::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
namespace simd = kernels::HWY_NAMESPACE;
using kernels::kTileLanes;
using kernels::Norm;

using Floats = hn::CappedTag<float, 16>;
constexpr Index kLanes = hn::MaxLanes(Floats());
constexpr Index kTotals = std::min<Index>(8, kTileLanes / kLanes);

// Calls take(lane, totals) for each vector of lanes, with the totals of metric.hpp between them and a row.
template <Norm kNorm, class Take>
HWY_INLINE void measure_row(const RoundedTile& tile, const float* offsets, Index columns, const Take& take) {
  const Floats d;
  for (Index lane = 0; lane < tile.lanes; lane += kTotals * kLanes) {
    std::array<hn::Vec<Floats>, kTotals> totals;
#pragma GCC unroll 8
    for (Index i = 0; i < kTotals; ++i) totals[i] = hn::Zero(d);
    const float* cells = tile.cells + lane;
    for (Index c = 0; c < columns; ++c, cells += tile.stride) {
#pragma GCC unroll 8
      for (Index i = 0; i < kTotals; ++i) {
        const auto difference = hn::Set(d, offsets[c]) - hn::LoadU(d, cells + i * kLanes);
        totals[i] = kNorm == Norm::kL2 ? hn::MulAdd(difference, difference, totals[i])
                                       : simd::accumulate_lanes<kNorm>(totals[i], difference);
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kTotals; ++i) take(lane + i * kLanes, totals[i]);
  }
}

// The last vector overlaps the one before.
template <class T>
HWY_INLINE void write_offsets(const T* row, const T* origin, Index columns, double scale, float* offsets) {
  const hn::CappedTag<double, 4> d;
  const hn::Rebind<float, decltype(d)> narrow;
  constexpr Index kDoubles = hn::MaxLanes(d);
  for (Index c = 0; c < columns && columns < kDoubles; ++c)
    offsets[c] = static_cast<float>((double{row[c]} - origin[c]) * scale);
  for (Index next = 0; next < columns && columns >= kDoubles; next += kDoubles) {
    const Index c = std::min(next, columns - kDoubles);
    const auto offset = simd::load_as_double(d, row + c) - simd::load_as_double(d, origin + c);
    hn::StoreU(hn::DemoteTo(narrow, offset * hn::Set(d, scale)), narrow, offsets + c);
  }
}

// Calls take(member, lane, totals).
template <class Take>
HWY_INLINE void measure_members(const Items& items, const RoundedTile& tile,
                                std::span<const std::int32_t> members, float* offsets, const Take& take) {
  const kernels::Points& points = *items.pairs.points();
  const Index columns = points.columns();
  const kernels::StoredRows& rows = points.stored();
  const Norm norm = points.norm();
  for (const std::int32_t member : members) {
    const Index row = items.pairs.row(member);
    if (rows.float32)
      write_offsets(rows.row<float>(row), rows.row<float>(tile.origin), columns, tile.scale, offsets);
    if (!rows.float32)
      write_offsets(rows.row<double>(row), rows.row<double>(tile.origin), columns, tile.scale, offsets);
    const auto take_own = [&](Index lane, hn::Vec<Floats> totals) HWY_ATTR { take(member, lane, totals); };
    if (norm == Norm::kL2) measure_row<Norm::kL2>(tile, offsets, columns, take_own);
    if (norm == Norm::kL1) measure_row<Norm::kL1>(tile, offsets, columns, take_own);
    if (norm == Norm::kMax) measure_row<Norm::kMax>(tile, offsets, columns, take_own);
  }
}

void fold_members(const Items& items, RoundedFold fold, const RoundedTile& tile,
                  std::span<const std::int32_t> members, bool continues, float* offsets, FloatLanes& out) {
  const Floats d;
  for (Index lane = 0; lane < kTileLanes && !continues; lane += kLanes)
    hn::StoreU(hn::Zero(d), d, &out[lane]);
  const bool takes_roots = fold.norm == Norm::kL2 && !fold.keeps_squares;
  const double* weights = items.weights.empty() ? nullptr : items.weights.data();
  measure_members(items, tile, members, offsets,
                  [=, &out](std::int32_t member, Index lane, hn::Vec<Floats> totals) HWY_ATTR {
                    const auto value = takes_roots ? hn::Sqrt(totals) : totals;
                    const auto before = hn::LoadU(d, &out[lane]);
                    const float weight = weights != nullptr ? static_cast<float>(weights[member]) : 1;
                    hn::StoreU(fold.takes_greatest ? hn::Max(before, value)
                                                   : hn::MulAdd(value, hn::Set(d, weight), before),
                               d, &out[lane]);
                  });
}

// The mean of a full tile's values, by its weights, and the sum of those.
void mean_of_lanes(const RoundedTile& tile, const FloatLanes& values, double& mean, double& weight) {
  const Floats d;
  auto sums = hn::Zero(d);
  auto weights = hn::Zero(d);
  for (Index lane = 0; lane < kTileLanes; lane += kLanes) {
    sums = hn::MulAdd(hn::LoadU(d, &values[lane]), hn::LoadU(d, tile.weights + lane), sums);
    weights = weights + hn::LoadU(d, tile.weights + lane);
  }
  weight = hn::GetLane(hn::SumOfLanes(d, weights));
  mean = hn::GetLane(hn::SumOfLanes(d, sums)) / weight;
}

std::int64_t target() { return HWY_TARGET; }

void farthest(const Items& items, const RoundedTile& tile, std::span<const std::int32_t> members,
              float* offsets, Farthest& out) {
  const Floats d;
  const hn::RebindToSigned<Floats> whole;
  out.first.fill(-1);
  out.second.fill(-1);
  measure_members(
      items, tile, members, offsets, [&](std::int32_t member, Index lane, hn::Vec<Floats> totals) HWY_ATTR {
        const auto first = hn::LoadU(d, &out.first[lane]);
        hn::StoreU(hn::Max(hn::LoadU(d, &out.second[lane]), hn::Min(first, totals)), d, &out.second[lane]);
        hn::StoreU(hn::Max(first, totals), d, &out.first[lane]);
        const auto is_farther = hn::RebindMask(whole, totals > first);
        hn::StoreU(hn::IfThenElse(is_farther, hn::Set(whole, member), hn::LoadU(whole, &out.member[lane])),
                   whole, &out.member[lane]);
      });
}

std::uint64_t within(const RoundedTile& tile, const FloatLanes& values, float constant, float factor) {
  const Floats d;
  std::uint64_t beyond = 0;
  for (Index lane = 0; lane < kTileLanes; lane += kLanes) {
    const auto most = hn::MulAdd(hn::Set(d, factor), hn::LoadU(d, tile.weights + lane), hn::Set(d, constant));
    beyond |= std::uint64_t{simd::bits_of(d, hn::LoadU(d, &values[lane]) > most)} << lane;
  }
  return ~beyond & ~std::uint64_t{0} >> (kTileLanes - tile.lanes);
}

}  // namespace trivet::linkage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::linkage {

HWY_EXPORT(fold_members);
HWY_EXPORT(farthest);
HWY_EXPORT(within);
HWY_EXPORT(mean_of_lanes);
HWY_EXPORT(target);

void find_farthest(const Items& items, const RoundedTile& tile, std::span<const std::int32_t> members,
                   float* offsets, Farthest& out) {
  HWY_DYNAMIC_DISPATCH(farthest)(items, tile, members, offsets, out);
}

void fold_distances(const Items& items, RoundedFold fold, const RoundedTile& tile,
                    std::span<const std::int32_t> members, bool continues, float* offsets, FloatLanes& out) {
  HWY_DYNAMIC_DISPATCH(fold_members)(items, fold, tile, members, continues, offsets, out);
}

std::uint64_t lanes_within(const RoundedTile& tile, const FloatLanes& values, float constant, float factor) {
  return HWY_DYNAMIC_DISPATCH(within)(tile, values, constant, factor);
}

Bounds sum_distances(const Items& items, const RoundedTile& tile, std::span<const std::int32_t> members,
                     float* offsets) {
  const kernels::Metric metric = items.pairs.metric();
  const RoundedFold fold{
      .norm = norm_of(metric), .takes_greatest = false, .keeps_squares = metric == kernels::Metric::kCosine};
  alignas(64) FloatLanes folds;
  fold_distances(items, fold, tile, members, false, offsets, folds);
  double rows = 0;
  for (const std::int32_t member : members) rows += items.weight(member);
  double mean = 0;
  double weight = 0;
  HWY_DYNAMIC_DISPATCH(mean_of_lanes)(tile, folds, mean, weight);
  mean = fold.keeps_squares ? std::sqrt(mean / rows) : mean / rows;
  if (!(mean < kInfinity)) return {0, kInfinity};
  const double error =
      mean * RoundedTile::share(items.pairs.columns(), std::ssize(members)) + RoundedTile::kMargin;
  const auto sum_at = [&](double reduced) {
    return rows * weight * distance_from_reduced(metric, reduced / tile.scale);
  };
  return {sum_at(std::max(mean - error, 0.0)), sum_at(mean + error)};
}

bool ranks_round_alike(const Communicator& ranks) {
  const std::vector<std::int64_t> targets = ranks.one_of_each(HWY_DYNAMIC_DISPATCH(target)());
  return std::ranges::count(targets, targets[0]) == ranks.ranks();
}

using kernels::kTileLanes;

RoundedTile round_members(const Items& items, std::span<const std::int32_t> members, Index stride,
                          float* cells) {
  std::array<double, kTileLanes> reduced;
  items.pairs.reduced_distances(members[0], members, reduced.data());
  const double radius = std::ranges::max(std::span(reduced).first(members.size()));
  constexpr double kLeastRadius = 1e-140;  // below it, squares may have underflowed
  const RoundedTile tile{.cells = cells,
                         .stride = stride,
                         .lanes = std::ssize(members),
                         .origin = items.pairs.row(members[0]),
                         .scale = radius > kLeastRadius ? std::scalbn(1.0, -std::ilogb(radius)) : 1};
  items.pairs.points()->visit([&, columns = items.pairs.columns()](const auto* rows) {
    const auto* origin = rows + tile.origin * columns;
    for (Index lane = 0; lane < stride; ++lane) {
      const auto* row = rows + items.pairs.row(members[std::min(lane, tile.lanes - 1)]) * columns;
      for (Index c = 0; c < columns; ++c)
        cells[c * stride + lane] = static_cast<float>((double{row[c]} - origin[c]) * tile.scale);
    }
  });
  return tile;
}

RoundedTiles::RoundedTiles(const Device& device, const Groups& groups,
                           std::span<const std::span<const std::int32_t>> leaves) {
  constexpr Index kStrideStep = 8;
  const Items& items = groups.items;
  const Index columns = items.pairs.columns();
  std::vector<Index> first_cells{0};  // the weights follow the columns
  for (const auto leaf : leaves) {
    for (Index left = groups.members_in(leaf); left > 0; left -= kTileLanes) {
      const Index lanes = std::min(left, kTileLanes);
      tiles_.push_back({.stride = (lanes + kStrideStep - 1) / kStrideStep * kStrideStep, .lanes = lanes});
      first_cells.push_back(first_cells.back() + tiles_.back().stride * (columns + 1));
    }
    starts_.push_back(std::ssize(tiles_));
  }
  cells_.resize(first_cells.back() + kTileLanes);
  std::fill_n(&cells_[first_cells.back()], kTileLanes, 0);

  constexpr Index kLeavesPerTask = 16;
  device.for_ranges(std::ssize(leaves), kLeavesPerTask, [&](Range some, int /*worker*/) {
    std::vector<std::int32_t> members;
    for (Index leaf = some.begin; leaf < some.end; ++leaf) {
      members.clear();
      for (const std::int32_t group : leaves[leaf])
        members.insert(members.end(), groups[group].begin(), groups[group].end());
      for (Index at = starts_[leaf]; at < starts_[leaf + 1]; ++at) {
        RoundedTile& tile = tiles_[at];
        const auto own = std::span(members).subspan((at - starts_[leaf]) * kTileLanes, tile.lanes);
        float* cells = &cells_[first_cells[at]];
        float* weights = cells + columns * tile.stride;
        tile = round_members(items, own, tile.stride, cells);
        std::fill_n(weights, tile.stride, 0);
        for (Index lane = 0; lane < tile.lanes; ++lane) {
          weights[lane] = static_cast<float>(items.weight(own[lane]));
          if (items.criterion != Criterion::kWardOfCentroids) continue;
          const Summary& summary = groups.summaries[leaves[leaf][lane]];
          weights[lane] = static_cast<float>(1 / summary.size);
          tile.greatest_error = std::max(tile.greatest_error, summary.error);
        }
        tile.weights = weights;
      }
    }
  });
}

}  // namespace trivet::linkage
#endif
