// The merges at distance 0 under a size limit, which are made before any search.
#pragma once

#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/hierarchy/edges.hpp"

namespace trivet::single_linkage {

// Equal rows merge in row order, into groups of the greatest size and a last group. Only that one can still
// grow, so each point goes on as one site.
struct EqualRows {
  // Given distances are left as they are: rows at distance 0 may differ in their distances to others.
  EqualRows(const Device& device, const kernels::PairDistances& pairs, std::int32_t max_size);

  hierarchy::Edges merges;
  std::vector<std::int32_t> sizes;  // of each last group, at its lowest row
  // Those lowest rows, ascending; empty if every point has only one group.
  std::vector<std::int32_t> last_groups;
};

}  // namespace trivet::single_linkage
