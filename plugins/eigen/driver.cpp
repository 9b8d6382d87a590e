#include "plugins/eigen/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/problem/checked_matrix.hpp"
#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/eigen/results.hpp"
#include "plugins/eigen/sharing.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// Up to this order a dense solve takes less time than setting up an iteration.
constexpr Index kTinyRows = kMostSerialOrder;

// Where LOBPCG's three blocks would span most of the space, it has nothing to gain over a dense solve.
bool suits_dense(Index rows, Index k) { return rows <= kTinyRows || rows <= 5 * k; }

Settings read_settings(const Call& call) {
  const Settings settings{.method = call.text("method"),
                          .preconditioner = call.text("preconditioner"),
                          .tolerance = call.real("tolerance"),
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

// The checked inputs of a call.
struct Inputs {
  explicit Inputs(const Call& call) : matrix(checked_stiffness(call)) {
    const Index rows = matrix.csr.rows;
    k = static_cast<int>(checked_k(call, rows));
    if (call.has("mass")) mass = checked_mass(call, rows);
    if (call.has("start")) start = call.array("start");
    if (start && start->rows() != rows) {
      throw BadInput(fmt::format("start has {} rows, and the matrix {}", start->rows(), rows), {"start"});
    }
  }

  [[nodiscard]] Exponents exponents() const { return {matrix.exponent, mass ? mass->exponent : 0}; }

  CheckedMatrix matrix;
  std::optional<CheckedMatrix> mass;
  std::optional<Array> start;
  int k = 1;
};

// Gives the problem those columns of `start` that are not zero on `rows`, each with 1 as its largest entry.
void take_start(const Array& start, std::span<const std::int32_t> rows, Problem& problem) {
  std::vector<std::pair<Index, double>> kept;
  for (Index column = 0; column < start.columns() && kept.size() < rows.size(); ++column) {
    double largest = 0;
    for (const std::int32_t row : rows) {
      if (!std::isfinite(start(row, column))) throw BadInput("start is not finite", {"start", row, column});
      largest = std::max(largest, std::abs(start(row, column)));
    }
    if (largest > 0) kept.emplace_back(column, largest);
  }
  problem.start_columns = static_cast<int>(kept.size());
  problem.start.reserve(rows.size() * kept.size());
  for (const std::int32_t row : rows) {
    for (const auto& [column, largest] : kept) problem.start.push_back(start(row, column) / largest);
  }
}

// One component as a problem of its own.
class Part {
 public:
  Part(const Inputs& inputs, const Components& components, Index component) {
    const auto restricted = [&](const Csr& whole, SparseRows& room) {
      if (components.count() == 1) return whole;
      room = components.extract(whole, component);
      return room.view();
    };
    problem.matrix = restricted(inputs.matrix.csr, matrix_);
    if (inputs.mass) problem.mass = restricted(inputs.mass->csr, mass_);
    problem.k = static_cast<int>(std::min<Index>(inputs.k, problem.rows()));
    problem.value_unit = std::ldexp(1.0, inputs.exponents().matrix - inputs.exponents().mass);
  }

  Problem problem;

 private:
  SparseRows matrix_;
  SparseRows mass_;
};

// No readings if the dense solve was not accurate enough; its vectors then serve as a start.
Eigenpairs try_dense(const Context& context, const Problem& problem) {
  Eigenpairs pairs;
  for (const Accuracy accuracy : {Accuracy::kOfLargest, Accuracy::kOfEach}) {
    pairs = solve_dense(context.call, problem, accuracy);
    if (!pairs.ritz_values.empty() && certify(context.device, problem, context.settings.tolerance, pairs))
      break;
    pairs.ritz_values.clear();
  }
  return pairs;
}

// The rank that solves each component, or kEveryRank for one that would upset the balance.
std::vector<std::int32_t> assign_components(const Components& components, Index rows, Index k, int ranks) {
  constexpr Index kComponentsPerRank = 4;
  const auto by_all = [&](Index size) {
    return ranks > 1 && !suits_dense(size, k) && size * kComponentsPerRank * ranks > rows;
  };
  std::vector<double> loads(components.count());
  for (Index component = 0; component < components.count(); ++component) {
    const Index size = std::ssize(components.rows_of(component));
    loads[component] = by_all(size) ? 0 : static_cast<double>(size);
  }
  std::vector<std::int32_t> holders = LoadBalance(loads, ranks).owners;
  for (Index component = 0; component < components.count(); ++component) {
    if (loads[component] == 0) holders[component] = kEveryRank;
  }
  return holders;
}

std::vector<Eigenpairs> solve_tiny_components(const Context& context, const Inputs& inputs,
                                              const Components& components,
                                              std::span<const std::int32_t> holders) {
  constexpr Index kComponentGrain = 16;
  std::vector<Eigenpairs> solved(components.count());
  context.device.for_ranges(components.count(), kComponentGrain, [&](Range range, int /*worker*/) {
    context.call.check_stop();
    for (Index component = range.begin; component < range.end; ++component) {
      if (std::ssize(components.rows_of(component)) > kTinyRows || holders[component] != context.ranks.rank())
        continue;
      solved[component] = try_dense(context, Part(inputs, components, component).problem);
    }
  });
  return solved;
}

// Gaussian weights give a graph's outliers diagonals such as 1e-200. A vector that lives there has so small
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
  std::ranges::sort(ratios);
  return kEpsilon * kEpsilon * ratios[ratios.size() / 10];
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

Eigenpairs iterate(const Context& context, Problem& problem, bool by_lobpcg) {
  read_diagonals(context.device, problem);
  Eigenpairs pairs = by_lobpcg ? lobpcg(context, problem) : rayleigh_descent(context, problem);
  // Even a converged value must not show the matrix to be indefinite.
  if (pairs.ritz_values.front().value < 0) inspect(context.device, problem, pairs, 0);
  return pairs;
}

void solve_component(const Context& context, const Inputs& inputs, const Components& components,
                     Index component, Eigenpairs& pairs) {
  Part part(inputs, components, component);
  Problem& problem = part.problem;
  const bool dense = suits_dense(problem.rows(), problem.k);
  if (dense && pairs.vectors.empty()) pairs = try_dense(context, problem);
  if (!pairs.ritz_values.empty()) return;
  if (dense) {
    problem.start = std::move(pairs.vectors);
    problem.start_columns = problem.k;
  } else if (inputs.start) {
    take_start(*inputs.start, components.rows_of(component), problem);
  }
  pairs = iterate(context, problem, dense || context.settings.method == "lobpcg");
}

}  // namespace

Estimate estimate(const Call& call, bool on_host) {
  const Sparse matrix = call.sparse("matrix");
  const Index k = checked_k(call, matrix.rows);
  const Index output_bytes = 2 * matrix.rows * k * Index{sizeof(double)};  // once by component, once in all
  const auto rows = static_cast<double>(matrix.rows);
  if (suits_dense(matrix.rows, k)) {
    return {CostModel::dense_seconds(rows, call.workers()),
            output_bytes + static_cast<Index>(CostModel::dense_bytes(rows))};
  }
  const CostModel costs({.rows = rows,
                         .entries = static_cast<double>(matrix.values.size()),
                         .k = static_cast<int>(k),
                         .by_lobpcg = call.text("method") == "lobpcg",
                         .has_mass = call.has("mass"),
                         .workers = call.workers(),
                         .on_host = on_host});
  const auto block_bytes = static_cast<Index>(costs.block_bytes(false)) / call.communicator().ranks();
  if (on_host) return {costs.likely_seconds(), output_bytes + block_bytes};
  return {costs.likely_seconds(), output_bytes, block_bytes + static_cast<Index>(costs.matrix_bytes())};
}

void run(const Call& call, Kernels& kernels) {
  const Context context{call, call.device(), kernels, read_settings(call), call.communicator()};
  std::optional<Phase> phase(std::in_place, call, "check");
  const Inputs inputs(call);
  const Components components(context.device, inputs.matrix.csr,
                              inputs.mass ? std::optional(inputs.mass->csr) : std::nullopt);

  phase.emplace(call, "iterate");
  const std::vector<std::int32_t> holders =
      assign_components(components, inputs.matrix.csr.rows, inputs.k, context.ranks.ranks());
  std::vector<Eigenpairs> solved = solve_tiny_components(context, inputs, components, holders);
  Context alone = context;
  alone.ranks = lone_rank();
  for (const std::int32_t holder : {context.ranks.rank(), kEveryRank}) {
    for (Index component = 0; component < components.count(); ++component) {
      if (holders[component] != holder || !solved[component].ritz_values.empty()) continue;
      solve_component(holder == kEveryRank ? context : alone, inputs, components, component,
                      solved[component]);
    }
  }

  phase.emplace(call, "output");
  share_ritz_values(context.ranks, holders, solved);
  report(call, components, solved, inputs.k, inputs.exponents());
}

}  // namespace trivet::eigen
