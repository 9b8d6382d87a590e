// The two phases of PAM (Kaufman and Rousseeuw 1990). BUILD chooses k medoids greedily. SWAP exchanges a
// medoid for another site until no exchange lowers the loss: the best one each time, or in FasterPAM
// (Schubert and Rousseeuw 2021) the first that it finds.
#pragma once

#include "plugins/kmedoids/clustering.hpp"
#include "plugins/kmedoids/swap_search.hpp"

namespace trivet::kmedoids {

// BUILD: adds, k times, the row that lowers the loss most; on a tie, the highest. The rows come in the order
// of their choice, so the first few are BUILD's answer for fewer medoids.
std::vector<Index> build(const Call& call, const Problem& problem, SwapSearch& search, Index k);

// SWAP: always the best exchange. The clusterings take their steps together, to share the reduced distances
// measured.
void swap_best(const Call& call, SwapSearch& search, std::span<Clustering> clusterings);

// FasterPAM: goes round the search's order, and takes each candidate that gains, with its best removal.
// Candidates are scored ahead in windows of at least `least_window`, which change nothing but the time.
// The clusterings go through the windows together.
void swap_eagerly(const Call& call, SwapSearch& search, std::span<Clustering> clusterings,
                  Index least_window);

}  // namespace trivet::kmedoids
