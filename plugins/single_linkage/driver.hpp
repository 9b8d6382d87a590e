// Single-linkage clustering under limits, on any search engine.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::single_linkage {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);

}  // namespace trivet::single_linkage
