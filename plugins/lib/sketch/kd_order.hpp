// Orders rows of any width by a kd-tree on their sketches.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

// The given rows, of which there is at least one, reordered so that each run of `tile_rows` is a compact
// cell.
std::vector<std::int32_t> kd_order(const Device& device, const Points& points,
                                   std::span<const std::int32_t> rows, std::int32_t tile_rows);

}  // namespace trivet::kernels
