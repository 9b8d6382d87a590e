// The algorithm `eigen`, for any backend's kernels.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"
#include "trivet/plugin.hpp"

namespace trivet::eigen {

Declaration declaration();

// For kernels that work in host memory if `on_host`, and else for a GPU's.
Estimate estimate(const Call& call, bool on_host);

void run(const Call& call, Kernels& kernels);

}  // namespace trivet::eigen
