// Exchanges a medoid for another site until no exchange lowers the loss: by PAM's SWAP, which makes the best
// one each time, or by FasterPAM (Schubert and Rousseeuw 2021), which makes the first that it finds.
#pragma once

#include "plugins/kmedoids/clustering.hpp"
#include "plugins/kmedoids/swap_search.hpp"

namespace trivet::kmedoids {

// PAM's SWAP: always the best exchange. The clusterings take their steps together, to share the reduced
// distances measured.
void swap_best(const Call& call, SwapSearch& search, std::span<Clustering> clusterings);

// FasterPAM: goes round the search's order, and takes each candidate that gains, with its best removal.
// Candidates are scored ahead in windows of at least `least_window`, which change nothing but the time.
// The clusterings go through the windows together.
void swap_eagerly(const Call& call, SwapSearch& search, std::span<Clustering> clusterings,
                  Index least_window);

}  // namespace trivet::kmedoids
