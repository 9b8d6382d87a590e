// The step `neighbors`: each query's k nearest points, on any search engine.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::neighbors {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);
std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine);

}  // namespace trivet::neighbors
