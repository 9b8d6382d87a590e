// The step `single-linkage`: merges the two nearest clusters until a limit stops it, on any search engine.
//
// Without limits on size or diameter the merges are the minimum spanning tree (Gower and Ross 1969), which
// Boruvka's method finds. With them, a refused merge makes way for pairs outside that tree, and Kruskal's is
// used.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "trivet/plugin.hpp"

namespace trivet::single_linkage {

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

}  // namespace trivet::single_linkage
