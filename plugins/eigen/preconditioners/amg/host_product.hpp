// The product of a block matrix and float32 vectors on the host, for the set-up and for the CPU's cycle.
#pragma once

#include "plugins/eigen/preconditioners/amg/cycle_kernels.hpp"

namespace trivet::eigen::amg {

// `lanes` is one of kLaneCounts.
void multiply_on_host(const Device& device, const BlockMatrix& matrix, int lanes, const Update& update);

}  // namespace trivet::eigen::amg
