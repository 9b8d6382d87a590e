#include "plugins/linkage/tiles/link_tile.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/linkage/tiles/link_tile.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::linkage::HWY_NAMESPACE {

// The compiler vectorises the lanes.
template <Criterion kCriterion, bool kWeighted>
HWY_INLINE void add_row(const double* HWY_RESTRICT distances, Index lanes, const double* HWY_RESTRICT weights,
                        double weight, double* HWY_RESTRICT sums, double* HWY_RESTRICT errors) {
  for (Index lane = 0; lane < lanes; ++lane) {
    Link link{sums[lane], errors[lane]};
    if constexpr (kWeighted) {
      add_weighted(link, distances[lane], weight * weights[lane]);
    } else {
      add_pair(kCriterion, link, distances[lane], 1);
    }
    sums[lane] = link.sum;
    if (sums_pairs(kCriterion)) errors[lane] = link.error;
  }
}

// Takes a row of 64 distances for each of the others. `weights` is null if all lanes have weight 1.
void add_rows(const Items& items, std::span<const std::int32_t> others, const double* distances, Index lanes,
              const double* weights, LaneLinks& links) {
  static constexpr Lanes kOnes = [] {
    Lanes ones{};
    ones.fill(1);
    return ones;
  }();
  double* sums = links.sums.data();
  double* errors = links.errors.data();
  for (const std::int32_t other : others) {
    if (!sums_pairs(items.criterion)) {
      add_row<Criterion::kComplete, false>(distances, lanes, nullptr, 1, sums, errors);
    } else if (items.criterion == Criterion::kWardOfPairs) {
      add_row<Criterion::kWardOfPairs, false>(distances, lanes, nullptr, 1, sums, errors);
    } else if (weights == nullptr && items.weight(other) == 1) {
      add_row<Criterion::kAverage, false>(distances, lanes, nullptr, 1, sums, errors);
    } else {
      add_row<Criterion::kAverage, true>(distances, lanes, weights != nullptr ? weights : kOnes.data(),
                                         items.weight(other), sums, errors);
    }
    distances += kernels::kTileLanes;
  }
}

}  // namespace trivet::linkage::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::linkage {

HWY_EXPORT(add_rows);

void LinkTile::load(std::span<const std::int32_t> members) {
  tile_.assign(members, device_);
  lanes_ = std::ssize(members);
  is_weighted_ = false;
  for (Index lane = 0; lane < lanes_ && !items_->weights.empty(); ++lane) {
    weights_[lane] = items_->weights[members[lane]];
    is_weighted_ |= weights_[lane] != 1;
  }
}

void LinkTile::add_pairs(std::span<const std::int32_t> others, Index begin,
                         std::span<const std::int32_t> ends, LaneLinks* links) const {
  constexpr Index kRows = 16;  // their distances stay in the first-level cache, beside the tile
  alignas(64) std::array<double, kRows * kernels::kTileLanes> block;
  std::size_t run = 0;
  for (Index first = begin; first < ends.back(); first += kRows) {
    const Index last = std::min<Index>(first + kRows, ends.back());
    const auto some = others.subspan(first, last - first);
    items_->criterion == Criterion::kAverage ? tile_.distances(0, some, block.data())
                                             : tile_.reduced_distances(0, some, block.data());
    for (Index row = first; row < last;) {
      const Index end = std::min<Index>(last, ends[run]);
      HWY_DYNAMIC_DISPATCH(add_rows)
      (*items_, others.subspan(row, end - row), &block[(row - first) * kernels::kTileLanes], lanes_,
       is_weighted_ ? weights_.data() : nullptr, links[run]);
      run += std::size_t{end == ends[run]};
      row = end;
    }
  }
}

}  // namespace trivet::linkage
#endif
