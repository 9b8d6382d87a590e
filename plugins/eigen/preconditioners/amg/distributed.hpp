// Multigrid levels whose nodes are distributed among ranks: their Galerkin product, and products that fetch
// ghosts. A rank has its own rows of each matrix.
#pragma once

#include "plugins/eigen/preconditioners/amg/cycle_kernels.hpp"
#include "plugins/eigen/preconditioners/amg/scaling.hpp"
#include "plugins/lib/linalg/distribution/halo.hpp"

namespace trivet::eigen::amg {

inline Communicator ranks_of(const BlockMatrix& matrix) {
  return matrix.halo ? matrix.halo->ranks() : lone_rank();
}

// Readies one vector in host memory for a product.
inline void fetch_ghosts(const BlockMatrix& matrix, float* vector) {
  if (matrix.halo) matrix.halo->fetch(vector, matrix.width);
}

// Gives matrices whose columns are the nodes of all ranks one halo.
void distribute_columns(const Device& device, const RankRanges& nodes, BlockMatrix& matrix,
                        BlockMatrix* other = nullptr);

// Makes the level below `fine` from the restriction to this rank's aggregates, and its transpose.
void finish_distributed_level(const Device& device, const BlockMatrix& fine, Coarsening& next,
                              double most_bytes);

// The same level, whole on every rank.
Coarsening gathered(const Device& device, const BlockMatrix& matrix, const Candidates& candidates);

// Its product first fetches any ghosts into the room behind x.
std::unique_ptr<CycleMatrix> load_distributed(CycleKernels& kernels,
                                              std::shared_ptr<const BlockMatrix> matrix);

}  // namespace trivet::eigen::amg
