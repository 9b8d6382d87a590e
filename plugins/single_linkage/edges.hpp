// Pairs of rows, and the total order that makes the clustering unique.
#pragma once

#include <algorithm>
#include <cstdint>

#include "trivet/memory.hpp"

namespace trivet::single_linkage {

struct Edge {
  double gap;
  std::int32_t low;  // rows
  std::int32_t high;

  static Edge between(std::int32_t a, std::int32_t b, double gap) {
    return {gap, std::min(a, b), std::max(a, b)};
  }
  bool operator<(const Edge& other) const {
    if (gap != other.gap) return gap < other.gap;
    return low != other.low ? low < other.low : high < other.high;
  }
};

using Edges = RawVector<Edge>;

}  // namespace trivet::single_linkage
