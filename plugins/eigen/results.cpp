#include "plugins/eigen/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>
#include <tuple>

#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/eigen/zero_modes.hpp"
#include "plugins/lib/linalg/distribution/collectives.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// The user's vectors are those that were found times 2 to this power. In buckling A sets their lengths.
int vector_exponent(const Inputs& inputs) {
  return -(inputs.buckling ? inputs.matrix.exponent : inputs.mass.exponent) / 2;
}

void keep_larger(std::span<double> peaks, const double* cells) {
  for (std::size_t j = 0; j < peaks.size(); ++j) {
    if (std::abs(cells[j]) > std::abs(peaks[j])) peaks[j] = cells[j];
  }
}

// For each vector, its entry of the largest magnitude on this rank.
std::vector<double> peaks_of(const Device& device, const Eigenpairs& pairs) {
  const Index width = std::ssize(pairs.ritz_values);
  std::vector<std::vector<double>> pieces((pairs.rows_held() + kRowGrain - 1) / kRowGrain);
  device.for_ranges(pairs.rows_held(), kRowGrain, [&](Range range, int /*worker*/) {
    std::vector<double> peaks(width);
    for (Index row = range.begin; row < range.end; ++row) keep_larger(peaks, &pairs.vectors[row * width]);
    pieces[range.begin / kRowGrain] = std::move(peaks);
  });
  std::vector<double> peaks(width);
  for (const auto& piece : pieces) keep_larger(peaks, piece.data());
  return peaks;
}

// For each component that has pairs among those chosen, where they stand.
using Places = std::map<Index, std::vector<Index>>;

// For each chosen vector, `unit` with the sign that makes its largest entry positive.
std::vector<double> factors(const Call& call, const std::vector<Eigenpairs>& solved,
                            const std::vector<Found>& chosen, const Places& places, double unit) {
  std::vector<double> peaks(chosen.size());
  for (const auto& [component, columns] : places) {
    const std::vector<double> own = peaks_of(call.device(), solved[component]);
    for (const Index j : columns) peaks[j] = own[chosen[j].column];
  }
  const std::vector<double> all = call.communicator().all_gather(peaks);
  std::ranges::fill(peaks, 0);
  for (std::size_t first = 0; first < all.size(); first += peaks.size()) keep_larger(peaks, &all[first]);
  for (double& peak : peaks) peak = std::copysign(unit, peak);
  return peaks;
}

void write_vectors(const Call& call, const Components& components, const std::vector<Eigenpairs>& solved,
                   const std::vector<Found>& chosen, double unit) {
  const Index k = std::ssize(chosen);
  const std::span<double> vectors = call.make_matrix<double>("vectors", call.sparse("matrix").rows, k);
  if (k == 0) return;
  if (components.count() > 1) std::ranges::fill(vectors, 0);
  Places places;
  for (Index j = 0; j < k; ++j) places[chosen[j].component].push_back(j);
  const std::vector<double> factor = factors(call, solved, chosen, places, unit);
  const bool distributed = call.communicator().ranks() > 1;
  std::vector<std::int32_t> written;
  for (const auto& place : places) {
    const Eigenpairs& pairs = solved[place.first];
    const auto row_at = [&, rows = components.rows_of(place.first)](Index i) {
      return rows[pairs.rows ? pairs.rows->row(i) : i];
    };
    for_each_row(call.device(), {0, pairs.rows_held()}, [&](Index i) {
      const double* from = &pairs.vectors[i * pairs.ritz_values.size()];
      double* to = &vectors[row_at(i) * k];
      for (const Index j : place.second) to[j] = from[chosen[j].column] * factor[j];
    });
    for (Index i = 0; distributed && i < pairs.rows_held(); ++i) written.push_back(row_at(i));
  }
  complete_rows(call.communicator(), written, vectors, k);
}

// A component's history begins with its start, so it has one row more than it took steps.
void write_history(const Call& call, const std::vector<Eigenpairs>& solved, int exponent) {
  Index rows = 0;
  for (const Eigenpairs& pairs : solved) rows += std::ssize(pairs.history);
  const Table table = call.make_table("history", rows, {{"iteration", TRIVET_INT64}, {"residual"}});
  Index row = 0;
  Index steps = 0;
  for (const Eigenpairs& pairs : solved) {
    for (Index step = 0; step < std::ssize(pairs.history); ++step, ++row) {
      steps += step > 0 ? 1 : 0;
      table[0].cells<Index>()[row] = steps;
      table[1].cells<double>()[row] = std::ldexp(pairs.history[step], exponent);
    }
  }
  call.figure("iterations", steps);
}

// A zero mode may stand in for a negative value that the rounding of a Laplacian's source has made. No value
// is closer than its own last digits.
double error_of(const RitzValue& ritz, const LaplacianBounds& laplacian) {
  const double last_digits = kValueRoundings * std::numeric_limits<double>::epsilon() * std::abs(ritz.value);
  return std::max((ritz.error > 0 ? ritz.error : ritz.error_bound()) + last_digits,
                  ritz.at_rounding ? -laplacian.least_value : 0);
}

// A negative value is an unstable motion, which has no frequency.
double frequency_of(double value, bool zero_mode) {
  if (value >= 0) return std::sqrt(value) / (2 * std::numbers::pi);
  return zero_mode ? 0 : std::numeric_limits<double>::quiet_NaN();
}

// The user's matrices are those that were solved times 2 to their exponents.
void write_values(const Call& call, const Inputs& inputs, const std::vector<Found>& chosen,
                  const std::vector<bool>& zero) {
  const Index k = std::ssize(chosen);
  const LaplacianBounds& laplacian = inputs.whole.laplacian;
  const std::span<double> values = call.make_vector<double>("values", k);
  const std::span<double> residuals = call.make_vector<double>("residuals", k);
  const std::span<double> errors = call.make_vector<double>("errors", k);
  const std::span<double> frequencies =
      inputs.buckling ? std::span<double>() : call.make_vector<double>("frequencies", k);
  for (Index j = 0; j < k; ++j) {
    const RitzValue& ritz = chosen[j].ritz;
    values[j] = std::ldexp(inputs.negated ? 0 - ritz.value : ritz.value, inputs.value_exponent());
    residuals[j] = std::ldexp(ritz.residual, inputs.matrix.exponent + vector_exponent(inputs));
    errors[j] = std::ldexp(error_of(ritz, laplacian), inputs.value_exponent());
    if (!inputs.buckling) frequencies[j] = frequency_of(values[j], zero[j]);
    if (!std::isnormal(values[j]) && !ritz.at_rounding && ritz.value != 0) {
      throw BadInput("the eigenvalues lie outside the range of float64. Choose other units", {"matrix"});
    }
  }
  if (k > 0) call.figure("smallest", values[0]);
}

void note_rounding(const Call& call, const Inputs& inputs, const std::vector<Found>& chosen,
                   const std::vector<bool>& zero) {
  const LaplacianBounds& laplacian = inputs.whole.laplacian;
  Index others = 0;  // at the rounding level
  double largest_share = 0;
  std::optional<double> bound;
  for (std::size_t j = 0; j < chosen.size(); ++j) {
    const RitzValue& ritz = chosen[j].ritz;
    if (!ritz.at_rounding) continue;
    bound = std::max(bound.value_or(0), error_of(ritz, laplacian));
    if (zero[j]) continue;
    ++others;
    largest_share = std::max(largest_share, error_of(ritz, laplacian) / std::abs(ritz.value));
  }
  if (bound) call.figure("error_bound", std::ldexp(*bound, inputs.value_exponent()));
  note_zero_modes(call, zero);
  if (others == 0) return;
  call.note(fmt::format(
      "{} of {} pairs ended at the rounding level. Their errors are at most {:.1e} of their values.", others,
      chosen.size(), largest_share));
}

// In the user's ascending order.
std::vector<Found> chosen_pairs(const Call& call, const Inputs& inputs, const Solution& solution) {
  if (call.has("interval")) return lowest_found(solution.solved, inputs.whole.rows());
  const Index k = inputs.whole.target.count;
  std::vector<Found> chosen = lowest_found(solution.solved, k);
  if (std::ssize(chosen) < k) {
    throw BadInput(
        fmt::format("k is {}, but only {} {} {}: {}", k, chosen.size(),
                    inputs.buckling ? "positive" : "finite",
                    chosen.size() == 1 ? "value exists" : "values exist",
                    !inputs.buckling ? "a motion that has no mass, or that a constraint holds, gives none"
                    : chosen.empty() ? "this load never buckles the structure. If compression is negative in "
                                       "the geometric stiffness, change its sign"
                                     : "this load buckles the structure in no other way"),
        {"k"});
  }
  if (inputs.negated) std::ranges::reverse(chosen);
  return chosen;
}

}  // namespace

std::vector<Found> lowest_found(const std::vector<Eigenpairs>& solved, Index k) {
  std::vector<Found> found;
  for (Index component = 0; component < std::ssize(solved); ++component) {
    const std::vector<RitzValue>& ritz_values = solved[component].ritz_values;
    for (int j = 0; j < std::ssize(ritz_values); ++j) found.push_back({ritz_values[j], component, j});
  }
  k = std::min(k, std::ssize(found));
  std::ranges::partial_sort(found, found.begin() + k, {}, [](const Found& pair) {
    return std::tuple(pair.ritz.value, pair.component, pair.column);
  });
  found.resize(k);
  return found;
}

void share_ritz_values(const Communicator& ranks, std::span<const std::int32_t> holders,
                       std::vector<Eigenpairs>& solved) {
  if (ranks.ranks() == 1) return;
  const auto share = [&](auto list) {
    std::vector<Index> lengths;
    for (const Eigenpairs& pairs : solved) lengths.push_back(std::ssize(pairs.*list));
    complete_lists(ranks, holders, [&](Index component) { return std::span(&lengths[component], 1); });
    for (std::size_t component = 0; component < solved.size(); ++component)
      (solved[component].*list).resize(lengths[component]);
    complete_lists(ranks, holders, [&](Index component) { return std::span(solved[component].*list); });
  };
  share(&Eigenpairs::ritz_values);
  share(&Eigenpairs::history);
  share(&Eigenpairs::preconditioner);
}

void report(const Call& call, const Inputs& inputs, const Solution& solution) {
  const auto& [components, solved, counted] = solution;
  const std::vector<Found> chosen = chosen_pairs(call, inputs, solution);
  const std::vector<bool> zero = find_zero_modes(call, inputs, solution, chosen);
  write_values(call, inputs, chosen, zero);
  if (on_any_rank(call.communicator(), call.wanted("vectors"))) {
    write_vectors(call, components, solved, chosen, std::ldexp(1.0, vector_exponent(inputs)));
  }
  if (counted) call.figure("counted", *counted);
  write_history(call, solved, inputs.value_exponent());
  Index largest = 0;
  for (Index component = 1; component < components.count(); ++component) {
    if (components.rows_of(component).size() > components.rows_of(largest).size()) largest = component;
  }
  call.figure("preconditioner", solved[largest].preconditioner);
  if (components.count() > 1) {
    call.note(
        fmt::format("The matrix has {} connected components, which were solved apart.", components.count()));
  }
  if (chosen.empty()) call.note("No value lies in the interval.");
  note_rounding(call, inputs, chosen, zero);
}

}  // namespace trivet::eigen
