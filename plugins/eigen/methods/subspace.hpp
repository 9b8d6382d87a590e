// The search space of LOBPCG: Ritz vectors X, the directions P in which they last moved, and new directions
// W. A step is the Rayleigh-Ritz procedure on S = [X P W]: solve S'AS z = value S'BS z, and take X = S z for
// the lowest.
#pragma once

#include "plugins/eigen/methods/operators.hpp"
#include "plugins/eigen/methods/rayleigh_ritz.hpp"

namespace trivet::eigen {

// [X P] is kept B-orthonormal, so a step needs no product with P. A X is multiplied afresh at every step:
// that costs about as much as updating it, needs less memory, and makes every residual a true one.
class Subspace {
 public:
  Subspace(const Call& call, DistributedKernels& kernels, const Operators& operators);

  [[nodiscard]] Block vectors() const { return x_.get(); }
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  [[nodiscard]] const std::vector<RitzValue>& ritz_values() const { return ritz_values_; }

  // These three make the directions W that the next step searches, for the caller to fill or precondition:
  // not cleared; the residuals of those vectors, scaled to length 1; random.
  Block directions(int columns) { return w_.reshape(columns); }
  Block unit_residuals(std::span<const int> columns);
  Block random_directions(int columns, std::uint64_t seed);

  // Replaces X by the `keep` lowest Ritz vectors in the span of [X P W], or as many as it holds, and P by
  // the steps of those in `moving`. Returns false, and changes nothing, if W is not finite.
  bool advance(int keep, std::span<const int> moving);

  // Replaces X by the Ritz vectors in the span of X - W, where W holds M times the unit residuals of
  // `moving`, and drops P. If W is not finite, it returns false and leaves no vectors.
  bool correct(std::span<const int> moving);

  // Drops P, and all but the first columns of X.
  void keep_first(int count);

  // Some columns of this rank's rows of X. It overwrites W.
  RawVector<double> download(int first, int count);
  // The same for the first columns, in the memory that the other blocks had.
  RawVector<double> take_vectors(int count) &&;

 private:
  [[nodiscard]] std::vector<Block> searched() const { return side_by_side({x_.get(), p_.get(), w_.get()}); }
  bool restart(int keep);
  void remeasure_known();
  std::optional<Pencil> project();
  void accept(RitzStep step);
  void read_residuals();

  Call call_;
  DistributedKernels& kernels_;
  const Operators& operators_;
  BlockBuffer x_, p_, w_;
  BlockBuffer r_;        // A X - B X diag(values); within a step, then A W, then the next P
  BlockBuffer bx_, bw_;  // unused without a mass
  std::vector<double> values_;
  std::vector<RitzValue> ritz_values_;
  DenseMatrix known_mass_;           // [X P]'B[X P]
  DenseMatrix direction_stiffness_;  // P'AP
  std::vector<double> drift_;        // for each column of [X P], the error expected in those two
};

}  // namespace trivet::eigen
