// Distance sums on the GPU.
#pragma once

#include "plugins/lib/distance/sums/distance_sums.hpp"

namespace trivet::kernels::cuda {

// Haversine's trigonometry runs on the host, and given distances are added there faster than they are copied.
DistanceSums distance_sums(const Call& call, const Pairs& pairs, const Groups& groups);

}  // namespace trivet::kernels::cuda
