#include "plugins/eigen/problem/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "plugins/eigen/problem/laplacian.hpp"
#include "plugins/eigen/problem/mass.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"
#include "trivet/declaration.hpp"

namespace trivet::eigen {
namespace {

// Graded weights give some rows diagonals such as 1e-200. A vector that lives there has so small
// an |A| |x| that no residual reaches its rounding. So eps^2 of the diagonal counts as zero, where the
// diagonal is taken at its lowest tenth: stiff rows must not set the scale for soft ones.
double negligible_value(const Problem& problem) {
  constexpr Index kSampledRows = 1024;
  constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
  std::vector<double> ratios;
  for (Index row = 0; row < problem.rows(); row += (problem.rows() / kSampledRows) | 1) {
    if (problem.diagonal[row] > 0) ratios.push_back(problem.diagonal[row] / problem.mass_diagonal(row));
  }
  if (ratios.empty()) return 0;
  std::sort(ratios.begin(), ratios.end());
  return kEpsilon * kEpsilon * ratios[ratios.size() / 10];
}

// With a(i, i) = 0, the vector x = e(i) - t a(i, j) e(j) has x'Ax near -|x|'|A||x| for a small t.
bool has_indefinite_diagonal(const Problem& problem) {
  for (Index row = 0; row < problem.rows(); ++row) {
    if (problem.diagonal[row] > 0) continue;
    if (std::ranges::any_of(problem.matrix.values_of(row), [](double value) { return value != 0; }))
      return true;
  }
  return false;
}

// Gershgorin's bound on how far below zero a value lies, with B's diagonal for B.
double negative_reach(const Device& device, const Problem& problem) {
  RawVector<double> reaches(problem.rows());
  for_each_row(device, {0, problem.rows()}, [&](Index row) {
    double radius = -std::abs(problem.diagonal[row]);
    for (const double value : problem.matrix.values_of(row)) radius += std::abs(value);
    reaches[row] = (radius - problem.diagonal[row]) / problem.mass_diagonal(row);
  });
  return std::max(std::ranges::max(reaches), 0.0);
}

// The diagonal only sets scales, so a row without mass takes that of the lightest row that has more than
// rounding.
RawVector<double> positive_masses(const Device& device, const Problem& problem) {
  constexpr double kRoundingShare = 1e-12;
  RawVector<double> masses = diagonal(device, *problem.mass);
  if (problem.definite_mass) return masses;
  const double heaviest = std::ranges::max(masses);
  double lightest = heaviest > 0 ? heaviest : 1;
  for (const double mass : masses) {
    if (mass > 0 && mass > kRoundingShare * heaviest) lightest = std::min(lightest, mass);
  }
  for (double& mass : masses) mass = std::max(mass, lightest);
  return masses;
}

void check_start(const Array& start, Index rows) {
  if (start.rows() != rows) {
    throw BadInput(fmt::format("start has {} rows, and the matrix {}", start.rows(), rows), {"start"});
  }
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < start.columns(); ++column) {
      if (!std::isfinite(start(row, column))) throw BadInput("start is not finite", {"start", row, column});
    }
  }
}

}  // namespace

Settings read_settings(const Call& call) {
  const std::string method = call.text("method");
  const Settings settings{
      .method = method == "lobpcg" ? Method::kLobpcg : (method == "cg" ? Method::kCg : Method::kDescent),
      .preconditioner = call.text("preconditioner"),
      .max_iterations = call.integer("max_iterations"),
      .omega = call.real("omega"),
      .parts = call.has("parts") ? std::optional(call.integer("parts")) : std::nullopt,
      .restart = call.integer("restart")};
  if (settings.omega <= 0 || settings.omega >= 2) {
    throw BadInput("omega must lie strictly between 0 and 2", {"omega"});
  }
  return settings;
}

Index checked_k(const Call& call, Index rows) {
  const Index k = call.has("k") ? call.integer("k") : 1;
  if (k > rows) throw BadInput(fmt::format("k is {}, but the matrix has only {} rows", k, rows), {"k"});
  return k;
}

Inputs checked_inputs(const Call& call) {
  Inputs inputs{.matrix = checked_matrix(call, "matrix", 0), .buckling = call.text("problem") == "buckling"};
  Problem& whole = inputs.whole;
  whole.matrix = inputs.matrix.csr;
  whole.target = {static_cast<int>(checked_k(call, whole.rows())), call.real("tolerance")};
  if (call.has("mass")) {
    inputs.mass = checked_matrix(call, "mass", inputs.copied_bytes());
    whole.mass = inputs.mass.csr;
    if (whole.mass->rows != whole.rows()) {
      throw BadInput(fmt::format("the mass has {} rows, and the matrix {}", whole.mass->rows, whole.rows()),
                     {"mass"});
    }
    const MassKind kind = inputs.buckling ? MassKind::kUndecided : judge_mass(call, inputs.mass);
    whole.definite_mass = kind == MassKind::kDefinite;
    whole.singular_mass = kind == MassKind::kSingular;
    if (!whole.definite_mass) refuse_empty_rows(whole.matrix, *whole.mass);
  }
  if (!inputs.buckling) whole.laplacian = laplacian_bounds(whole.matrix, whole.mass);
  whole.value_unit = std::ldexp(1.0, inputs.value_exponent());
  if (call.has("start")) check_start(inputs.start.emplace(call.array("start")), whole.rows());
  return inputs;
}

void negate_matrix(const Call& call, Inputs& inputs) {
  Csr& matrix = inputs.matrix.csr;
  RawVector<double>& values = inputs.matrix.copy.values;
  values.resize(matrix.entries());
  for_each_row(call.device(), {0, matrix.rows}, [&](Index row) {
    std::ranges::transform(matrix.values_of(row), values.data() + matrix.offsets[row], std::negate());
  });
  matrix.values = values.data();
  inputs.negated = true;
  inputs.whole.matrix = matrix;
  inputs.whole.value_unit *= -1;
  inputs.whole.laplacian = laplacian_bounds(matrix, inputs.whole.mass);
}

ComponentProblem component_problem(const Device& device, const Inputs& inputs, const Components& components,
                                   Index component) {
  ComponentProblem part{.problem = inputs.whole};
  if (components.count() == 1) return part;
  Problem& problem = part.problem;
  problem.laplacian.zero_level = component_zero_level(inputs.whole, components.rows_of(component));
  part.matrix = components.extract(device, problem.matrix, component);
  problem.matrix = part.matrix.view();
  if (problem.mass) {
    part.mass = components.extract(device, *problem.mass, component);
    problem.mass = part.mass.view();
  }
  problem.target.count = static_cast<int>(std::min<Index>(problem.target.count, problem.rows()));
  return part;
}

void take_start(const Array& start, std::span<const std::int32_t> rows, int most, Problem& problem) {
  std::vector<std::pair<Index, double>> kept;
  for (Index column = 0; column < start.columns() && std::ssize(kept) < most; ++column) {
    double largest = 0;
    for (const std::int32_t row : rows) largest = std::max(largest, std::abs(start(row, column)));
    if (largest > 0) kept.emplace_back(column, largest);
  }
  problem.start_columns = static_cast<int>(kept.size());
  problem.start.reserve(rows.size() * kept.size());
  for (const std::int32_t row : rows) {
    for (const auto& [column, largest] : kept) problem.start.push_back(start(row, column) / largest);
  }
}

void read_diagonals(const Device& device, Problem& problem) {
  problem.diagonal = diagonal(device, problem.matrix);
  if (problem.mass) problem.masses = positive_masses(device, problem);
  problem.negligible = negligible_value(problem);
  if (!problem.laplacian.semidefinite && has_indefinite_diagonal(problem)) problem.definite = false;
  if (!problem.definite) {
    problem.least_ratio = negative_reach(device, problem);
    return;
  }
  problem.least_ratio = kInfinity;
  for (Index row = 0; row < problem.rows(); ++row) {
    problem.least_ratio = std::min(problem.least_ratio, problem.diagonal[row] / problem.mass_diagonal(row));
  }
}

}  // namespace trivet::eigen
