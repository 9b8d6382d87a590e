// Tiles in float32, which bound distances from below at a third of the cost of measuring them.
//
// A tile holds its members' offsets from the first of them, scaled so that the farthest lies less than 2
// away. Rounding moves a member by 2^-24 of its offset, and a query at distance d by 2^-24 (d + 2). Each
// float32 operation adds a share of 2^-24. So a computed distance, or a mean of some, errs by at most share x
// d + kMargin, wherever the points lie.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

using FloatLanes = std::array<float, kernels::kTileLanes>;

struct RoundedTile {
  static constexpr double kMargin = 0x1p-21;
  // Of distances in so many columns, and of their means over so many members.
  static double share(Index columns, Index members) {
    return 0x1p-23 * static_cast<double>(columns + members + kernels::kTileLanes);
  }

  const float* cells;  // column by column, `stride` apart; 64 may be read from each
  Index stride;
  Index lanes;
  Index origin;  // its first member's row
  double scale;
  // By lane: how many rows its member stands for, or under kWardOfCentroids the inverse of that.
  const float* weights;
  double greatest_error;  // of those centroids
};

// Of 1 to 64 members, without weights. `cells` has room for `stride` in each column.
RoundedTile round_members(const Items& items, std::span<const std::int32_t> members, Index stride,
                          float* cells);

// For each lane, the two greatest distances to some members, which are squares if Euclidean.
struct Farthest {
  FloatLanes first;
  FloatLanes second;
  std::array<std::int32_t, kernels::kTileLanes> member;  // at the first
};

// `offsets` is room for a row.
void find_farthest(const Items& items, const RoundedTile& tile, std::span<const std::int32_t> members,
                   float* offsets, Farthest& out);

// How a query's members' distances to a lane become one number.
struct RoundedFold {
  kernels::Norm norm;
  bool takes_greatest;  // or else their weighted sum
  bool keeps_squares;   // of Euclidean distances
};

// Writes that number for each lane, or if it `continues` takes these members into it.
void fold_distances(const Items& items, RoundedFold fold, const RoundedTile& tile,
                    std::span<const std::int32_t> members, bool continues, float* offsets, FloatLanes& out);
// Bit i tells whether values[i] is NaN, or at most constant + factor x weights[i].
std::uint64_t lanes_within(const RoundedTile& tile, const FloatLanes& values, float constant, float factor);

// Bounds on the sum of the distances between a full tile's rows and some members' rows, under any metric but
// haversine. The tile has its weights.
Bounds sum_distances(const Items& items, const RoundedTile& tile, std::span<const std::int32_t> members,
                     float* offsets);

// Whether all ranks use one SIMD target, so that these functions round alike on them. Every rank calls it.
bool ranks_round_alike(const Communicator& ranks);

// Those of a search's leaves.
class RoundedTiles {
 public:
  // The groups have points, and each leaf lists some of them.
  RoundedTiles(const Device& device, const Groups& groups,
               std::span<const std::span<const std::int32_t>> leaves);

  // They hold the leaf's members in order.
  [[nodiscard]] std::span<const RoundedTile> of(Index leaf) const {
    return std::span(tiles_).subspan(starts_[leaf], starts_[leaf + 1] - starts_[leaf]);
  }

 private:
  std::vector<Index> starts_{0};
  std::vector<RoundedTile> tiles_;
  RawVector<float> cells_;
};

}  // namespace trivet::linkage
