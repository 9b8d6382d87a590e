// Chooses the preconditioner, and moves on to a stronger one when it stalls.
#pragma once

#include "plugins/eigen/kernels/distributed_kernels.hpp"
#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/preconditioners/ssor/bordered.hpp"
#include "plugins/eigen/problem/problem.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::eigen {

// `auto` starts on the rung predicted to finish first among those that fit in memory, and may climb from
// multigrid to a single-precision factor, and from there to a double-precision one. `cholesky` makes only the
// last move, and the other choices none. Where the stall comes from values that crowd together far above
// zero, both factor A - shift B instead, with the shift just below them.
//
// The first rung also decides which rank holds which rows of the solver's vectors.
class AdaptivePreconditioner {
 public:
  AdaptivePreconditioner(const Context& context, const Problem& problem);

  [[nodiscard]] DistributedKernels& kernels() { return kernels_; }
  [[nodiscard]] const RowDistribution& distribution() const { return *distribution_; }
  // Null if this rank is alone.
  [[nodiscard]] std::shared_ptr<const RowDistribution> shared_distribution() const {
    return distribution_->distributed() ? distribution_ : nullptr;
  }

  [[nodiscard]] std::string name() const;
  [[nodiscard]] bool factored() const { return rung_ >= Rung::kSingleFactor; }

  // Where zero modes outnumber the vectors, Rayleigh-Ritz keeps trading accurate ones for rough new ones
  // whose values are lower by rounding. So after a stall in double precision, LOBPCG takes turns with plain
  // inverse iteration, which cannot do that.
  [[nodiscard]] bool wants_inverse_iteration() const { return rung_ == Rung::kDampedFactor; }

  // The first rung is then an exact factor.
  [[nodiscard]] bool wants_lanczos() const { return by_lanczos_; }

  void apply(Block residuals, Block out, double shift);

  // To be called once a step with the pair that lags most, and with all Ritz pairs if they are the lowest.
  // True if the preconditioner has changed.
  bool review(const RitzValue& lagging, std::span<const RitzValue> block);
  // The steps so far say nothing about those to come.
  void forget_history() { lows_.clear(); }
  // For a preconditioner that gave numbers that are not finite. Throws Failure if there is no other.
  void abandon();

 private:
  enum class Rung { kNone, kJacobi, kSsor, kAmg, kSingleFactor, kDoubleFactor, kDampedFactor };

  Rung first_rung();
  Rung cheapest_rung();
  Rung factor_rung();
  [[nodiscard]] bool fits(double bytes) const;
  [[nodiscard]] bool keeps_order() const;
  std::shared_ptr<const RowDistribution> distribute_rows();
  [[nodiscard]] std::optional<Rung> next_rung() const;
  [[nodiscard]] double steps_to_go(const RitzValue& lagging) const;
  [[nodiscard]] std::optional<double> better_shift(std::span<const RitzValue> block) const;
  void shift_to(double shift);
  void plan_factor();
  [[nodiscard]] Forecast forecast(Rung rung) const;
  [[nodiscard]] bool fits(Rung rung) const;
  void climb_to(Rung rung);
  std::unique_ptr<Preconditioner> build(Rung rung);
  std::unique_ptr<Preconditioner> build_factor(Rung rung);

  const Context& context_;
  const Problem& problem_;
  SparseRows mended_;  // the matrix with a positive diagonal, if its own has zeros
  Csr matrix_;
  double shift_ = 0;
  RawVector<double> shifted_values_;  // of A - shift B, to which `matrix_` then points
  CostModel costs_;
  bool can_shift_;  // A - shift B has the pattern of A
  std::optional<Index> widest_level_;
  std::optional<SymbolicFactor> plan_;
  std::optional<BorderedMatrix> bordered_;
  bool by_lanczos_ = false;
  Rung rung_;
  std::shared_ptr<const RowDistribution> distribution_;
  DistributedKernels kernels_;
  Index least_steps_;  // before this rung is judged
  std::unique_ptr<Preconditioner> preconditioner_;
  std::vector<double> lows_;  // on this rung, the least error bound so far at each step
};

}  // namespace trivet::eigen
