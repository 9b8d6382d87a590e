// All-pairs distances in blocks, for steps that need every pair: float64 reduced distances, as metric.hpp
// defines them, from a tile of 64 items to any others. Given distances are read in the same blocks.
#pragma once

#include "plugins/lib/distance/pairs.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {

// The items in a tile.
inline constexpr Index kTileLanes = 64;

constexpr Index tiles_for(Index items) { return (items + kTileLanes - 1) / kTileLanes; }

// Spreads the page faults of a new array over the workers. Where each task writes all over it, they would
// otherwise wait for the same page.
template <class T>
void touch_pages(const Call& call, std::span<T> cells) {
  call.device().for_ranges(std::ssize(cells), kHugePageBytes / sizeof(T), [&](Range page, int /*worker*/) {
    call.check_stop();
    cells[page.begin] = T{};
  });
}

// Tile t holds items 64 t to 64 t + 63 of a list, column by column.
class ExactTiles {
 public:
  using Reduced = double;

  // Up to 1,024 items are packed without a parallel loop.
  ExactTiles(PairDistances pairs, std::span<const std::int32_t> items, const Device& device);
  // Takes other items in place of these, and keeps its memory.
  void assign(std::span<const std::int32_t> items, const Device& device);

  // Writes out[64 i + lane], the reduced distance between others[i] and that lane's item. Lanes past the
  // list's end repeat the last item's, or are left as they are.
  void reduced_distances(Index tile, std::span<const std::int32_t> others, double* out) const;
  // The same, as distances.
  void distances(Index tile, std::span<const std::int32_t> others, double* out) const;
  // Tiles whose item t is the mean of this one's tile t. Only for points.
  [[nodiscard]] ExactTiles centres() const;

 private:
  ExactTiles(PairDistances pairs, Index size);
  [[nodiscard]] Index offset(Index item, Index column) const {
    return (item / kTileLanes * pairs_.columns() + column) * kTileLanes + item % kTileLanes;
  }
  [[nodiscard]] Index lanes(Index tile) const { return std::min(kTileLanes, size_ - tile * kTileLanes); }

  PairDistances pairs_;
  Index size_;
  RawVector<double> cells_;         // of points
  std::vector<std::int32_t> rows_;  // of given distances
};

// The inner loop of ExactTiles. `tile` holds kTileLanes points, column by column. Writes out[64 i + lane] for
// at most 64 others, and for at least `lanes` lanes.
void distances_to_tile(const PairDistances& pairs, const Points& points, const double* tile, Index lanes,
                       std::span<const std::int32_t> others, double* out);

}  // namespace trivet::kernels
