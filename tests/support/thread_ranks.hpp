// Ranks that are threads of one process, to test distributed drivers without MPI.
#pragma once

#include <functional>

#include "trivet/abi.h"

namespace trivet::tests {

// Calls `work` on every rank at once. Throws the error of the lowest rank that failed by itself.
void on_thread_ranks(int ranks, const std::function<void(const trivet_communicator&)>& work);

}  // namespace trivet::tests
