// The step `knn`: classification or regression by each query's k nearest labelled points, on any search
// engine.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::knn {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);
std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine);

}  // namespace trivet::knn
