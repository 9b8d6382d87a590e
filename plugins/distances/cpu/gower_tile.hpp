// gower(), in SIMD.
#pragma once

#include "plugins/distances/gower.hpp"
#include "trivet/device.hpp"

namespace trivet::distances {

// Writes out[64 i + j], the distance between row i of `rows` and row j of `others`, which are at most 64.
void gower_tile(const GowerRows& table, Range rows, Range others, double* out);

}  // namespace trivet::distances
