#include "plugins/eigen/planning/adaptive_preconditioner.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>

#include "plugins/eigen/planning/partition.hpp"
#include "plugins/eigen/preconditioners/amg/nodes.hpp"
#include "plugins/eigen/preconditioners/diagonal.hpp"
#include "plugins/eigen/preconditioners/factor.hpp"
#include "plugins/eigen/preconditioners/hosted.hpp"
#include "plugins/eigen/preconditioners/ssor/host_ssor.hpp"
#include "plugins/lib/linalg/ordering/bandwidth.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// Convergence is uneven at first, so no rate is judged from fewer steps.
constexpr Index kLeastSteps = 12;

// The damped factor adds this share of the diagonal. Rounding noise along zero modes then grows to no more
// than eps / kDamping, and all modes above the rounding level still shrink at every step.
constexpr double kDamping = 1e-12;

// Rows with a negligible diagonal, or with none but a coupling through the mass, would overflow a
// preconditioner. It takes them for uncoupled, and just negligible.
Csr with_positive_diagonal(const Problem& problem, SparseRows& room) {
  const Csr& matrix = problem.matrix;
  if (problem.least_ratio > problem.negligible) return matrix;
  const auto least = [&](Index row) { return problem.negligible * problem.mass_diagonal(row); };
  const auto kept = [&](Index row) { return problem.diagonal[row] > least(row); };
  for (Index row = 0; row < matrix.rows; ++row) {
    if (!kept(row)) room.add(row, least(row) > 0 ? least(row) : 1);
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (kept(row) && kept(matrix.columns[at])) room.add(matrix.columns[at], matrix.values[at]);
    }
    room.end_row();
  }
  return room.view();
}

// In meshes and networks the best separator has a third of that level's rows or more, and becomes a full
// block of the factor. In a tree it has one row, so this may delay the ordering only so far.
double least_factor_seconds(const CostModel& costs, Index widest_level) {
  constexpr double kMostOrderings = 20;
  const double rows = static_cast<double>(widest_level) / 3;
  return std::min(costs.cholesky({rows * rows / 2, rows * rows * rows / 3}, sizeof(float)).seconds(),
                  kMostOrderings * costs.ordering_seconds());
}

bool within_pattern(const Csr& part, const Csr& whole) {
  for (Index row = 0; row < part.rows; ++row) {
    if (!std::ranges::includes(whole.columns_of(row), part.columns_of(row))) return false;
  }
  return true;
}

}  // namespace

AdaptivePreconditioner::AdaptivePreconditioner(const Context& context, const Problem& problem)
    : context_(context),
      problem_(problem),
      matrix_(with_positive_diagonal(problem, mended_)),
      costs_({.rows = static_cast<double>(problem.rows()),
              .entries = static_cast<double>(matrix_.entries()),
              .k = problem.k,
              .by_lobpcg = context.settings.method == "lobpcg",
              .has_mass = problem.mass.has_value(),
              .workers = context.device.workers(),
              .on_host = context.kernels.in_host_memory(),
              .node_size = node_size(matrix_),
              .run_length = run_length(matrix_)}),
      can_shift_(problem.least_ratio > problem.negligible &&
                 (!problem.mass || within_pattern(*problem.mass, matrix_))),
      rung_(first_rung()),
      distribution_(distribute_rows()),
      kernels_(context.device, context.kernels, *distribution_),
      least_steps_(kLeastSteps) {
  climb_to(rung_);
}

std::shared_ptr<const RowDistribution> AdaptivePreconditioner::distribute_rows() {
  if (factored()) return plan_->rows;
  const Phase phase(context_.call, "order");
  if (rung_ != Rung::kSsor) {
    return std::make_shared<const RowDistribution>(even_distribution(context_.call, context_.ranks, matrix_));
  }
  const Index parts = context_.settings.parts.value_or(context_.device.workers() * context_.ranks.ranks());
  bordered_ = bordered_form(context_.call, matrix_, problem_.mass, parts, context_.ranks);
  return bordered_->rows;
}

std::string AdaptivePreconditioner::name() const {
  switch (rung_) {
    case Rung::kNone:
      return "none";
    case Rung::kJacobi:
      return "jacobi";
    case Rung::kSsor:
      return "ssor";
    case Rung::kAmg:
      return "amg";
    default:
      return "cholesky";
  }
}

void AdaptivePreconditioner::apply(Block residuals, Block out, double shift) {
  const Phase phase(context_.call, "precondition");
  preconditioner_->apply(residuals, out, shift);
}

AdaptivePreconditioner::Rung AdaptivePreconditioner::first_rung() {
  const std::string& choice = context_.settings.preconditioner;
  if (choice == "none") return Rung::kNone;
  if (choice == "jacobi") return Rung::kJacobi;
  if (choice == "ssor") return Rung::kSsor;
  if (choice == "amg") return Rung::kAmg;
  if (choice == "auto") return cheapest_rung();
  plan_factor();
  if (!fits(Rung::kSingleFactor)) {
    throw Failure(
        fmt::format("the Cholesky factor needs {:.3g} GB, more than this run may use. Choose the "
                    "preconditioner amg, or leave it at auto",
                    forecast(Rung::kSingleFactor).host_bytes / 1e9));
  }
  return factor_rung();
}

// Lanczos needs kernels that take any number of blocks, which a GPU's do not, and has no use for a start.
AdaptivePreconditioner::Rung AdaptivePreconditioner::factor_rung() {
  const Settings& settings = context_.settings;
  const KrylovShape shape(problem_.rows(), problem_.k);
  const Forecast lanczos = costs_.lanczos({plan_->entries, plan_->operations});
  by_lanczos_ = settings.method == "lobpcg" && context_.kernels.in_host_memory() &&
                problem_.start_columns == 0 && mended_.columns.empty() &&
                settings.max_iterations > 4 * shape.most / shape.width &&
                lanczos.seconds() < forecast(Rung::kSingleFactor).seconds() && fits(lanczos.host_bytes);
  return by_lanczos_ ? Rung::kDoubleFactor : Rung::kSingleFactor;
}

// A narrow band is factored as it stands in less time than an ordering takes. But its one path cannot be
// divided.
bool AdaptivePreconditioner::keeps_order() const {
  return context_.ranks.ranks() == 1 &&
         CostModel::band_seconds(envelope(matrix_)) < costs_.ordering_seconds();
}

// A factor's cost is known only after the ordering, which is wasted if multigrid wins. So the matrix is
// ordered only if that is cheap beside multigrid's whole solve.
AdaptivePreconditioner::Rung AdaptivePreconditioner::cheapest_rung() {
  constexpr double kOrderingShare = 0.4;
  constexpr double kUnnoticedSeconds = 0.02;
  const Rung iterative = fits(Rung::kAmg) ? Rung::kAmg : Rung::kJacobi;
  double to_beat = forecast(iterative).seconds();
  // On frames and shells without regular nodes, multigrid has taken 5 to 30 times its forecast.
  constexpr double kWithoutNodes = 5;
  if (costs_.ordering_seconds() > kUnnoticedSeconds && node_size(matrix_) == 1 && !diffusion_like(matrix_) &&
      amg::find_nodes(context_.device, matrix_).size == 1) {
    to_beat *= kWithoutNodes;
  }
  if (costs_.ordering_seconds() > std::max(kOrderingShare * to_beat, kUnnoticedSeconds) && !keeps_order()) {
    return iterative;
  }
  plan_factor();
  const Rung rung = factor_rung();
  const Forecast factor = by_lanczos_ ? costs_.lanczos({plan_->entries, plan_->operations}) : forecast(rung);
  // Multigrid's forecast holds for well-shaped meshes, and a factor's for any matrix.
  if (factor.seconds() < 1.25 * to_beat + kUnnoticedSeconds && fits(rung)) return rung;
  by_lanczos_ = false;
  return iterative;
}

std::optional<AdaptivePreconditioner::Rung> AdaptivePreconditioner::next_rung() const {
  if (rung_ == Rung::kDoubleFactor) {
    return context_.settings.method == "lobpcg" ? std::optional(Rung::kDampedFactor) : std::nullopt;
  }
  if (factored()) return Rung::kDoubleFactor;
  if (context_.settings.preconditioner != "auto") return std::nullopt;
  return Rung::kSingleFactor;
}

// At the rate of the last third of the steps.
double AdaptivePreconditioner::steps_to_go(const RitzValue& lagging) const {
  // A zero mode has no relative residual to go by. No pair has more than float64's digits to gain.
  constexpr double kMostToGain = 36;
  const std::size_t window = lows_.size() / 3;
  const double gained = std::log(lows_[lows_.size() - 1 - window] / lows_.back());
  const double to_gain = std::log(lagging.relative() / context_.settings.tolerance);
  return std::clamp(to_gain, 1.0, kMostToGain) * static_cast<double>(window) / gained;
}

// It moves on once this rung has taken half of what the next one would, and promises to take longer than it.
// So a wrong forecast costs a bounded factor either way.
bool AdaptivePreconditioner::review(const RitzValue& lagging, std::span<const RitzValue> block) {
  lows_.push_back(lows_.empty() ? lagging.error_bound() : std::min(lows_.back(), lagging.error_bound()));
  if (std::ssize(lows_) < least_steps_) return false;
  const std::optional<double> shift = better_shift(block);
  const std::optional<Rung> next = shift && factored() ? rung_ : next_rung();
  if (!next) return false;
  const double worth =
      forecast(rung_).step_seconds * std::min(2.0 * static_cast<double>(lows_.size()), steps_to_go(lagging));
  if (!plan_) {
    constexpr double kFactorToOrdering = 2;  // the least that ordering, factor and solves take in all
    if (worth < kFactorToOrdering * costs_.ordering_seconds()) return false;
    if (!widest_level_) widest_level_ = widest_level(matrix_);
    if (worth < least_factor_seconds(costs_, *widest_level_)) return false;
    plan_factor();
  }
  if (worth < forecast(*next).seconds() || !fits(*next)) return false;
  if (shift) shift_to(*shift);
  climb_to(*next);
  return true;
}

// With a factor of A - shift B, pairs converge by the ratios of their distances from the shift.
std::optional<double> AdaptivePreconditioner::better_shift(std::span<const RitzValue> block) const {
  constexpr double kLeastGain = 4;
  if (block.empty() || !can_shift_) return std::nullopt;
  const RitzValue& lowest = block.front();
  const double spread = block.back().value - lowest.value;
  const double shift = lowest.value - std::max(lowest.error_bound(), spread / 2);
  const bool gains = kLeastGain * (block.back().value - shift) < block.back().value - shift_;
  constexpr double kDiagonalKept = 1e-8;
  const bool safe = shift < (1 - kDiagonalKept) * problem_.least_ratio;
  return gains && safe ? std::optional(shift) : std::nullopt;
}

// A shift that turns out to lie above the smallest value does no harm: the factorisation then adds to the
// diagonal until it succeeds.
void AdaptivePreconditioner::shift_to(double shift) {
  const Csr& original = problem_.matrix;
  shifted_values_.resize(original.entries());
  context_.device.for_ranges(original.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index at = original.offsets[row]; at < original.offsets[row + 1]; ++at) {
        const Index column = original.columns[at];
        const double mass = problem_.mass ? entry(*problem_.mass, row, column) : (row == column ? 1 : 0);
        shifted_values_[at] = original.values[at] - shift * mass;
      }
    }
  });
  matrix_.values = shifted_values_.data();
  shift_ = shift;
}

void AdaptivePreconditioner::abandon() {
  const std::optional<Rung> next = next_rung();
  if (next) plan_factor();
  if (!next || rung_ >= Rung::kDoubleFactor || !fits(*next)) {
    throw Failure("the preconditioner " + name() + " broke down on this matrix. Choose another");
  }
  climb_to(*next);
}

void AdaptivePreconditioner::plan_factor() {
  if (plan_) return;
  const Phase phase(context_.call, "order");
  plan_ = symbolic_factor(context_.call, matrix_, context_.ranks,
                          keeps_order() ? Ordering::kAsGiven : Ordering::kDissection);
}

Forecast AdaptivePreconditioner::forecast(Rung rung) const {
  if (rung == Rung::kAmg) return costs_.amg();
  if (rung < Rung::kAmg) return costs_.jacobi();
  return costs_.cholesky({plan_->entries, plan_->operations}, rung == Rung::kSingleFactor ? 4 : 8);
}

bool AdaptivePreconditioner::fits(Rung rung) const {
  const double blocks = context_.kernels.in_host_memory() ? costs_.block_bytes(rung > Rung::kAmg) : 0;
  return fits(forecast(rung).host_bytes + blocks);
}

bool AdaptivePreconditioner::fits(double bytes) const {
  return bytes / context_.ranks.ranks() <= static_cast<double>(context_.call.memory_bytes());
}

void AdaptivePreconditioner::climb_to(Rung rung) {
  if (preconditioner_ && rung_ >= Rung::kDoubleFactor)
    least_steps_ *= 2;  // these two take turns, ever longer
  preconditioner_.reset();
  preconditioner_ = build(rung);
#ifdef __GLIBC__
  // A large set-up leaves free memory in every thread's heap, which the solver's blocks cannot reuse.
  constexpr Index kLargeEntries = 1000000;
  if (matrix_.entries() > kLargeEntries) malloc_trim(0);
#endif
  rung_ = rung;
  forget_history();
}

std::unique_ptr<Preconditioner> AdaptivePreconditioner::build(Rung rung) {
  const Phase phase(context_.call, "setup");
  const Device& device = context_.device;
  switch (rung) {
    case Rung::kNone:
      return std::make_unique<DiagonalPreconditioner>(kernels_, RawVector<double>());
    case Rung::kJacobi:
      return std::make_unique<DiagonalPreconditioner>(
          kernels_, distribution_->own_part(diagonal(device, matrix_).data()));
    case Rung::kSsor:
      if (!distribution_->distributed()) return context_.kernels.ssor(*bordered_, context_.settings.omega);
      return hosted(device, kernels_, *distribution_, host_ssor(device, *bordered_, context_.settings.omega));
    case Rung::kAmg:
      return context_.kernels.amg(context_.call, matrix_, *distribution_);
    default:
      return build_factor(rung);
  }
}

// A larger shift than roundings explain can lift a negative value above those sought, where Lanczos, which
// sees only the factor, would not find it.
std::unique_ptr<Preconditioner> AdaptivePreconditioner::build_factor(Rung rung) {
  constexpr double kHarmlessShift = 1e-7;
  auto factor = cholesky(context_.call, matrix_, *plan_,
                         rung == Rung::kSingleFactor ? Precision::kSingle : Precision::kDouble,
                         rung == Rung::kDampedFactor ? kDamping : 0);
  by_lanczos_ = by_lanczos_ && factor->largest_shift() < kHarmlessShift;
  return hosted(context_.device, kernels_, *plan_->rows,
                std::make_unique<FactorPreconditioner>(std::move(factor)));
}

}  // namespace trivet::eigen
