// The search among given distances, where every row is a site.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"

namespace trivet::single_linkage {

// Answers as SearchIndex::nearest_sites does.
void search_matrix(const Call& call, const kernels::Pairs& pairs, const kernels::SiteSearch& search,
                   NeighborLists& lists);

}  // namespace trivet::single_linkage
