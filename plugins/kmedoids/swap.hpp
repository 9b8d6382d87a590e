// The two ways of exchanging medoids until no exchange gains.
#pragma once

#include "plugins/kmedoids/clustering.hpp"
#include "plugins/kmedoids/swap_search.hpp"

namespace trivet::kmedoids {

// PAM's SWAP: always the best exchange. The clusterings take their steps together, to share the reduced
// distances measured.
void swap_best(const Call& call, Contest& contest, std::span<Clustering> clusterings);

// FasterPAM: goes round the contest's order, and takes each candidate that gains, with its best removal.
// Candidates are scored ahead in windows of at least `least_window`, which change nothing but the time.
// The clusterings go through the windows together.
void swap_eagerly(const Call& call, Contest& contest, std::span<Clustering> clusterings, Index least_window);

}  // namespace trivet::kmedoids
