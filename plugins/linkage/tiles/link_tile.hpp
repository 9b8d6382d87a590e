// Links from exact tiles: each of up to 64 items lies in a SIMD lane, and gathers its pairs with others.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

using Lanes = std::array<double, kernels::kTileLanes>;

// A link for each lane.
struct LaneLinks {
  alignas(64) Lanes sums;
  alignas(64) Lanes errors;

  // That of all these lanes together.
  [[nodiscard]] Link link(Criterion criterion, Range lanes) const {
    Link total{sums[lanes.begin], errors[lanes.begin]};
    for (Index lane = lanes.begin + 1; lane < lanes.end; ++lane)
      add_link(criterion, total, {sums[lane], errors[lane]});
    return total;
  }
};

class LinkTile {
 public:
  LinkTile(const Items& items, const Device& device)
      : items_(&items), device_(device), tile_(items.pairs, {}, device) {}

  // Takes 1 to 64 items in place of those before.
  void load(std::span<const std::int32_t> members);

  // Takes each lane's pairs with the others into its link.
  void add_pairs(std::span<const std::int32_t> others, LaneLinks& links) const {
    const auto end = static_cast<std::int32_t>(others.size());
    add_pairs(others, 0, {&end, 1}, &links);
  }
  // The same for several runs of the others, from `begin` to each end in turn, each with its own links.
  void add_pairs(std::span<const std::int32_t> others, Index begin, std::span<const std::int32_t> ends,
                 LaneLinks* links) const;

 private:
  const Items* items_;
  Device device_;
  kernels::ExactTiles tile_;
  Index lanes_ = 0;
  bool is_weighted_ = false;
  Lanes weights_{};
};

}  // namespace trivet::linkage
