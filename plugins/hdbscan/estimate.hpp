// What a call of `hdbscan` will cost, and which outputs it will make. The search for the spanning tree frees
// its memory before the later stages begin, so the greater of the two counts.
#pragma once

#include "plugins/hdbscan/settings.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
// Without the cells of `memberships`.
Estimate cost_after_spanning_tree(const Call& call, const kernels::SearchEngine& engine,
                                  const Settings& settings);

}  // namespace trivet::hdbscan
