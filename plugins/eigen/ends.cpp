#include "plugins/eigen/ends.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "plugins/eigen/factors.hpp"
#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/eigen/problem/laplacian.hpp"
#include "plugins/eigen/problem/memory.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// No values if the dense solve was not accurate enough; its vectors then serve as a start.
Eigenpairs try_dense(const Context& context, Problem problem) {
  problem.definite = false;
  Eigenpairs pairs;
  for (const Accuracy accuracy : {Accuracy::kOfLargest, Accuracy::kOfEach}) {
    pairs = solve_dense(context.call, problem, accuracy);
    if (!pairs.ritz_values.empty() && certify(context.device, problem, pairs)) break;
    pairs.ritz_values.clear();
  }
  return pairs;
}

// A dense solve inverts the mass, so one that may be singular must at least be definite on this component.
bool is_solved_densely(const Problem& problem) {
  const bool definite_mass = problem.definite_mass || (problem.rows() == 1 && entry(*problem.mass, 0, 0) > 0);
  return definite_mass && suits_dense(problem.rows(), problem.target.count);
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

Eigenpairs iterate(Context context, Problem& problem) {
  read_diagonals(context.device, problem);
  SparseRows mended;
  const bool as_it_is = !problem.definite && can_filter(context.settings, problem);
  const Csr matrix = as_it_is ? problem.matrix : with_positive_diagonal(problem, mended);
  if (matrix.values != problem.matrix.values) context.held_bytes += mended.bytes();
  Planner planner(context, problem, matrix);
  const Plan plan = planner.first_plan();
  const Partition partition = partition_rows(context, problem, planner, plan.preconditioner);
  DistributedKernels kernels(context.device, context.kernels, *partition.rows);
  AdaptivePreconditioner preconditioner(context, problem, planner, partition, kernels);
  preconditioner.set_up(plan.preconditioner);
  const Operators operators(kernels, problem);

  const auto rows = partition.rows->distributed() ? partition.rows : nullptr;
  const Iteration iteration{context, problem, kernels, operators, preconditioner, rows};
  Eigenpairs pairs = run_methods(context, planner, plan.lanczos && preconditioner.exact(), iteration);
  // A mass that is only in doubt is looked into if the matrix has shown itself singular.
  const bool suspect = problem.singular_mass || (!problem.definite_mass && preconditioner.raised());
  if (suspect && meets_common_null_vector(iteration, pairs)) throw SingularMass();
  pairs.preconditioner = preconditioner.name();
  pairs.rows = rows;
  // A factor that had to be raised finds a negative value, but need not find all of them first.
  if (problem.definite && !pairs.ritz_values.empty() && pairs.ritz_values.front().value < 0) {
    inspect(context.device, problem, pairs, 0);
  }
  return pairs;
}

// The methods keep their vectors apart by B, which needs many rows with mass: not a frame with a few point
// masses.
bool has_room_to_iterate(const Problem& problem) {
  constexpr Index kRowsForEachVector = 10;
  constexpr Index kMostRowsForEachMass = 50;
  if (problem.definite_mass) return true;
  Index with_mass = 0;
  for (Index row = 0; row < problem.rows(); ++row) with_mass += entry(*problem.mass, row, row) > 0 ? 1 : 0;
  return !suits_dense(problem.rows(), problem.target.count) &&
         with_mass >= std::max(kRowsForEachVector * block_width(problem.target.count, false),
                               problem.rows() / kMostRowsForEachMass);
}

// Nothing if the problem turns out to need an indefinite factor.
std::optional<Eigenpairs> try_iteration(const Context& context, Problem& problem) {
  try {
    return iterate(context, problem);
  } catch (const IndefiniteMatrix&) {
    problem.definite = false;
    return try_iteration(context, problem);
  } catch (const SingularMass&) {
    return std::nullopt;
  } catch (const NeedsIndefiniteFactor&) {
    return std::nullopt;
  }
}

// `pairs` may hold the vectors of a dense solve that was not accurate enough.
void solve_component(Context context, const Inputs& inputs, const Components& components, Index component,
                     double ceiling, Eigenpairs& pairs) {
  ComponentProblem part = component_problem(context.device, inputs, components, component);
  Problem& problem = part.problem;
  if (components.count() > 1) context.held_bytes += part.matrix.bytes() + part.mass.bytes();
  if (is_solved_densely(problem)) {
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
  problem.target.ceiling = ceiling;
  if (std::optional<Eigenpairs> found =
          has_room_to_iterate(problem) ? try_iteration(context, problem) : std::nullopt) {
    pairs = std::move(*found);
    return;
  }
  pairs = on_factors(context, std::move(problem), {}).pairs;
}

// The k-th lowest of the values that it has been given, above which no other is needed.
class Ceiling {
 public:
  explicit Ceiling(int k) : lowest_(k, kInfinity) {}

  [[nodiscard]] double value() const { return lowest_.back(); }
  void lower_by(const Eigenpairs& pairs) {
    for (const RitzValue& ritz : pairs.ritz_values) {
      if (ritz.value >= value()) continue;
      lowest_.pop_back();
      lowest_.insert(std::ranges::upper_bound(lowest_, ritz.value), ritz.value);
    }
  }

 private:
  std::vector<double> lowest_;
};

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

// What the pairs of several components take, while the next one is solved.
double kept_bytes(const Components& components, int k) {
  constexpr double kComponentBytes =
      360;  // its Eigenpairs, with the allocator's overhead, and its place in the results
  const double pair_bytes = sizeof(double) * k + 2 * sizeof(RitzValue);
  double bytes = kComponentBytes * static_cast<double>(components.count());
  for (Index component = 0; component < components.count(); ++component) {
    const auto rows = static_cast<double>(components.rows_of(component).size());
    bytes += rows * pair_bytes * std::min(1.0, rows / k);
  }
  return bytes;
}

// The tiny ones go side by side, then those that all ranks share, then this rank's own in turn. Large ones
// come first, since they tend to hold the lowest values.
std::vector<Eigenpairs> solve_components(Context context, const Inputs& inputs,
                                         const Components& components) {
  constexpr Index kComponentGrain = 16;
  const std::vector<std::int32_t> holders =
      assign_components(components, inputs.whole, context.ranks.ranks());
  if (components.count() > 1) {
    context.held_bytes += kept_bytes(components, inputs.whole.target.count);
    require_memory(context.call, context.held_bytes,
                   fmt::format("a matrix of {} components", components.count()));
  }
  const auto size = [&](Index component) { return std::ssize(components.rows_of(component)); };
  std::vector<Eigenpairs> solved(components.count());
  context.device.for_ranges(components.count(), kComponentGrain, [&](Range range, int /*worker*/) {
    context.call.check_stop();
    for (Index component = range.begin; component < range.end; ++component) {
      if (size(component) > kMostSerialOrder || holders[component] != context.ranks.rank()) continue;
      const ComponentProblem part = component_problem(context.device, inputs, components, component);
      if (is_solved_densely(part.problem)) solved[component] = try_dense(context, part.problem);
    }
  });
  std::vector<Index> open;
  for (Index component = 0; component < components.count(); ++component) {
    if (solved[component].ritz_values.empty()) open.push_back(component);
  }
  std::ranges::stable_sort(open, std::greater(), size);
  Context alone = context;
  alone.ranks = lone_rank();
  Ceiling ceiling(inputs.whole.target.count);
  for (const std::int32_t holder : {kEveryRank, context.ranks.rank()}) {
    for (const Index component : open) {
      if (holders[component] != holder) continue;
      solve_component(holder == kEveryRank ? context : alone, inputs, components, component, ceiling.value(),
                      solved[component]);
      ceiling.lower_by(solved[component]);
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
  if (whole.target.count == 1) return pairs;
  context.call.note(
      fmt::format("Weights below {:.1e} are lost in rounding, and part this graph into at least {} groups. "
                  "Each vector marks one of the most isolated.",
                  whole.laplacian.zero_level * std::abs(whole.value_unit), whole.target.count));
  return pairs;
}

}  // namespace

Solution smallest_pairs(const Context& context, const Inputs& inputs) {
  const Problem& whole = inputs.whole;
  std::optional<Phase> phase(std::in_place, context.call, "check");
  if (std::optional<Eigenpairs> zero_modes = numerical_zero_modes(context, whole)) {
    Solution solution{Components(whole.rows())};
    solution.solved.push_back(std::move(*zero_modes));
    return solution;
  }
  Solution solution{connected_components(context.device, whole.matrix, whole.mass)};
  phase.reset();
  solution.solved = solve_components(context, inputs, solution.components);
  return solution;
}

}  // namespace trivet::eigen
