// A matrix in bordered block-diagonal form:
//
//   | A1         C1' |     The diagonal blocks share no entry, so their triangular solves can run side by
//   |    A2      C2' |     side. Only the border, which separates them, needs what they all found.
//   |       ...  ... |
//   | C1 C2 ...  A0  |
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugins/eigen/kernels/linalg.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// A diagonal block or the border. Rows of `lower` and `upper` count from `first`; all columns count from 0 in
// the permuted matrix. Within a part, rows keep their order.
struct BorderedPart {
  Index first = 0;
  SparseRows lower;     // the entries left of the diagonal, within the part
  SparseRows upper;     // all entries right of the diagonal, those in the border's columns too
  SparseRows coupling;  // of a block, C: the entries that the border's rows have in its columns
  std::vector<std::int32_t> coupled_rows;  // the permuted row of each row of `coupling`; ascending

  [[nodiscard]] Index rows() const { return lower.view().rows; }
};

// A rank holds some blocks, and the whole border.
struct BorderedMatrix {
  // At each permuted row, its place among the rank's own rows; -1 for a border row that another rank owns.
  std::vector<std::int32_t> order;
  std::vector<BorderedPart> blocks;
  BorderedPart border;
  std::vector<double> diagonal;       // permuted, as is the next
  std::vector<double> mass_diagonal;  // ones if there is no mass
  double shift_limit = 0;
  std::shared_ptr<const RowDistribution> rows;

  // The shift that SSOR takes for an eigenvalue estimate: S = diagonal - shift * mass_diagonal must stay well
  // above zero, so there is none while the estimate is above half of the least ratio of the two.
  [[nodiscard]] double shift_for(double estimate) const { return estimate <= shift_limit ? estimate : 0; }
};

// Cuts `matrix` into at most `parts` blocks of about equal size. Its diagonal is positive.
BorderedMatrix bordered_form(const Call& call, const Csr& matrix, const std::optional<Csr>& mass, Index parts,
                             const Communicator& ranks = lone_rank());

}  // namespace trivet::eigen
