// The connected components of the pairs within a radius, for an index that can only search from one site at a
// time. As in Boruvka's method, each round joins the components to others; as in Afforest (Sutton, Ben-Nun
// and Barak 2018), any few edges will do, and the largest component waits for the rest to reach it.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// Like SearchIndex::nearest_sites(), but it writes any k sites within the limits, which are all equal.
using FindAnySites = std::function<void(const SiteSearch&, std::span<std::int32_t>)>;

// SearchIndex::join_sites().
void join_in_rounds(const Call& call, const JoinSearch& search, const FindAnySites& find, DisjointSets& sets);

// The most memory that it takes for each site.
inline constexpr Index kJoinRoundBytes = 88;

}  // namespace trivet::kernels
