#include "plugins/eigen/interior/interior.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "plugins/eigen/interior/interval.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// As `inspect` needs it. Lanczos gives far more than a loose tolerance asks, unless a vector is still to be
// purified.
Problem indefinite_copy(const Device& device, const Problem& problem) {
  constexpr double kLoosestTolerance = 1e-6;
  Problem copy{problem.matrix, problem.mass, problem.target, problem.laplacian, problem.value_unit};
  copy.target.tolerance = std::min(problem.target.tolerance, kLoosestTolerance);
  copy.definite = false;
  copy.definite_mass = problem.definite_mass;
  if (problem.mass) copy.masses = diagonal(device, *problem.mass);
  if (std::ranges::any_of(copy.masses, [](double mass) { return mass <= 0; })) copy.masses = {};
  return copy;
}

// A vector that lives in empty rows of A has no rounding of its own to be measured by, and takes the softest
// row's.
double negligible_value(const PencilScales& scales) {
  constexpr double kShareOfRounding = 1.0 / 16;  // a thousand times as much is allowed
  const bool empty_rows = std::ranges::count(scales.matrix_weights, 0) > 0;
  return kRounding * (empty_rows ? kShareOfRounding * scales.least_ratio : kRounding * scales.typical_ratio);
}

std::vector<FoundPair> find_selected(const Context& context, ShiftedPencil& pencil, SpectrumSearch& search,
                                     const Selection& selection) {
  using enum Selection::Kind;
  if (selection.kind == kInterval) return find_interval(context.ranks, pencil, search, selection);
  const int count = pencil.problem().target.count;
  search.reserve(count, fmt::format("finding {} values by a shifted factor", count));
  if (context.ranks.rank() > 0) return {};
  const Window all;
  const Anchor anchor{selection.kind == kNearest ? pencil.within_horizon(selection.shift)
                                                 : (selection.kind == kLargest ? all.upper : all.lower)};
  return search.find_nearest(anchor, count, selection.check_count);
}

void note_indeterminate(const Call& call, const FoundPairs& found) {
  const auto count = std::ranges::count_if(found.pairs(), &FoundPair::indeterminate);
  if (count == 0) return;
  call.note(fmt::format(
      "Motions with no stiffness and next to no mass were left out: {}. Rounding alone gives their values.",
      count));
}

}  // namespace

SelectedPairs solve_by_shifts(const Context& context, const Problem& problem, const Selection& selection) {
  Problem copy = indefinite_copy(context.device, problem);
  ShiftedPencil pencil(context, copy, selection.kind == Selection::Kind::kBuckling);
  copy.negligible = negligible_value(pencil.scales());
  SpectrumSearch search(context, pencil);
  const std::vector<FoundPair> chosen = find_selected(context, pencil, search, selection);
  note_indeterminate(context.call, search.found());

  SelectedPairs result{{.vectors = search.found().vectors_of(chosen),
                        .history = context.ranks.all_gather(search.history()),
                        .preconditioner = "indefinite factor"}};
  for (const FoundPair& pair : context.ranks.all_gather(chosen)) {
    result.pairs.ritz_values.push_back(pair.ritz);
    result.errors.push_back(pair.error);
  }
  result.pairs.history.push_back(result.pairs.largest_error_bound());
  if (selection.check_count || selection.kind == Selection::Kind::kInterval)
    result.counted = std::ssize(result.errors);
  return result;
}

Index count_below(const Context& context, const Problem& problem, double value) {
  ShiftedPencil pencil(context, problem, /*buckling=*/false);
  Index count =
      context.ranks.rank() == 0 ? pencil.factor_at(value, Direction::kUp).negative - pencil.multipliers() : 0;
  if (context.ranks.ranks() > 1) context.ranks.broadcast(std::span(&count, 1));
  return count;
}

}  // namespace trivet::eigen
