// The step `laplacian`: D - W, or I - D^(-1/2) W D^(-1/2), where W has the weights of a given graph or of the
// graph of k nearest neighbours, and D its row sums.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "trivet/plugin.hpp"

namespace trivet::laplacian {

Declaration declare();
Estimate estimate(const Call& call, const kernels::SearchEngine& engine);
void run(const Call& call, const kernels::SearchEngine& engine);

// What a pair on this engine gives to TRIVET_ALGORITHM.
template <const kernels::SearchEngine& (*engine)()>
constexpr Algorithm algorithm() {
  return {.declare = declare,
          .estimate = [](const Call& call) { return estimate(call, engine()); },
          .run = [](const Call& call) { run(call, engine()); }};
}

}  // namespace trivet::laplacian
