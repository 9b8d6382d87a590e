// Searches within a radius on the GPU, by the walks that find the nearest, with a Gathering in place of their
// heaps. Sums and joins keep no pairs. Lists are counted first, and then made a bounded number at a time.
#pragma once

#include "plugins/lib/search/cuda/index/batch.hpp"
#include "plugins/lib/search/range_searcher.hpp"

namespace trivet::kernels::cuda {

// It borrows both.
std::unique_ptr<RangeSearcher> make_gpu_searcher(const Points& points, const Finder& finder);

}  // namespace trivet::kernels::cuda
