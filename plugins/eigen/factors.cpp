#include "plugins/eigen/factors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plugins/eigen/host/cpu_kernels.hpp"
#include "plugins/eigen/results.hpp"

namespace trivet::eigen {
namespace {

Context with_kernels(const Context& context, Kernels& kernels) {
  return {context.call, context.device, kernels, context.settings, context.ranks, context.held_bytes};
}

// The pairs were found without a factor, so say what asks for one.
Index count_for_check(const Context& context, const Problem& problem, double value) {
  try {
    return count_below(context, problem, value);
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{}. Only check_count needs that factor: without it, the values are found",
                              failure.what()));
  }
}

}  // namespace

SelectedPairs on_factors(const Context& context, Problem problem, const Selection& selection) {
  problem.definite = false;
  SelectedPairs found =
      solve_by_shifts(with_kernels(context, *cpu_kernels(context.device)), problem, selection);
  for (std::size_t j = 0; j < found.errors.size(); ++j) found.pairs.ritz_values[j].error = found.errors[j];
  return found;
}

// Where k ends among equal values the count is higher, and must then agree for a shift just below them.
bool count_agrees(const Context& context, Problem whole, const std::vector<Eigenpairs>& solved) {
  constexpr double kErrorsAway = 4;  // of the shift from the last value
  constexpr double kLeastShare = 1e-7;
  const int k = whole.target.count;
  const std::vector<Found> found = lowest_found(solved, k);
  if (std::ssize(found) < k) return false;
  const auto kernels = cpu_kernels(context.device);
  Context host = with_kernels(context, *kernels);
  for (const Eigenpairs& pairs : solved)
    host.held_bytes += static_cast<double>(sizeof(double) * pairs.vectors.size());
  whole.definite = false;
  const RitzValue& last = found.back().ritz;
  const double margin = std::max({kErrorsAway * last.error_bound(), kLeastShare * std::abs(last.value),
                                  last.zero_mode_level(), kErrorsAway * whole.laplacian.zero_level});
  const Index up_to_last = count_for_check(host, whole, last.value + margin);
  if (up_to_last <= k) return up_to_last == k;
  const auto lower = [&](const Found& pair) { return pair.ritz.value < last.value - margin; };
  if (count_for_check(host, whole, last.value - margin) != std::ranges::count_if(found, lower)) return false;
  context.call.note(
      fmt::format("k ends among equal values: the count finds {} more of them.", up_to_last - k));
  return true;
}

}  // namespace trivet::eigen
