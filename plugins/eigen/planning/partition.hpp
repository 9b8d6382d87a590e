// Divides a matrix's rows among ranks so that few entries join the rows of two.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// Shares of about equal work, in which the nodes of multigrid stay whole.
RowDistribution even_distribution(const Call& call, const Communicator& ranks, const Csr& matrix);

}  // namespace trivet::eigen
