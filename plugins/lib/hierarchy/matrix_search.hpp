// The k nearest admitted rows under given distances, by a SIMD scan of their matrix. Only the upper triangle
// counts, so a query reads down its column and then along its row.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::hierarchy {

// Answers as SearchIndex::nearest_sites does.
void search_matrix(const Call& call, const kernels::PairDistances& pairs, const kernels::SiteSearch& search,
                   NeighborLists& lists);

}  // namespace trivet::hierarchy
