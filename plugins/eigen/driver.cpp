#include "plugins/eigen/driver.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/eigen/ends.hpp"
#include "plugins/eigen/factors.hpp"
#include "plugins/eigen/planning/plan.hpp"
#include "plugins/eigen/selection.hpp"

namespace trivet::eigen {
namespace {

using Kind = Selection::Kind;

// Iteration copes with a singular mass only at the low end, and is less sure to see a null vector that it
// shares with the matrix. So it takes one only if the user names its method, or if a factor might be dear.
bool suits_iteration(const Context& context, const Problem& whole, const Selection& selection) {
  constexpr Index kCheaplyFactoredEntries = 2000000;
  constexpr Index kAmpleBytesForEntry = 1000;  // beyond the fill of any mesh of that size
  if (!is_at_an_end(selection)) return false;
  if (whole.definite_mass) return true;
  const Index entries = whole.matrix.entries();
  const bool cheap =
      entries <= kCheaplyFactoredEntries && kAmpleBytesForEntry * entries <= context.call.memory_bytes();
  return selection.kind == Kind::kSmallest && (context.settings.chosen_by_user() || !cheap);
}

Solution by_shifts(const Context& context, const Problem& whole, const Selection& selection) {
  SelectedPairs found = on_factors(context, whole, selection);
  Solution solution{Components(whole.rows()), {}, found.counted};
  solution.solved.push_back(std::move(found.pairs));
  return solution;
}

Solution by_iteration(Context context, Inputs& inputs, const Selection& selection) {
  if (selection.kind == Kind::kLargest) {
    negate_matrix(context.call, inputs);
    context.held_bytes = inputs.copied_bytes();
  }
  Solution solution = smallest_pairs(context, inputs);
  if (!selection.check_count) return solution;
  if (count_agrees(context, inputs.whole, solution.solved)) {
    solution.counted = inputs.whole.target.count;
    return solution;
  }
  solution.solved.clear();
  return by_shifts(context, inputs.whole, {.kind = Kind::kSmallest, .check_count = true});
}

}  // namespace

Estimate estimate(const Call& call, bool on_host) {
  const Sparse matrix = call.sparse("matrix");
  const Selection selection = read_selection(call);
  const Index k = checked_k(call, matrix.rows);
  if (selection.kind != Kind::kInterval) call.will_make("vectors", TRIVET_MATRIX, matrix.rows, k);
  if (selection.kind == Kind::kBuckling) call.will_not_make("frequencies");
  const auto rows = static_cast<double>(matrix.rows);
  const auto entries = static_cast<double>(matrix.values.size());
  const double output_bytes =
      2 * rows * static_cast<double>(k * sizeof(double));  // once by component, once in all
  const CostModel costs({.rows = rows,
                         .entries = entries,
                         .k = static_cast<int>(k),
                         .by_lobpcg = call.text("method") == "lobpcg",
                         .has_mass = call.has("mass"),
                         .has_start = call.has("start"),
                         .workers = call.workers(),
                         .ranks = call.communicator().ranks(),
                         .on_host = on_host || !is_at_an_end(selection)});
  // A factor's size is known only once the matrix is ordered, so `run` may still refuse one.
  if (!is_at_an_end(selection)) {
    return {costs.likely_factor_seconds(),
            static_cast<Index>(std::max(costs.ordering_bytes(), output_bytes))};
  }
  const double copy_bytes = selection.kind == Kind::kLargest ? sizeof(double) * entries : 0;
  if (suits_dense(matrix.rows, k)) {
    return {CostModel::dense_seconds(rows, call.workers()),
            static_cast<Index>(copy_bytes + std::max(output_bytes, CostModel::dense_bytes(rows)))};
  }
  const double solve_bytes = forecast_without_factor(costs, kind_named(call.text("preconditioner"))).bytes;
  return {costs.likely_seconds(),
          static_cast<Index>(std::ceil(copy_bytes + std::max(solve_bytes, output_bytes))),
          on_host ? 0 : static_cast<Index>(costs.block_bytes(false) + costs.matrix_bytes())};
}

void run(const Call& call, Kernels& kernels) {
  Context context{call, call.device(), kernels, read_settings(call), call.communicator()};
  std::optional<Phase> phase(std::in_place, call, "check");
  Inputs inputs = checked_inputs(call);
  context.held_bytes = inputs.copied_bytes();
  const Selection selection = rescaled(read_selection(call), inputs.value_exponent());

  phase.emplace(call, "iterate");
  const Solution solution = suits_iteration(context, inputs.whole, selection)
                                ? by_iteration(context, inputs, selection)
                                : by_shifts(context, inputs.whole, selection);

  phase.emplace(call, "output");
  report(call, inputs, solution);
}

}  // namespace trivet::eigen
