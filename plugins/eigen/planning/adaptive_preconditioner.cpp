#include "plugins/eigen/planning/adaptive_preconditioner.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"
#include "plugins/eigen/preconditioners/chebyshev/host_chebyshev.hpp"
#include "plugins/eigen/preconditioners/diagonal.hpp"
#include "plugins/eigen/preconditioners/factor.hpp"
#include "plugins/eigen/preconditioners/hosted.hpp"
#include "plugins/eigen/preconditioners/ssor/host_ssor.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"
#include "trivet/declaration.hpp"
#include "trivet/growable.hpp"

namespace trivet::eigen {
namespace {

using Kind = PreconditionerKind;

// The damped factor adds this share of the diagonal. Rounding noise along zero modes then grows to no more
// than eps / kDamping, and all modes above the rounding level still shrink at every step.
constexpr double kDamping = 1e-12;
// A larger share of the diagonal than roundings explain can lift a negative value above those sought, where
// Lanczos, which sees only the factor, would not find it.
constexpr double kHarmlessShift = 1e-7;
// Multigrid takes 15 to 40 steps on what suits it. Its float32 levels cannot hold a long path beside a large
// clique.
constexpr Index kMultigridStall = 100;

// An exact inverse takes fewer steps, unless the null vectors of the mass keep disturbing the block.
constexpr Index kSingularMassStall = 20;

bool within_pattern(const Csr& part, const Csr& whole) {
  for (Index row = 0; row < part.rows; ++row) {
    if (!std::ranges::includes(whole.columns_of(row), part.columns_of(row))) return false;
  }
  return true;
}

// A + shift D, with D the diagonal of B. By Gershgorin's theorem the least ratio makes it positive
// semidefinite.
Csr shifted_to_definite(const Problem& problem, SparseRows& room) {
  constexpr double kMargin = 1.001;
  const Csr& matrix = problem.matrix;
  room.reserve(matrix.rows, matrix.entries() + matrix.rows);
  for (Index row = 0; row < matrix.rows; ++row) {
    const auto add_entries = [&](auto on_that_side) {
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        if (on_that_side(matrix.columns[at], row)) room.add(matrix.columns[at], matrix.values[at]);
      }
    };
    add_entries(std::less());
    room.add(row, problem.diagonal[row] + kMargin * problem.least_ratio * problem.mass_diagonal(row));
    add_entries(std::greater());
    room.end_row();
  }
  return room.view();
}

}  // namespace

Csr with_positive_diagonal(const Problem& problem, SparseRows& room) {
  if (!problem.definite) return shifted_to_definite(problem, room);
  const Csr& matrix = problem.matrix;
  const double negligible = std::max(problem.negligible, problem.laplacian.zero_level);
  if (problem.least_ratio > negligible) return matrix;
  const auto least = [&](Index row) { return negligible * problem.mass_diagonal(row); };
  const auto kept = [&](Index row) { return problem.diagonal[row] > least(row); };
  room.reserve(matrix.rows, matrix.entries() + matrix.rows);
  for (Index row = 0; row < matrix.rows; ++row) {
    if (!kept(row)) room.add(row, least(row) > 0 ? least(row) : 1);
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (kept(row) && kept(matrix.columns[at])) room.add(matrix.columns[at], matrix.values[at]);
    }
    room.end_row();
  }
  return room.view();
}

void AdaptivePreconditioner::set_up(Kind kind) {
  if (kind_ >= Kind::kDoubleFactor) least_steps_ *= 2;  // the last two take turns, ever longer
  current_.reset();
  scaled_ = {};
  try {
    current_ = build(kind);
  } catch (const amg::LevelsTooLarge&) {
    // Among ranks, the others may not have met it.
    if (context_.settings.preconditioner != "auto" || context_.ranks.ranks() > 1) throw;
    current_ = build(kind = Kind::kPolynomial);
  }
#ifdef __GLIBC__
  // A large set-up leaves free memory in every thread's heap, which the solver's blocks cannot reuse.
  constexpr Index kLargeEntries = 1000000;
  if (matrix_.entries() > kLargeEntries && kind != Kind::kFilter) malloc_trim(0);
#endif
  kind_ = kind;
  forget_history();
}

std::unique_ptr<Preconditioner> AdaptivePreconditioner::build(Kind kind) {
  const Phase phase(context_.call, "setup");
  const Device& device = context_.device;
  const RowDistribution& rows = *partition_.rows;
  const double omega = context_.settings.omega;
  switch (kind) {
    case Kind::kNone:
      return std::make_unique<DiagonalPreconditioner>(kernels_, RawVector<double>());
    case Kind::kJacobi:
      return std::make_unique<DiagonalPreconditioner>(kernels_,
                                                      rows.own_part(diagonal(device, matrix_).data()));
    case Kind::kSsor:
      if (!rows.distributed()) return context_.kernels.ssor(*partition_.bordered, omega);
      return hosted(device, kernels_, rows, host_ssor(device, *partition_.bordered, omega));
    case Kind::kAmg:
      amg_call_ = widened(context_.call.raw());
      amg_call_.memory_bytes = planner_.room_for_levels();
      return context_.kernels.amg(Call(amg_call_), matrix_, rows);
    case Kind::kPolynomial:
    case Kind::kFilter:
      return build_polynomial(kind);
    default:
      return build_factor(kind);
  }
}

std::unique_ptr<Preconditioner> AdaptivePreconditioner::build_polynomial(Kind kind) {
  const Device& device = context_.device;
  const RowDistribution& rows = *partition_.rows;
  if (kind == Kind::kFilter) {
    scaled_ = scaled_matrix(device, problem_.matrix, problem_.masses);
  } else {
    scaled_ = scaled_matrix(device, matrix_, diagonal(device, matrix_));
    scaled_.spectrum.bottom = 0;
    polynomial_ = inverse_polynomial(scaled_.spectrum);
  }
  auto on_backend = rows.distributed() ? nullptr : context_.kernels.chebyshev(scaled_, polynomial_);
  if (on_backend) return on_backend;
  return hosted(device, kernels_, rows,
                host_chebyshev(context_.call, scaled_, polynomial_, rows, planner_.room_for_copy()));
}

std::unique_ptr<Preconditioner> AdaptivePreconditioner::build_factor(Kind kind) {
  if (!problem_.definite) throw NeedsIndefiniteFactor();
  const SymbolicFactor& symbolic = planner_.symbolic();
  auto factor = cholesky(context_.call, matrix_, symbolic,
                         kind == Kind::kSingleFactor ? Precision::kSingle : Precision::kDouble,
                         kind == Kind::kDampedFactor ? kDamping : 0);
  raised_ = factor->largest_shift() > 0;
  exact_ = kind == Kind::kDoubleFactor && shift_ == 0 && factor->largest_shift() < kHarmlessShift;
  return hosted(context_.device, kernels_, *symbolic.rows,
                std::make_unique<FactorPreconditioner>(std::move(factor)));
}

int AdaptivePreconditioner::block_width(bool with_start) const {
  const int width =
      (with_start ? block_width_with_start : eigen::block_width)(problem_.target.count, factored());
  return filters() ? std::max(width, planner_.least_filter_width()) : width;
}

void AdaptivePreconditioner::apply(Block residuals, Block out, double shift) {
  const Phase phase(context_.call, "precondition");
  if (filters()) {
    polynomial_ = first_filter(scaled_.spectrum);
    products_ += polynomial_.degree;
  }
  current_->apply(residuals, out, shift);
}

void AdaptivePreconditioner::apply(Block residuals, std::span<const RitzValue> block,
                                   std::span<const MovingColumn> moving) {
  const Phase phase(context_.call, "precondition");
  if (filters()) {
    polynomial_ = next_filter(scaled_.spectrum, block, moving, products_);
    products_ += polynomial_.degree;
  }
  current_->apply(residuals, residuals, block.front().value);
}

// It moves on once the current one has taken half of what the next would, and promises to take longer than
// it. So a wrong forecast costs a bounded factor either way.
bool AdaptivePreconditioner::review(const RitzValue& lagging, std::span<const RitzValue> block) {
  lows_.push_back(lows_.empty() ? lagging.error_bound() : std::min(lows_.back(), lagging.error_bound()));
  if (filters()) {
    const std::optional<Kind> next = after_filter(lagging, block);
    if (next) set_up(*next);
    return next.has_value();
  }
  if (std::ssize(lows_) < least_steps_) return false;
  if (!problem_.definite_mass && kind_ >= Kind::kDoubleFactor && std::ssize(lows_) > kSingularMassStall) {
    throw NeedsIndefiniteFactor();
  }
  const std::optional<double> shift = better_shift(block);
  const std::optional<Kind> next = shift && factored() ? kind_ : stronger();
  const double steps = std::min(2.0 * static_cast<double>(lows_.size()), steps_to_go(lagging));
  const double shift_bytes =
      shift || shift_ != 0 ? static_cast<double>(sizeof(double) * matrix_.entries()) : 0;
  const double step_seconds = planner_.forecast(kind_).step_seconds;
  if (!next || !planner_.factor_pays(kind_, *next, step_seconds * steps, shift_bytes)) {
    // A residual stays level until the Ritz value has nearly arrived, so its rate foretells only so much.
    constexpr double kForesight = 5;
    planner_.refuse_to_crawl(
        kind_, step_seconds * std::min(kForesight * static_cast<double>(lows_.size()), steps_to_go(lagging)));
    return false;
  }
  if (shift) shift_to(*shift);
  set_up(*next);
  return true;
}

void AdaptivePreconditioner::abandon() {
  const std::optional<Kind> next = stronger();
  if (!next || kind_ >= Kind::kDoubleFactor || !planner_.factor_pays(kind_, *next, kInfinity)) {
    throw Failure(fmt::format("the preconditioner {} broke down on this matrix. Choose another", name()));
  }
  set_up(*next);
}

std::optional<Kind> AdaptivePreconditioner::stronger() const {
  if (kind_ == Kind::kDoubleFactor) {
    return context_.settings.method == Method::kLobpcg ? std::optional(Kind::kDampedFactor) : std::nullopt;
  }
  if (factored()) return Kind::kDoubleFactor;
  const bool stalled = kind_ == Kind::kAmg && std::ssize(lows_) >= kMultigridStall;
  return context_.settings.preconditioner == "auto" || stalled ? std::optional(Kind::kSingleFactor)
                                                               : std::nullopt;
}

// The filter's products grow with the root of width / gap, and multigrid's steps with that of value / gap. So
// multigrid pays only where the values are a tiny share of the width, and a factor only where the gap is.
std::optional<Kind> AdaptivePreconditioner::after_filter(const RitzValue& lagging,
                                                         std::span<const RitzValue> block) {
  constexpr double kMultigridShare = 0.01;
  constexpr double kIndefiniteFactors = 2;  // that it takes to find a shift below the spectrum
  if (context_.settings.preconditioner != "auto") return std::nullopt;
  const SpectrumBounds& spectrum = scaled_.spectrum;
  if (problem_.definite && block.back().value < kMultigridShare * spectrum.top &&
      planner_.fits(planner_.forecast(Kind::kAmg).bytes)) {
    return Kind::kAmg;
  }
  // The gap foretells the products from the first step on. It does not see what float32 loses.
  const auto steps = static_cast<double>(lows_.size());
  const auto products = static_cast<double>(products_);
  const double by_gap =
      gain_to_go(lagging) / growth_rate(spectrum, block.back().value, lagging.value) / products;
  const double by_rate = std::ssize(lows_) < least_steps_ ? 0 : steps_to_go(lagging) / steps;
  const CostModel costs = planner_.filter_costs();
  const double spent = steps * costs.jacobi().step_seconds + products * costs.polynomial_product();
  const double seconds = std::min(std::max(by_gap, by_rate), 2.0) * spent;
  const Kind factor = problem_.definite ? Kind::kSingleFactor : Kind::kDoubleFactor;
  const bool pays =
      planner_.factor_pays(kind_, factor, problem_.definite ? seconds : seconds / kIndefiniteFactors);
  return pays ? std::optional(factor) : std::nullopt;
}

// In e-folds. A zero mode has no relative residual to go by. No pair has more than float64's digits to gain.
double AdaptivePreconditioner::gain_to_go(const RitzValue& lagging) const {
  constexpr double kMostToGain = 36;
  return std::clamp(std::log(lagging.relative() / problem_.target.tolerance), 1.0, kMostToGain);
}

// At the rate of the last third of the steps.
double AdaptivePreconditioner::steps_to_go(const RitzValue& lagging) const {
  const std::size_t window = lows_.size() / 3;
  const double gained = std::log(lows_[lows_.size() - 1 - window] / lows_.back());
  return gain_to_go(lagging) * static_cast<double>(window) / gained;
}

// With a factor of A - shift B, pairs converge by the ratios of their distances from the shift.
std::optional<double> AdaptivePreconditioner::better_shift(std::span<const RitzValue> block) {
  constexpr double kLeastGain = 4;
  if (block.empty() || !problem_.definite) return std::nullopt;
  const RitzValue& lowest = block.front();
  const double spread = block.back().value - lowest.value;
  const double shift = lowest.value - std::max(lowest.error_bound(), spread / 2);
  const bool gains = kLeastGain * (block.back().value - shift) < block.back().value - shift_;
  constexpr double kDiagonalKept = 1e-8;
  const bool safe = shift < (1 - kDiagonalKept) * problem_.least_ratio;
  if (!gains || !safe) return std::nullopt;
  if (!can_shift_) {
    can_shift_ = planner_.matrix().values == problem_.matrix.values &&
                 (!problem_.mass || within_pattern(*problem_.mass, matrix_));
  }
  return *can_shift_ ? std::optional(shift) : std::nullopt;
}

// A shift that turns out to lie above the smallest value does no harm: the factorisation then adds to the
// diagonal until it succeeds.
void AdaptivePreconditioner::shift_to(double shift) {
  const Csr& original = problem_.matrix;
  shifted_values_.resize(original.entries());
  for_each_row(context_.device, {0, original.rows}, [&](Index row) {
    for (Index at = original.offsets[row]; at < original.offsets[row + 1]; ++at) {
      const Index column = original.columns[at];
      const double mass = problem_.mass ? entry(*problem_.mass, row, column) : (row == column ? 1 : 0);
      shifted_values_[at] = original.values[at] - shift * mass;
    }
  });
  matrix_.values = shifted_values_.data();
  shift_ = shift;
}

}  // namespace trivet::eigen
