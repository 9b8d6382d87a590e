// The step `eigen`, for any backend's kernels: the k smallest pairs of A x = value B x, for sparse symmetric
// matrices.
//
// It checks the inputs and splits them into connected components. A small one is solved densely. For a large
// one it makes a plan, distributes the rows among the ranks, sets up a preconditioner and runs an iterative
// method.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"
#include "trivet/plugin.hpp"

namespace trivet::eigen {

Declaration declaration();

// For kernels that work in host memory if `on_host`, and else for a GPU's.
Estimate estimate(const Call& call, bool on_host);

void run(const Call& call, Kernels& kernels);

}  // namespace trivet::eigen
