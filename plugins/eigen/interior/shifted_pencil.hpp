// The pencil A - shift B: its factor at one shift after another, and the count of values that each gives.
#pragma once

#include <array>
#include <optional>

#include "plugins/eigen/interior/pencil_scales.hpp"
#include "plugins/eigen/methods/block_lanczos.hpp"
#include "plugins/eigen/problem/problem.hpp"
#include "plugins/lib/linalg/factor/indefinite.hpp"

namespace trivet::eigen {

// The negative pivots of A - shift B. Those of two shifts differ by the number of values between them.
struct Count {
  double shift = 0;
  Index negative = 0;
  double coarseness = 1;  // as in Inertia
};

enum class Direction { kDown, kUp };

inline double sign_of(Direction direction) { return direction == Direction::kUp ? 1 : -1; }

// It belongs to one rank. Only the constructor, which orders the matrix, is for all to call.
class ShiftedPencil {
 public:
  // In buckling, A is positive definite and gives the inner product. Otherwise B does.
  ShiftedPencil(const Context& context, const Problem& problem, bool buckling);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const PencilScales& scales() const { return scales_; }
  [[nodiscard]] const InnerProductSpace& space() const { return space_; }
  [[nodiscard]] bool buckling() const { return buckling_; }
  // All that the call holds, with the factor.
  [[nodiscard]] double held_bytes() const { return held_bytes_; }
  // Those of a factor, for each row.
  [[nodiscard]] double operations_per_row() const { return operations_per_row_; }
  // Lets delayed pivots take this much more.
  void allow_spare_bytes(double bytes) { spare_bytes_ = bytes; }

  // Factors at `shift`, or as little beyond it as leaves no pivot perturbed.
  Count factor_at(double shift, Direction direction);
  // The shift of the latest factor.
  [[nodiscard]] double shift() const { return shift_; }
  // The order of a diagonal block that is zero in A and B. Every factor has at least so many pivots of each
  // sign.
  [[nodiscard]] Index multipliers() const { return multipliers_; }
  // A shift beyond which there is no finite value. It may take factors.
  Count horizon(Direction direction);
  // `shift`, or the horizon if that is nearer.
  double within_horizon(double shift);

  // A x, or B x, which is x itself if there is no mass.
  Block times_matrix(Block x, BlockBuffer& room) const;
  Block times_mass(Block x, BlockBuffer& room) const;
  // out = (A - shift B)^-1 in. The two are the same block, or do not overlap.
  void solve(Block in, Block out);
  // out = (A - shift B)^-1 B in, whose values are 1 / (value - shift).
  void shift_invert(Block in, Block out) { solve(times_mass(in, product_), out); }
  void release_room() { product_.release(); }

 private:
  void analyse(const Context& context);
  std::optional<Inertia> try_factor(double shift);
  BlockBuffer nearest_null_vector();
  void refuse_common_null_vector();
  void require_definite_matrix(const Inertia& inertia);
  Count find_horizon(Direction direction);
  bool shows_negative_mass(double near, double far);

  Call call_;
  const Problem& problem_;
  bool buckling_;
  SparseRows identity_;
  Csr mass_;  // or the identity
  PencilScales scales_;
  RowDistribution rows_;
  DistributedKernels kernels_;
  std::unique_ptr<Operator> matrix_product_, mass_product_;
  BlockBuffer product_;
  InnerProductSpace space_;

  Index multipliers_ = 0;
  double operations_per_row_ = 0;
  double held_bytes_ = 0;
  double reserved_bytes_ = 0;  // among those, for delayed pivots
  double spare_bytes_ = 0;
  std::optional<IndefiniteFactor> factor_;
  double shift_ = 0;
  std::optional<Inertia> inertia_;
  int null_searches_ = 0;
  std::array<std::optional<Count>, 2> horizons_;
};

}  // namespace trivet::eigen
