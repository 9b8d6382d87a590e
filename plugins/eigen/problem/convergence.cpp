#include "plugins/eigen/problem/convergence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/lib/linalg/sparse/structure.hpp"
#include "trivet/declaration.hpp"

namespace trivet::eigen {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// A residual under so many times eps | |A| |x| | may be rounding alone.
constexpr double kRoundings = 1000;
constexpr double kRoundingShare = kRoundings * kEpsilon;
// A residual that has fallen by this factor hides no smaller value, nor does one after so many steps.
constexpr double kLeastPart = 1e-4;
constexpr std::size_t kEnoughSteps = 10;

// One row of a matrix, applied to x.
struct RowProduct {
  double value = 0;      // (A x)(i)
  double magnitude = 0;  // (|A| |x|)(i)
  double weight = 0;     // (|A| 1)(i)
};

RawVector<RowProduct> row_products(const Device& device, const Communicator& ranks, const Csr& matrix,
                                   const double* x) {
  RawVector<RowProduct> products(matrix.rows);
  const Range share = ranks.share(matrix.rows);
  for_each_row(device, share, [&](Index row) {
    long double sum = 0;
    RowProduct product;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const double cell = x[matrix.columns[at]];
      sum += static_cast<long double>(matrix.values[at]) * cell;
      product.magnitude += std::abs(matrix.values[at] * cell);
      product.weight += std::abs(matrix.values[at]);
    }
    product.value = static_cast<double>(sum);
    products[row] = product;
  });
  ranks.complete<RowProduct>(products);
  return products;
}

// Where most values lie within the tolerance of each other, a random vector passes at once: a smaller value
// is only 1 / sqrt(rows) of it. So the residual must also have fallen far, or be too small to hide such a
// part, or have been searched along for enough steps to bring that part out.
bool has_searched(const std::vector<double>& lows, const RitzValue& ritz, double tolerance) {
  return ritz.residual <= kLeastPart * lows.front() || ritz.within(kLeastPart * tolerance) ||
         lows.size() > kEnoughSteps;
}

double square(double number) { return number * number; }

struct InspectedVector {
  const double* cells;
  std::span<const RowProduct> ax;
  std::span<const RowProduct> bx;  // empty without a mass
  double value;
  double energy;  // |x|'|A||x| / x'Bx
};

// Where the masses span many decades, as in L x = value D x with outliers, a vector in the light rows has so
// small a |Bx| that rounding in the heavy rows exceeds it. It is then judged in the balanced problem, whose
// rows and columns are divided by the roots of B's diagonal.
bool graded_mass(const Problem& problem) {
  constexpr double kManyDecades = 1e8;
  return !problem.masses.empty() &&
         std::ranges::max(problem.masses) > kManyDecades * std::ranges::min(problem.masses);
}

// A few stiff rows can raise | |A| |x| | above the residual of a vector that is far off in all the others. So
// what each row's residual exceeds its own rounding by must also be small: no more than what the rounding
// error of the value leaves behind.
RitzValue measure(const Problem& problem, const InspectedVector& x, bool balanced) {
  const Index n = problem.rows();
  const auto root = [&](Index i) { return balanced ? std::sqrt(problem.masses[i]) : 1; };
  double xx = 0;
  for (Index i = 0; i < n; ++i) xx += square(x.cells[i] * root(i));
  const double typical_cell = std::sqrt(xx / static_cast<double>(n));
  double residual = 0;
  double excess = 0;
  double magnitude = 0;
  double weight = 0;
  for (Index i = 0; i < n; ++i) {
    const double scale = 1 / root(i);
    const double bx = x.bx.empty() ? x.cells[i] : x.bx[i].value;
    const double miss = std::abs(x.ax[i].value - x.value * bx);
    // At the low end of a definite problem, value B x rounds far less than A x.
    const double terms =
        x.ax[i].magnitude + (problem.definite || x.bx.empty() ? 0 : std::abs(x.value) * x.bx[i].magnitude);
    const double allowed = kRoundingShare * (terms + x.ax[i].weight * typical_cell * scale);
    residual += square(scale * miss);
    excess += square(scale * std::max(0.0, miss - allowed));
    magnitude += square(scale * terms);
    weight += square(scale * bx);
  }
  const double zero_level = problem.laplacian.zero_level;
  const double one_rounding =
      std::max(kEpsilon * std::sqrt(magnitude), std::max(problem.negligible, zero_level) * std::sqrt(weight));
  const double value_rounding = std::max({kEpsilon * x.energy, kRoundings * problem.negligible, zero_level});
  const bool at_rounding =
      residual <= square(kRoundings * one_rounding) && excess <= square(value_rounding) * weight;
  return {x.value, std::sqrt(residual), std::sqrt(weight), at_rounding, one_rounding, x.energy};
}

}  // namespace

RitzValue inspect(const Device& device, const Problem& problem, const RowDistribution& rows,
                  const double* own, Index stride) {
  const Index n = problem.rows();
  const RawVector<double> vector = rows.whole_vector(own, stride);
  const auto ax = row_products(device, rows.ranks(), problem.matrix, vector.data());
  const auto bx = problem.mass ? row_products(device, rows.ranks(), *problem.mass, vector.data())
                               : RawVector<RowProduct>();
  const auto weighted = [&](Index i) { return problem.mass ? bx[i].value : vector[i]; };

  long double xax = 0;
  long double xbx = 0;
  double energy = 0;  // |x|'|A||x|

  for (Index i = 0; i < n; ++i) {
    const double x = vector[i];
    xax += static_cast<long double>(x) * ax[i].value;
    xbx += static_cast<long double>(x) * weighted(i);
    energy += std::abs(x) * ax[i].magnitude;
  }
  const auto value = static_cast<double>(xax / xbx);
  if (xax < -kSourcePrecision * energy && problem.definite && !problem.laplacian.semidefinite) {
    throw IndefiniteMatrix();
  }

  const InspectedVector x{vector.data(), ax, bx, value, energy / static_cast<double>(xbx)};
  RitzValue ritz = measure(problem, x, false);
  if (ritz.at_rounding || !graded_mass(problem)) return ritz;
  const RitzValue balanced = measure(problem, x, true);
  if (balanced.at_rounding && balanced.residual > 0) {
    ritz.at_rounding = true;
    ritz.one_rounding = ritz.residual * balanced.one_rounding / balanced.residual;
  }
  return ritz;
}

RitzValue inspect(const Device& device, const Problem& problem, const Eigenpairs& pairs, Index column) {
  const RowDistribution undistributed(problem.rows());
  return inspect(device, problem, pairs.rows ? *pairs.rows : undistributed,
                 pairs.vectors.empty() ? nullptr : &pairs.vectors[column], std::ssize(pairs.ritz_values));
}

bool certify(const Device& device, const Problem& problem, Eigenpairs& pairs) {
  const double tolerance = problem.target.tolerance;
  bool converged = true;
  for (Index j = 0; j < std::ssize(pairs.ritz_values); ++j) {
    RitzValue& ritz = pairs.ritz_values[j];
    if ((ritz.value > 0 || !problem.definite) && ritz.within(tolerance)) continue;
    ritz = inspect(device, problem, pairs, j);
    converged = converged && (ritz.at_rounding || ritz.within(tolerance));
    ritz.at_rounding = ritz.at_rounding && !ritz.within(tolerance);
  }
  return converged;
}

// The Ritz values of an exact repeat differ only by rounding, and by the squares of their residuals over the
// distance to the next value, so it is told from a mixture if that distance is a few percent.
bool may_be_mixture(const Problem& problem, double lowest, double highest, double residual) {
  constexpr double kWidestSpread = 4;  // tolerances: twice what one mixture that passes can span
  constexpr double kNearestOther = 0.03;
  const double spread = (highest - lowest) / std::abs(highest);
  const double rounding =
      kRoundingShare + kValueRoundings * kEpsilon * problem.least_ratio / std::abs(highest);
  return spread <= kWidestSpread * problem.target.tolerance &&
         spread > square(residual) / kNearestOther + rounding;
}

InspectionBounds inspection_bounds(const Problem& problem) {
  // The diagonals stand in for the matrices: |a(i, j)| is at most the largest a(i, i), and B is taken to be
  // within this factor of its diagonal. Where it is not, an inspection only comes later.
  constexpr double kSlack = 1e3;
  const double least_mass = problem.mass ? std::ranges::min(problem.masses) : 1;
  if (!problem.definite) {
    const double largest = std::max(std::ranges::max(problem.diagonal), problem.least_ratio * least_mass);
    return {kRoundingShare * kSlack * largest / std::sqrt(least_mass), -kInfinity};
  }
  return {
      .rounding_above = kRoundingShare * kSlack * std::ranges::max(problem.diagonal) / std::sqrt(least_mass),
      .negative_below =
          problem.laplacian.semidefinite ? -kInfinity : -kSourcePrecision * problem.least_ratio / kSlack};
}

std::optional<RitzValue> ConvergenceTest::judge(const RitzValue& ritz, const Inspector& inspector) {
  lows_.push_back(lows_.empty() ? ritz.residual : std::min(lows_.back(), ritz.residual));
  if (ritz.value < std::min(bounds_.negative_below, 2 * least_inspected_)) {
    least_inspected_ = ritz.value;
    inspector();
  }
  if (ritz.within(tolerance_) && (searched_ || has_searched(lows_, ritz, tolerance_))) return ritz;
  if (settled_ && ritz.residual <= kRoundings * one_rounding_) return settled_;

  settled_.reset();
  const Index steps = std::ssize(lows_);
  if (ritz.residual > bounds_.rounding_above || steps < next_inspection_ || !stopped_falling(ritz.residual)) {
    return std::nullopt;
  }
  const RitzValue inspected = inspector();
  one_rounding_ = inspected.one_rounding;
  next_inspection_ = steps + steps / 8 + 1;
  if (inspected.at_rounding && stopped_falling(inspected.residual)) {
    settled_ = inspected;
    settled_at_ = steps;
  }
  return settled_;
}

std::optional<RitzValue> ConvergenceTest::confirm(const RitzValue& ritz, const Inspector& inspector) {
  if (ritz.within(tolerance_)) return ritz;
  if (settled_at_ != std::ssize(lows_)) settled_ = inspector();
  if (!settled_->at_rounding) settled_.reset();
  return settled_;
}

void ConvergenceTest::forget_history() {
  lows_.clear();
  next_inspection_ = settled_at_ = 0;
}

// It has not halved for a share of the steps so far, so a slow method is not mistaken for one that has
// stopped. Most vectors end within a few roundings; a pause above that may be a plateau, and must last
// longer.
bool ConvergenceTest::stopped_falling(double residual) const {
  constexpr double kFewRoundings = 8;
  const Index steps = std::ssize(lows_);
  const bool suspect = one_rounding_ > 0 && residual > kFewRoundings * one_rounding_;
  const Index window = suspect ? std::max<Index>(8, steps / 3) : std::max<Index>(2, steps / 8);
  return steps > window && lows_.back() >= lows_[steps - 1 - window] / 2;
}

void fail(const Settings& settings, const Problem& problem, const Unconverged& pair) {
  const RitzValue& ritz = pair.ritz;
  const double tolerance = problem.target.tolerance;
  std::string condition = fmt::format("above the tolerance of {:g}", tolerance);
  if (ritz.within(pair.tolerance)) {
    condition = fmt::format(
        "which meets the tolerance. But a smaller value is ruled out only after {} steps, or once the "
        "residual has fallen {:g} times",
        kEnoughSteps, 1 / kLeastPart);
  } else if (ritz.within(tolerance)) {
    condition =
        fmt::format("above the {:.3g} that each vector needs for all of them to meet the tolerance of {:g}",
                    pair.tolerance, tolerance);
  } else if (ritz.relative() >= 1) {
    condition +=
        fmt::format(". If it is a zero mode, its residual of {:.3g} has yet to settle at the rounding level",
                    ritz.error_bound() * std::abs(problem.value_unit));
  }
  throw Failure(fmt::format(
      "no convergence after {} iterations with the preconditioner {}: pair {} reached the value {:.6g} with "
      "a relative residual of {:.3g}, {}. Raise max_iterations{}",
      pair.steps, pair.preconditioner, pair.number + 1, ritz.value * problem.value_unit, ritz.relative(),
      condition, settings.chosen_by_user() ? ", or leave method and preconditioner at their defaults" : ""));
}

}  // namespace trivet::eigen
