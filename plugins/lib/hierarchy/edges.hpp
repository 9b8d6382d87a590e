// Pairs of rows, and the total order that makes the clustering unique.
#pragma once

#include <algorithm>
#include <cstdint>

#include "trivet/memory.hpp"

namespace trivet::single_linkage {

struct Edge {
  double reduced;
  std::int32_t low;  // rows
  std::int32_t high;

  static Edge between(std::int32_t a, std::int32_t b, double reduced) {
    return {reduced, std::min(a, b), std::max(a, b)};
  }
  bool operator<(const Edge& other) const {
    if (reduced != other.reduced) return reduced < other.reduced;
    return low != other.low ? low < other.low : high < other.high;
  }
};

using Edges = RawVector<Edge>;

}  // namespace trivet::single_linkage
