// The kd-tree's pruning test, in SIMD: which of a packet's queries have a sketch within reach of the box
// around a node's sketches. SketchRule::reach() has the bound.
#pragma once

#include <array>
#include <cstdint>

#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {

inline constexpr Index kPacketQueries = 256;
using QuerySet = std::array<std::uint64_t, kPacketQueries / 64>;
using SketchBox = KdBox<float, kSketchWidth>;

struct PacketSketches {
  int width;
  alignas(64) std::array<std::array<float, kPacketQueries>, kSketchWidth> at;
  alignas(64) std::array<float, kPacketQueries> reach;
};

// Leaves in `queries` those whose sketch is within reach of the node's box, and whose reach is at least
// `least_reach`. Returns how many more of them lie on the high side of its cut than on the low.
int keep_reaching(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  float least_reach, QuerySet& queries);

}  // namespace trivet::kernels
