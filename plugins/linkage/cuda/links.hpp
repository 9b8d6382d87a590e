// The passes over groups on a GPU, by the float64 formula for every pair.
//
// A thread first takes one member's pairs with a whole group into a link. A second kernel adds up each
// group's members. Given distances, and the averages of haversine's, which need trigonometry, stay on the
// host.
#pragma once

#include "plugins/linkage/links/kernels.hpp"

namespace trivet::linkage {

GroupSearch search_on_gpu(const Call& call, const Groups& groups);
void fill_on_gpu(const Call& call, const Groups& groups, Range rows, LinkTriangle links);

// The most that they take for so many rows: of the GPU's memory, and of the host's.
Index gpu_bytes(Index rows, Index columns);
Index gpu_host_bytes(Index rows);

}  // namespace trivet::linkage
