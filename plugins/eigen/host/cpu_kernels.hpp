// The kernels of the backends that work in host memory.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"
#include "trivet/device.hpp"

namespace trivet::eigen {

// Sums over rows are added in an order that depends on the matrix alone, and not on the threads.
std::unique_ptr<Kernels> cpu_kernels(const Device& device);

}  // namespace trivet::eigen
