// The Laplacian of a given graph, or of the graph of nearest neighbours that a search engine finds.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::laplacian {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);

}  // namespace trivet::laplacian
