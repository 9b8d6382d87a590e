// The step `hdbscan`: clusters of any shape and density, and noise, by the method of Campello, Moulavi, Zimek
// and Sander (2015), on any search engine.
//
// The minimum spanning tree under mutual reachability gives a dendrogram (hierarchy.hpp). That is condensed
// to its parts of at least `min_cluster_size` rows (condensed_tree.hpp), of which some are chosen
// (selection.hpp). Only the first stage measures distances, so a saved dendrogram can stand for it.
#pragma once

#include "plugins/hdbscan/estimate.hpp"
#include "plugins/lib/search/search_step.hpp"

namespace trivet::hdbscan {

Declaration declare();
void run(const Call& call, const kernels::SearchEngine& engine);
std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine);

// What a pair on this engine gives to TRIVET_ALGORITHM.
template <const kernels::SearchEngine& (*engine)()>
constexpr Algorithm algorithm() {
  return kernels::search_step<engine, declare, estimate, run, prepare>();
}

}  // namespace trivet::hdbscan
