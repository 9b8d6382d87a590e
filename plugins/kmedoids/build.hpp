// PAM's BUILD.
#pragma once

#include "plugins/kmedoids/swap_search.hpp"

namespace trivet::kmedoids {

// Adds, k times, the row that lowers the loss most; on a tie, the highest. The rows come in the order of
// their choice, so the first few are BUILD's answer for fewer medoids.
std::vector<Index> build(const Call& call, const Problem& problem, Contest& contest, Index k);

}  // namespace trivet::kmedoids
