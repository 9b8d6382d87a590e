// A preconditioner that watches the rate of convergence, and replaces itself by a stronger one when that
// pays.
//
//   the filter  ->  amg  ->  the factor in float32  ->  in float64  <->  in float64, damped
//
// Only `auto` leaves a polynomial, and amg by name is left only at a long stall. Where a stall comes from
// values that crowd together far above zero, the factor is that of A - shift B, with the shift just below
// them. An indefinite matrix has no Cholesky factor, so there the move to one throws NeedsIndefiniteFactor.
#pragma once

#include "plugins/eigen/kernels/distributed_kernels.hpp"
#include "plugins/eigen/planning/filter.hpp"
#include "plugins/eigen/planning/partition.hpp"

namespace trivet::eigen {

// Rows with a negligible diagonal, or with none but a coupling through the mass, would overflow a
// preconditioner. This gives the problem's matrix, or a copy in `room` in which such rows are uncoupled and
// just negligible. The copy of an indefinite matrix is shifted until it is positive semidefinite.
Csr with_positive_diagonal(const Problem& problem, SparseRows& room);

class AdaptivePreconditioner {
 public:
  AdaptivePreconditioner(const Context& context, const Problem& problem, Planner& planner,
                         const Partition& partition, DistributedKernels& kernels)
      : context_(context),
        problem_(problem),
        planner_(planner),
        partition_(partition),
        kernels_(kernels),
        matrix_(planner.matrix()) {}

  // Builds that preconditioner, in place of any other. It must be called before all else.
  void set_up(PreconditionerKind kind);

  [[nodiscard]] PreconditionerKind kind() const { return kind_; }
  [[nodiscard]] const char* name() const { return name_of(kind_); }
  [[nodiscard]] bool factored() const { return is_factor(kind_); }
  [[nodiscard]] bool filters() const { return kind_ == PreconditionerKind::kFilter; }
  // How many vectors LOBPCG should iterate with it.
  [[nodiscard]] int block_width(bool with_start) const;
  // Whether it is the inverse of the matrix, but for rounding.
  [[nodiscard]] bool exact() const { return exact_; }
  // Whether it is a factor whose diagonal had to be raised, as that of a singular matrix must.
  [[nodiscard]] bool raised() const { return raised_; }
  // Where zero modes outnumber the vectors, Rayleigh-Ritz keeps trading accurate ones for rough new ones
  // whose values are lower by rounding. So after a stall in double precision, LOBPCG takes turns with plain
  // inverse iteration, which cannot do that.
  [[nodiscard]] bool wants_inverse_iteration() const { return kind_ == PreconditionerKind::kDampedFactor; }

  // See Preconditioner. The filter takes them for random vectors.
  void apply(Block residuals, Block out, double shift);
  // The same in place, for the unit residuals of some columns of LOBPCG's block.
  void apply(Block residuals, std::span<const RitzValue> block, std::span<const MovingColumn> moving);

  // To be called once a step with the pair that lags most, and with all Ritz values if they are the lowest.
  // True if the preconditioner has changed.
  bool review(const RitzValue& lagging, std::span<const RitzValue> block);
  // The steps so far say nothing about those to come.
  void forget_history() { lows_.clear(); }
  // For a preconditioner that gave numbers that are not finite. Throws Failure if there is no other.
  void abandon();

 private:
  // Convergence is uneven at first, so no rate is judged from fewer steps.
  static constexpr Index kLeastSteps = 12;

  [[nodiscard]] std::optional<PreconditionerKind> stronger() const;
  std::optional<PreconditionerKind> after_filter(const RitzValue& lagging, std::span<const RitzValue> block);
  [[nodiscard]] double gain_to_go(const RitzValue& lagging) const;
  [[nodiscard]] double steps_to_go(const RitzValue& lagging) const;
  std::optional<double> better_shift(std::span<const RitzValue> block);
  void shift_to(double shift);
  std::unique_ptr<Preconditioner> build(PreconditionerKind kind);
  std::unique_ptr<Preconditioner> build_polynomial(PreconditionerKind kind);
  std::unique_ptr<Preconditioner> build_factor(PreconditionerKind kind);

  const Context& context_;
  const Problem& problem_;
  Planner& planner_;
  const Partition& partition_;
  DistributedKernels& kernels_;
  Csr matrix_;
  double shift_ = 0;
  RawVector<double> shifted_values_;  // of A - shift B, to which `matrix_` then points
  std::optional<bool> can_shift_;     // whether that has the pattern of A
  PreconditionerKind kind_ = PreconditionerKind::kNone;
  trivet_call amg_call_{};  // the call, with only the memory that is left for multigrid's levels
  RowScaledMatrix scaled_;  // these three are for a polynomial
  Polynomial polynomial_;
  Index products_ = 0;  // that the filters have taken
  std::unique_ptr<Preconditioner> current_;
  bool exact_ = false;
  bool raised_ = false;
  Index least_steps_ = kLeastSteps;  // before the current one is judged
  std::vector<double> lows_;         // with the current one, the least error bound so far at each step
};

}  // namespace trivet::eigen
