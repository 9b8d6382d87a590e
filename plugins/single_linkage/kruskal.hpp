// Single linkage where a limit on size or diameter refuses some merges.
#pragma once

#include "plugins/lib/hierarchy/sites.hpp"
#include "plugins/single_linkage/limits.hpp"

namespace trivet::single_linkage {

// The merges, in any order. There may be more than limits.merges; the least of them count.
Edges limited_merges(const Call& call, const kernels::Pairs& pairs, const kernels::SearchEngine& engine,
                     const Limits& limits);

}  // namespace trivet::single_linkage
