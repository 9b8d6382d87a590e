// The inner loop of ExactTiles: a register-blocked kernel like that of a matrix product, with the formula of
// metric.hpp in place of the product.
#pragma once

#include <cstdint>
#include <span>

#include "plugins/lib/distance/pairs.hpp"

namespace trivet::kernels {

// The items in a tile.
inline constexpr Index kTileLanes = 64;

// `tile` holds kTileLanes points, column by column. Writes out[64 i + lane] for at most 64 others, and for at
// least `lanes` lanes.
void distances_to_tile(const PairDistances& pairs, const Points& points, const double* tile, Index lanes,
                       std::span<const std::int32_t> others, double* out);

}  // namespace trivet::kernels
