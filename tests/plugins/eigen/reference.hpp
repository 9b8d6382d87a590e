// Matrices for the eigensolver's tests, and a check of its answers that shares no code with it.
#pragma once

#include <cstdint>
#include <vector>

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "tests/support/values.hpp"

namespace trivet::tests {

struct Entry {
  Index row = 0;
  Index column = 0;
  double value = 0;
};
using Entries = std::vector<Entry>;

inline linalg::Csr view(const Value& matrix) {
  const Sparse sparse(matrix.cells_abi());
  return {sparse.rows, sparse.row_offsets.data(), sparse.column_indices.data(), sparse.values.data()};
}

// Entries at one place add up.
Value sparse(Index rows, const Entries& entries, Index columns = -1);
Entries entries_of(const Value& matrix);
Value scaled(const Value& matrix, double factor);
Value diagonal_matrix(const std::vector<double>& cells);

// Adds a spring between two rows.
void link(Entries& entries, Index one, Index other, double weight = 1);
// D - W, with weight 1 for every entry off the diagonal.
Value laplacian_of(const Value& graph);
Value cycle_laplacian(Index rows);
// The 7-point Laplacian on a cube, and its eigenvalues in closed form, ascending.
Value poisson(Index side);
std::vector<double> poisson_values(Index side);
// A connected, positive definite matrix with full blocks of `node_size`, on a random mesh-like graph.
Value random_stiffness(Index nodes, int node_size, std::uint64_t seed);

// All finite values, ascending, by Jacobi's method on dense matrices. A - below B must be positive definite.
std::vector<double> dense_values(Index rows, const Entries& stiffness, const Entries& mass, double below);

// Checks what `eigen` promises of any pairs: their order, true residuals, orthonormal vectors and their
// signs. Returns how far a value may be from a true one.
double expect_true_pairs(const Request& request, const Outcome& outcome);
// The same, and by Sylvester's law of inertia that no smaller value was missed.
void expect_smallest_pairs(const Request& request, const Outcome& outcome);

// Each to `share` of its own size, or to `floor`.
void expect_values(const Outcome& outcome, const std::vector<double>& expected, double share = 1e-9,
                   double floor = 0);

}  // namespace trivet::tests
