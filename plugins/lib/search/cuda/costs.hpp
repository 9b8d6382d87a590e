// What the steps of a search are expected to cost, reckoned from an H100's nominal rates. They choose the
// method and size the batches.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::kernels::cuda {

// About the most of the host's memory that rows take on their way to the GPU.
inline constexpr Index kPackedBytes = 1 << 22;

// Whether to sort all reduced distances. `indexed` says that an index is there already.
bool ranking_all_is_faster(const SearchShape& shape, bool indexed);
// Whether sorting the sites along principal axes repays finding those.
bool axes_repay(const SearchShape& shape);

// The most of the GPU's memory that the points take, with their index or while it is built.
Index index_bytes(const SearchShape& shape);
Index bytes_per_query(const SearchShape& shape, bool ranking_all);
// How many queries to take at once, given all of the GPU's memory: at least one.
Index batch_size(const SearchShape& shape, bool ranking_all, Index memory_bytes);

// Its time is infinite, so that `auto` passes over it, until the engine has passed its tests on a GPU.
Estimate estimate_search(const Call& call, const SearchShape& shape);

}  // namespace trivet::kernels::cuda
