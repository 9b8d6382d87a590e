#include "plugins/eigen/problem/inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/eigen/problem/laplacian.hpp"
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
  const Index k = call.integer("k");
  if (k > rows) throw BadInput(fmt::format("k is {}, but the matrix has only {} rows", k, rows), {"k"});
  return k;
}

Inputs checked_inputs(const Call& call) {
  Inputs inputs{checked_stiffness(call)};
  Problem& whole = inputs.whole;
  whole.matrix = inputs.matrix.csr;
  whole.target = {static_cast<int>(checked_k(call, whole.rows())), call.real("tolerance")};
  if (call.has("mass")) {
    inputs.mass = checked_mass(call, inputs.matrix);
    whole.mass = inputs.mass.csr;
  }
  whole.laplacian = laplacian_bounds(whole.matrix, whole.mass);
  check_diagonal(call.device(), inputs.matrix, whole.laplacian);
  whole.value_unit = std::ldexp(1.0, inputs.matrix.exponent - inputs.mass.exponent);
  if (call.has("start")) check_start(inputs.start.emplace(call.array("start")), whole.rows());
  return inputs;
}

ComponentProblem component_problem(const Inputs& inputs, const Components& components, Index component) {
  ComponentProblem part{.problem = inputs.whole};
  if (components.count() == 1) return part;
  Problem& problem = part.problem;
  problem.laplacian.zero_level = component_zero_level(inputs.whole, components.rows_of(component));
  part.matrix = components.extract(problem.matrix, component);
  problem.matrix = part.matrix.view();
  if (problem.mass) {
    part.mass = components.extract(*problem.mass, component);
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
  if (problem.mass) problem.masses = diagonal(device, *problem.mass);
  problem.negligible = negligible_value(problem);
  problem.least_ratio = kInfinity;
  for (Index row = 0; row < problem.rows(); ++row) {
    problem.least_ratio = std::min(problem.least_ratio, problem.diagonal[row] / problem.mass_diagonal(row));
  }
}

}  // namespace trivet::eigen
