// The k-medoids kernels (kernels.hpp) of the serial, openmp and tbb backends.
#pragma once

#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids::cpu {

std::unique_ptr<Kernels> make_kernels(const Call& call, const Problem& problem);

}  // namespace trivet::kmedoids::cpu
