#include "plugins/eigen/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/eigen/problem/inputs.hpp"
#include "plugins/eigen/problem/laplacian.hpp"
#include "plugins/eigen/problem/memory.hpp"
#include "plugins/eigen/results.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"

namespace trivet::eigen {
namespace {

// No values if the dense solve was not accurate enough; its vectors then serve as a start.
Eigenpairs try_dense(const Context& context, const Problem& problem) {
  Eigenpairs pairs;
  for (const Accuracy accuracy : {Accuracy::kOfLargest, Accuracy::kOfEach}) {
    pairs = solve_dense(context.call, problem, accuracy);
    if (!pairs.ritz_values.empty() && certify(context.device, problem, pairs)) break;
    pairs.ritz_values.clear();
  }
  return pairs;
}

// Picks the method. LOBPCG goes on from whatever another leaves unfinished.
Eigenpairs run_methods(Context& context, Planner& planner, bool by_lanczos, const Iteration& iteration) {
  const bool by_descent = context.settings.method != Method::kLobpcg;
  if (!by_descent && !by_lanczos) return lobpcg(iteration);
  Eigenpairs pairs = by_descent ? rayleigh_descent(iteration) : lanczos(iteration);
  if (!pairs.ritz_values.empty() && certify(context.device, iteration.problem, pairs)) {
    pairs.history.push_back(pairs.largest_error_bound());
    return pairs;
  }
  context.settings.method = Method::kLobpcg;
  planner.change_method(iteration.preconditioner.kind());
  return lobpcg(iteration, std::move(pairs));
}

Eigenpairs iterate(Context context, const Problem& problem) {
  SparseRows mended;
  const Csr matrix = with_positive_diagonal(problem, mended);
  if (matrix.values != problem.matrix.values) context.held_bytes += mended.bytes();
  Planner planner(context, problem, matrix);
  const Plan plan = planner.first_plan();
  const Partition partition = partition_rows(context, problem, planner, plan.preconditioner);
  DistributedKernels kernels(context.device, context.kernels, *partition.rows);
  AdaptivePreconditioner preconditioner(context, problem, planner, partition, kernels);
  preconditioner.set_up(plan.preconditioner);
  const Operators operators(kernels, problem);

  const auto rows = partition.rows->distributed() ? partition.rows : nullptr;
  Eigenpairs pairs = run_methods(context, planner, plan.lanczos && preconditioner.exact(),
                                 {context, problem, kernels, operators, preconditioner, rows});
  pairs.preconditioner = preconditioner.name();
  pairs.rows = rows;
  // Even a converged value must not show the matrix to be indefinite.
  if (pairs.ritz_values.front().value < 0) inspect(context.device, problem, pairs, 0);
  return pairs;
}

// `pairs` may hold the vectors of a dense solve that was not accurate enough.
void solve_component(Context context, const Inputs& inputs, const Components& components, Index component,
                     Eigenpairs& pairs) {
  ComponentProblem part = component_problem(inputs, components, component);
  Problem& problem = part.problem;
  if (components.count() > 1) context.held_bytes += part.matrix.bytes() + part.mass.bytes();
  if (suits_dense(problem.rows(), problem.target.count)) {
    if (pairs.vectors.empty()) {
      require_memory(context.call,
                     context.held_bytes + CostModel::dense_bytes(static_cast<double>(problem.rows())),
                     "a dense solve", ", or seek fewer pairs");
      pairs = try_dense(context, problem);
    }
    if (!pairs.ritz_values.empty()) return;
    problem.start = std::move(pairs.vectors);
    problem.start_columns = problem.target.count;
    context.settings.method = Method::kLobpcg;
  } else if (inputs.start) {
    take_start(*inputs.start, components.rows_of(component), block_width(problem.target.count, true),
               problem);
  }
  read_diagonals(context.device, problem);
  pairs = iterate(context, problem);
}

// The rank that solves each component, or kEveryRank for one that would upset the balance.
std::vector<std::int32_t> assign_components(const Components& components, const Problem& whole, int ranks) {
  constexpr Index kComponentsPerRank = 4;
  std::vector<double> loads(components.count());
  for (Index component = 0; component < components.count(); ++component) {
    const Index size = std::ssize(components.rows_of(component));
    const bool by_all = ranks > 1 && !suits_dense(size, whole.target.count) &&
                        size * kComponentsPerRank * ranks > whole.rows();
    loads[component] = by_all ? 0 : static_cast<double>(size);
  }
  std::vector<std::int32_t> holders = LoadBalance(loads, ranks).owners;
  for (Index component = 0; component < components.count(); ++component) {
    if (loads[component] == 0) holders[component] = kEveryRank;
  }
  return holders;
}

// The tiny ones go side by side, then this rank's own in turn, then those that all ranks share.
std::vector<Eigenpairs> solve_components(Context context, const Inputs& inputs,
                                         const Components& components) {
  constexpr Index kComponentGrain = 16;
  constexpr double kComponentBytes =
      320;  // its Eigenpairs, with the allocator's overhead, and its place in the results
  const std::vector<std::int32_t> holders =
      assign_components(components, inputs.whole, context.ranks.ranks());
  if (components.count() > 1) {
    const double pair_bytes = sizeof(double) * inputs.whole.target.count + 2 * sizeof(RitzValue);
    context.held_bytes += kComponentBytes * static_cast<double>(components.count());
    for (Index component = 0; component < components.count(); ++component) {
      const auto rows = static_cast<double>(components.rows_of(component).size());
      context.held_bytes += rows * pair_bytes * std::min(1.0, rows / inputs.whole.target.count);
    }
    require_memory(context.call, context.held_bytes,
                   fmt::format("a matrix of {} components", components.count()));
  }
  std::vector<Eigenpairs> solved(components.count());
  context.device.for_ranges(components.count(), kComponentGrain, [&](Range range, int /*worker*/) {
    context.call.check_stop();
    for (Index component = range.begin; component < range.end; ++component) {
      if (std::ssize(components.rows_of(component)) <= kMostSerialOrder &&
          holders[component] == context.ranks.rank()) {
        solved[component] = try_dense(context, component_problem(inputs, components, component).problem);
      }
    }
  });
  Context alone = context;
  alone.ranks = lone_rank();
  for (const std::int32_t holder : {context.ranks.rank(), kEveryRank}) {
    for (Index component = 0; component < components.count(); ++component) {
      if (holders[component] != holder || !solved[component].ritz_values.empty()) continue;
      solve_component(holder == kEveryRank ? context : alone, inputs, components, component,
                      solved[component]);
    }
  }
  share_ritz_values(context.ranks, holders, solved);
  return solved;
}

// Every rank finds the same, and the first holds the vectors.
std::optional<Eigenpairs> numerical_zero_modes(const Context& context, const Problem& whole) {
  std::optional<Eigenpairs> pairs = isolated_groups(context.device, whole);
  if (!pairs || !certify(context.device, whole, *pairs)) return std::nullopt;
  if (context.ranks.rank() > 0) pairs->vectors = {};
  context.call.note(
      fmt::format("Weights below {:.1e} are lost in rounding, and part this graph into at least {} groups. "
                  "Each vector marks one of the most isolated.",
                  whole.laplacian.zero_level * whole.value_unit, whole.target.count));
  return pairs;
}

}  // namespace

Estimate estimate(const Call& call, bool on_host) {
  const Sparse matrix = call.sparse("matrix");
  const Index k = checked_k(call, matrix.rows);
  call.will_make("vectors", TRIVET_MATRIX, matrix.rows, k);
  const auto rows = static_cast<double>(matrix.rows);
  const double output_bytes =
      2 * rows * static_cast<double>(k * sizeof(double));  // once by component, once in all
  if (suits_dense(matrix.rows, k)) {
    return {CostModel::dense_seconds(rows, call.workers()),
            static_cast<Index>(std::max(output_bytes, CostModel::dense_bytes(rows)))};
  }
  const CostModel costs({.rows = rows,
                         .entries = static_cast<double>(matrix.values.size()),
                         .k = static_cast<int>(k),
                         .by_lobpcg = call.text("method") == "lobpcg",
                         .has_mass = call.has("mass"),
                         .has_start = call.has("start"),
                         .workers = call.workers(),
                         .ranks = call.communicator().ranks(),
                         .on_host = on_host});
  // A factor's size is known only once the matrix is ordered, so `run` may still refuse one.
  const double solve_bytes = forecast_without_factor(costs, kind_named(call.text("preconditioner"))).bytes;
  return {costs.likely_seconds(), static_cast<Index>(std::ceil(std::max(solve_bytes, output_bytes))),
          on_host ? 0 : static_cast<Index>(costs.block_bytes(false) + costs.matrix_bytes())};
}

void run(const Call& call, Kernels& kernels) {
  Context context{call, call.device(), kernels, read_settings(call), call.communicator()};
  std::optional<Phase> phase(std::in_place, call, "check");
  const Inputs inputs = checked_inputs(call);
  context.held_bytes = inputs.copied_bytes();
  const Problem& whole = inputs.whole;
  std::optional<Eigenpairs> zero_modes = numerical_zero_modes(context, whole);
  const Components components =
      zero_modes ? Components(whole.rows()) : connected_components(context.device, whole.matrix, whole.mass);

  phase.emplace(call, "iterate");
  std::vector<Eigenpairs> solved;
  if (zero_modes) {
    solved.push_back(std::move(*zero_modes));
  } else {
    solved = solve_components(context, inputs, components);
  }

  phase.emplace(call, "output");
  report(call, inputs, components, solved);
}

}  // namespace trivet::eigen
