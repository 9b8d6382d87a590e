// Divides a matrix's rows among ranks so that few entries join the rows of two.
#pragma once

#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// A rank for each node becomes one for each row. `starts` has each node's first row, and last the rows'
// count.
Division rows_by_node(const Communicator& ranks, std::span<const std::int32_t> starts,
                      std::span<const std::int32_t> owners);

// Shares of about equal work, in which the nodes of multigrid stay whole.
Division even_division(const Call& call, const Communicator& ranks, const Csr& matrix);

}  // namespace trivet::eigen
