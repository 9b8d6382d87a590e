// Makes the finest multigrid level from the matrix: its unknowns grouped into nodes, in float32, with
// identity blocks on the diagonal.
#pragma once

#include "plugins/eigen/preconditioners/amg/scaling.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::eigen::amg {

// This rank's rows of the matrix in float32, up to one positive factor. Each candidate is constant in one
// unknown of every node and zero in the others. For a solid those are its translations.
Coarsening finest_level(const Device& device, const Csr& matrix, const RowDistribution& rows);

}  // namespace trivet::eigen::amg
