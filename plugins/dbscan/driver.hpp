// The step `dbscan`: clusters of dense rows, and noise, on any search engine.
#pragma once

#include "plugins/lib/search/search_step.hpp"

namespace trivet::dbscan {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);
std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine);

// What a pair on this engine gives to TRIVET_ALGORITHM.
template <const kernels::SearchEngine& (*engine)()>
constexpr Algorithm algorithm() {
  return kernels::search_step<engine, declare, estimate, run, prepare>();
}

}  // namespace trivet::dbscan
