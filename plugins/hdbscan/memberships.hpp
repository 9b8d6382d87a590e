// Soft clustering: each row's share in each chosen cluster, as the hdbscan package's
// `all_points_membership_vectors` defines it. A query counts as a row, once it is placed in the tree.
//
// A cluster's exemplars are the last rows of each leaf in it. For a row and a cluster j, let d be the
// distance to j's nearest exemplar, m the lambda at which the row's own cluster dies, and h that at which the
// row parts from j, or its own lambda if it never does. Then the shares are in proportion to
//
//   exp(exp(-m / h)) / d
//
// They add up to the row's probability of being in any cluster: the greatest h, over the lambda at which that
// cluster dies. Of several with that h, the first to die counts.
#pragma once

#include <optional>

#include "plugins/hdbscan/selection.hpp"
#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

// Writes a row of `shares` for each departure, which are those of the queries, or with none those of the rows
// of `pairs`. The ranks divide the rows, and each gets them all.
void find_memberships(const Call& call, const kernels::SearchEngine& engine, const Selection& selection,
                      const kernels::PairDistances& pairs, const std::optional<kernels::Points>& queries,
                      std::span<const Departure> departures, std::span<double> shares);

}  // namespace trivet::hdbscan
