// The sparse factorisation A = L S L' of a symmetric indefinite matrix, with S a diagonal of signs, on the
// host's threads. By Sylvester's law, S has as many negative cells as A has negative eigenvalues.
//
// It has the order, layout, assembly and substitution of the Cholesky factor. Pivots are chosen within a
// panel's diagonal block and tested afterwards, against the columns of L that they give. One that fails is
// delayed to the parent panel (Duff and Reid 1983; Duff, Hogg and Lopez 2020).
#pragma once

#include <limits>
#include <memory>
#include <optional>

#include "plugins/lib/linalg/factor/substitution.hpp"

namespace trivet::linalg {

// What the pivots tell of a matrix that has been scaled to entries of at most 1.
struct Inertia {
  Index negative = 0;
  Index perturbed =
      0;  // pivots that were too small to have a sign. Unless there is none, `negative` is no count
  double least_pivot = std::numeric_limits<double>::infinity();  // in magnitude
  double coarseness = 1;  // how many times more than usual the cells were allowed to grow, and so to round
};

// One analysis and one allocation serve any number of matrices with the same pattern.
class IndefiniteFactor {
 public:
  // The matrices have so many `multipliers`: rows with no diagonal, whose pivots no test could let pass.
  IndefiniteFactor(const Call& call, const SymbolicFactor& plan, Index multipliers = 0);
  IndefiniteFactor(const IndefiniteFactor&) = delete;
  IndefiniteFactor& operator=(const IndefiniteFactor&) = delete;
  ~IndefiniteFactor();

  static double bytes(const SymbolicFactor& plan, int workers);

  // Factors the sum of the terms. There is no factor, and no result, if delayed pivots need more than
  // `spare_bytes` beyond `bytes`.
  std::optional<Inertia> factorise(std::span<const ScaledMatrix> terms, double spare_bytes);
  // out = A^-1 in. The two are the same block, or do not overlap.
  void solve(Block in, Block out);

 private:
  class Elimination;

  // A wider block is solved in parts, so that the vectors' room stays small.
  static constexpr int kWidestSolve = 16;

  Device device_;
  Index multipliers_;
  SupernodalLayout layout_;
  Substitution<double> substitution_;
  std::unique_ptr<Elimination> elimination_;
};

}  // namespace trivet::linalg
