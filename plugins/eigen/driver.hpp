// The step `eigen`, for any backend's kernels: some pairs of A x = value B x, for sparse symmetric matrices.
//
// The smallest come from preconditioned iteration (ends.hpp), and so do the largest, as the smallest of -A.
// All others come from Lanczos on factors of A - shift B (interior/), whose inertia also counts the values.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"
#include "trivet/plugin.hpp"

namespace trivet::eigen {

Declaration declaration();

// For kernels that work in host memory if `on_host`, and else for a GPU's.
Estimate estimate(const Call& call, bool on_host);

void run(const Call& call, Kernels& kernels);

}  // namespace trivet::eigen
