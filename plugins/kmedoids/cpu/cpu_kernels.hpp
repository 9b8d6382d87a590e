// The kernels of the serial, openmp and tbb pairs.
#pragma once

#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids::cpu {

std::unique_ptr<Kernels> make_kernels(const Call& call, const Problem& problem);

}  // namespace trivet::kmedoids::cpu
