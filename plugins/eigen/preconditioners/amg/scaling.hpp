// Block Jacobi scaling of a multigrid level: changes of basis by Cholesky factors, which make its diagonal
// blocks the identity, or all of it if it is the coarsest. The cycle then needs no division and no solve.
#pragma once

#include "plugins/eigen/preconditioners/amg/tentative.hpp"

namespace trivet::eigen::amg {

// A level in the making. For the matrix A of the level above, `matrix` is R A P, and P = R'.
struct Coarsening {
  BlockMatrix restriction;
  BlockMatrix prolongation;
  BlockMatrix matrix;
  Candidates candidates;
};

// Changes the basis within each node so that the diagonal blocks become the identity.
void scale_nodes(const Device& device, Coarsening& level);

// The inverse F of the Cholesky factor of a small matrix with a unit diagonal, so that F' F is its inverse.
// It has nodes of one unknown.
BlockMatrix inverse_factor(const BlockMatrix& matrix);

}  // namespace trivet::eigen::amg
