#include "plugins/lib/search/tiles/box_reach.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/tiles/box_reach.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

template <Norm kNorm>
int keep_in_norm(const PacketSketches& sketches, const KdNode& node, const SketchBox& box, float least_reach,
                 QuerySet& queries) {
  const hn::CappedTag<float, 16> d;
  constexpr int kFloats = hn::MaxLanes(d);
  constexpr std::uint64_t kVectorBits = (1U << kFloats) - 1;
  int lead = 0;
  for (std::size_t word = 0; word < queries.size(); ++word) {
    std::uint64_t kept = 0;
    std::uint64_t high = 0;
    for (std::uint64_t left = queries[word]; left != 0;) {
      const int bit = std::countr_zero(left) / kFloats * kFloats;
      left &= ~(kVectorBits << bit);
      const std::size_t first = word * 64 + bit;
      auto total = hn::Zero(d);
      for (int a = 0; a < sketches.width; ++a) {
        total = accumulate_lanes<kNorm>(
            total, outside(d, hn::Load(d, &sketches.at[a][first]), box.low[a], box.high[a]));
      }
      const auto reach = hn::Load(d, &sketches.reach[first]);
      const auto within = total <= (kNorm == Norm::kL2 ? reach * reach : reach);
      kept |= std::uint64_t{bits_of(d, hn::And(within, reach >= hn::Set(d, least_reach)))} << bit;
      const auto along = hn::Load(d, &sketches.at[node.axis][first]);
      high |= std::uint64_t{bits_of(d, along >= hn::Set(d, static_cast<float>(node.cut)))} << bit;
    }
    queries[word] &= kept;
    lead += std::popcount(queries[word] & high) - std::popcount(queries[word] & ~high);
  }
  return lead;
}

int keep_in_reach(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  float least_reach, QuerySet& queries) {
  return with_norm(norm, [&](auto known) HWY_ATTR {
    return keep_in_norm<known()>(sketches, node, box, least_reach, queries);
  });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(keep_in_reach);

int keep_reaching(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  float least_reach, QuerySet& queries) {
  return HWY_DYNAMIC_DISPATCH(keep_in_reach)(norm, sketches, node, box, least_reach, queries);
}

}  // namespace trivet::kernels
#endif
