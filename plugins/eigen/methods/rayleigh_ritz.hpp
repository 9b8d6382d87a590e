// The small dense problems of the methods, on the host: B-orthonormal bases from a Gram matrix (by its
// principal axes, as in Stathopoulos and Wu's SVQB), Rayleigh-Ritz steps, and whole problems that are small.
// They run on the call's threads above kMostSerialOrder.
#pragma once

#include <span>
#include <vector>

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// A method that needs a positive definite B has met a vector x whose x'Bx is not positive.
struct SingularMass : BadInput {
  SingularMass()
      : BadInput("the mass is not positive definite: x'Bx is not positive for some vector x", {"mass"}) {}
};

// For vectors S: S'AS and S'BS. Only their lower triangles are read.
struct Pencil {
  DenseMatrix stiffness;
  DenseMatrix mass;
};

// Coefficients that make the columns of S = [K W] B-orthonormal, given that those of K nearly are.
struct Basis {
  DenseMatrix all;  // for K, and for those directions of W that are known to enough digits
  DenseMatrix
      renewed;  // for all of W alone, with the doubtful directions enlarged so that a second pass sees them

  [[nodiscard]] bool complete() const { return all.columns == all.rows; }
};

// Throws SingularMass if `mass` shows that B is not positive definite.
Basis orthonormal_basis(const Call& call, const DenseMatrix& mass, int known);

// The same for a K that is orthonormal, and too wide to measure again.
struct Extension {
  DenseMatrix coefficients;  // of the new W
  double kept =
      0;  // the least share of its squared length that a direction kept; the errors grow by its inverse
};

// `sums` is S'BW.
Extension orthonormal_extension(const Call& call, const DenseMatrix& sums);

struct RitzStep {
  std::vector<double> values;       // ascending
  DenseMatrix coefficients;         // of the Ritz vectors X, then of the directions P; [X P] is B-orthonormal
  DenseMatrix direction_stiffness;  // P'AP
};

// The `keep` lowest Ritz pairs in the span of `basis`. P spans what those in `moving` have gained beyond the
// first `previous` columns of S (Hetmaniuk and Lehoucq 2006).
RitzStep ritz_step(const Call& call, const DenseMatrix& stiffness, const DenseMatrix& basis, int keep,
                   int previous, std::span<const int> moving);

// What the error of a value is a few roundings of. The first takes less time, the more so for few pairs.
enum class Accuracy { kOfLargest, kOfEach };

// The `keep` lowest pairs of a whole problem, and all its values; `pencil.mass` may be empty. Throws as
// orthonormal_basis does.
RitzStep dense_pairs(const Call& call, const Pencil& pencil, int keep, Accuracy accuracy);

}  // namespace trivet::eigen
