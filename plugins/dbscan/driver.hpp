// The step `dbscan`: clusters of dense rows, and noise, on any search engine.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "trivet/plugin.hpp"

namespace trivet::dbscan {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);
std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine);

// What a pair on this engine gives to TRIVET_ALGORITHM.
template <const kernels::SearchEngine& (*engine)()>
constexpr Algorithm algorithm() {
  return {.declare = declare,
          .estimate = [](const Call& call) { return estimate(call, engine()); },
          .run = [](const Call& call) { run(call, engine()); },
          .prepare = [](const Call& call) { return prepare(call, engine()); }};
}

}  // namespace trivet::dbscan
