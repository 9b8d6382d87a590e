#include "plugins/eigen/problem/mass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// An entry that was summed with cancellation errs by this share of the largest, whatever its own size.
constexpr double kCancellation = 1e-9;
// Of the diagonal: how far the roundings of a row's ten heaviest entries can lower a value.
constexpr double kRoundingShare = 10 * kSourcePrecision;
// A direction with less of its diagonal's mass may be a null vector. An assembled consistent mass that is
// definite leaves each a hundredth or more.
constexpr double kDoubtfulShare = 1e-5;

constexpr const char* kNotSemidefinite = "positive semidefinite";
constexpr const char* kBucklingAdvice = ". If it is a geometric stiffness, set problem to buckling";

struct Curvature {
  double least = 1;  // of p'Bp / p'Dp, over the directions p that were searched
  bool converged = false;
};

// Conjugate gradients on B with the diagonal D in place of its own, and with D as their preconditioner, from
// a random right side. They converge only once their directions have met the lowest values.
Curvature search_curvature(const Call& call, const Csr& mass, const RawVector<double>& pivots) {
  constexpr Index kLeastSteps = 50;             // a consistent finite-element mass takes under 40
  constexpr Index kUnnoticedEntries = 1000000;  // a small one may take more steps, for a millisecond
  constexpr double kConverged = 1e-12;          // of the squared residual
  const Index n = mass.rows;
  const Index most_steps = std::max(kLeastSteps, std::min(2 * n, kUnnoticedEntries / (mass.entries() + n)));
  RawVector<double> r(n);
  RawVector<double> p(n);
  RawVector<double> bp(n);
  kernels::Random random(0);
  double squares = 0;
  for (Index i = 0; i < n; ++i) {
    r[i] = (random.uniform() - 0.5) * std::sqrt(pivots[i]);
    p[i] = r[i] / pivots[i];
    squares += r[i] * p[i];
  }
  const double enough = kConverged * squares;
  double length = squares;  // p'Dp
  Curvature found;
  for (Index step = 0; step < most_steps && squares > enough; ++step) {
    call.check_stop();
    for_each_row(call.device(), call.communicator().share(n), [&](Index row) {
      const auto columns = mass.columns_of(row);
      bp[row] = std::transform_reduce(
          columns.begin(), columns.end(), mass.values_of(row).begin(), pivots[row] * p[row], std::plus(),
          [&](std::int32_t column, double value) { return column == row ? 0 : value * p[column]; });
    });
    call.communicator().complete<double>(bp);
    const double curvature = std::transform_reduce(p.begin(), p.end(), bp.begin(), 0.0);
    found.least = std::min(found.least, curvature / length);
    if (curvature <= 0) return found;
    const double before = std::exchange(squares, 0);
    for (Index i = 0; i < n; ++i) {
      r[i] -= before / curvature * bp[i];
      squares += r[i] * (r[i] / pivots[i]);
    }
    const double beta = squares / before;
    for (Index i = 0; i < n; ++i) p[i] = r[i] / pivots[i] + beta * p[i];
    length = squares + beta * beta * length;
  }
  found.converged = squares <= enough;
  return found;
}

// The first entry below the diagonal whose 2 x 2 minor is not positive.
struct Minor {
  Index row = 0;
  Index at = 0;
};
std::optional<Minor> failing_minor(const Csr& mass, const RawVector<double>& pivots) {
  for (Index row = 0; row < mass.rows; ++row) {
    for (Index at = mass.offsets[row]; at < mass.offsets[row + 1] && mass.columns[at] < row; ++at) {
      const double value = mass.values[at];
      if (value != 0 && value * value >= pivots[row] * pivots[mass.columns[at]]) return Minor{row, at};
    }
  }
  return std::nullopt;
}

// A mass that is semidefinite but for rounding becomes definite when its diagonal is raised by that rounding.
void refuse_unless_semidefinite(const Call& call, const CheckedMatrix& mass, RawVector<double> pivots) {
  const double noise = kCancellation * std::ranges::max(pivots);
  for (Index row = 0; row < mass.csr.rows; ++row) {
    if (pivots[row] < -std::max(noise, 0.0)) {
      refuse_entry("mass", kNotSemidefinite, row, row, std::ldexp(pivots[row], mass.exponent),
                   kBucklingAdvice);
    }
    pivots[row] = std::max(pivots[row], 0.0) * (1 + kRoundingShare) + noise;
  }
  if (const std::optional<Minor> minor = failing_minor(mass.csr, pivots)) {
    refuse_entry("mass", kNotSemidefinite, minor->row, mass.csr.columns[minor->at],
                 std::ldexp(mass.csr.values[minor->at], mass.exponent),
                 ", which is too large for the diagonal");
  }
  if (noise == 0) throw BadInput("the mass is zero, so there are no eigenvalues", {"mass"});
  if (search_curvature(call, mass.csr, pivots).least <= 0) {
    throw BadInput(
        fmt::format("the mass is not {}: it has a negative eigenvalue{}", kNotSemidefinite, kBucklingAdvice),
        {"mass"});
  }
}

}  // namespace

MassKind judge_mass(const Call& call, const CheckedMatrix& mass) {
  RawVector<double> pivots = diagonal(call.device(), mass.csr);
  if (std::ranges::min(pivots) > 0 && !failing_minor(mass.csr, pivots)) {
    const Curvature found = search_curvature(call, mass.csr, pivots);
    if (found.least > kDoubtfulShare) return found.converged ? MassKind::kDefinite : MassKind::kUndecided;
    if (found.least > 0) return MassKind::kSingular;
  }
  refuse_unless_semidefinite(call, mass, std::move(pivots));
  return MassKind::kSingular;
}

void refuse_empty_rows(const Csr& matrix, const Csr& mass) {
  const auto empty = [](const Csr& of, Index row) {
    return std::ranges::all_of(of.values_of(row), [](double value) { return value == 0; });
  };
  for (Index row = 0; row < matrix.rows; ++row) {
    if (!empty(mass, row) || !empty(matrix, row)) continue;
    throw BadInput(
        fmt::format("the matrix and the mass have a common null vector: row {}, counting from 1, is "
                    "zero in both. Remove that unknown, or hold it",
                    row + 1),
        {"matrix"});
  }
}

}  // namespace trivet::eigen
