// The four limits, in the terms that the merging uses.
#pragma once

#include <cstdint>

#include "trivet/declaration.hpp"

namespace trivet::single_linkage {

struct Limits {
  Index merges = 0;            // the most merges
  double reduced = kInfinity;  // the greatest reduced distance that a merge may bridge
  std::int32_t size = 1;       // the most rows in a cluster; at most the number of rows
  double width = kInfinity;    // the greatest reduced distance inside a cluster
};

}  // namespace trivet::single_linkage
