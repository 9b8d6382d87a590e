// PAM's BUILD (Kaufman and Rousseeuw 1990): the greedy choice of the first k medoids.
#pragma once

#include "plugins/kmedoids/swap_search.hpp"

namespace trivet::kmedoids {

// Adds, k times, the row that lowers the loss most; on a tie, the highest. The rows come in the order of
// their choice, so the first few are BUILD's answer for fewer medoids.
std::vector<Index> build(const Call& call, const Problem& problem, SwapSearch& search, Index k);

}  // namespace trivet::kmedoids
