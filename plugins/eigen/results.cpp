#include "plugins/eigen/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "plugins/lib/linalg/distribution/collectives.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// One pair among those of all components.
struct Found {
  RitzValue ritz;
  Index component = 0;
  int column = 0;
};

std::vector<Found> smallest(const std::vector<Eigenpairs>& solved, int k) {
  std::vector<Found> found;
  for (Index component = 0; component < std::ssize(solved); ++component) {
    const std::vector<RitzValue>& ritz_values = solved[component].ritz_values;
    for (int j = 0; j < std::ssize(ritz_values); ++j) found.push_back({ritz_values[j], component, j});
  }
  std::ranges::partial_sort(found, found.begin() + k, {}, [](const Found& pair) {
    return std::tuple(pair.ritz.value, pair.component, pair.column);
  });
  found.resize(k);
  return found;
}

void keep_larger(std::span<double> peaks, const double* cells) {
  for (std::size_t j = 0; j < peaks.size(); ++j) {
    if (std::abs(cells[j]) > std::abs(peaks[j])) peaks[j] = cells[j];
  }
}

Index rows_held(const Eigenpairs& pairs) { return std::ssize(pairs.vectors) / std::ssize(pairs.ritz_values); }

// For each vector, its entry of the largest magnitude on this rank.
std::vector<double> peaks_of(const Device& device, const Eigenpairs& pairs) {
  const Index width = std::ssize(pairs.ritz_values);
  std::vector<std::vector<double>> pieces((rows_held(pairs) + kRowGrain - 1) / kRowGrain);
  device.for_ranges(rows_held(pairs), kRowGrain, [&](Range range, int /*worker*/) {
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
    for_each_row(call.device(), {0, rows_held(pairs)}, [&](Index i) {
      const double* from = &pairs.vectors[i * pairs.ritz_values.size()];
      double* to = &vectors[row_at(i) * k];
      for (const Index j : place.second) to[j] = from[chosen[j].column] * factor[j];
    });
    for (Index i = 0; distributed && i < rows_held(pairs); ++i) written.push_back(row_at(i));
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

// A zero mode may stand in for a negative value that the rounding of the source has made.
void note_rounding(const Call& call, const std::vector<Found>& chosen, const LaplacianBounds& laplacian,
                   int exponent) {
  Index count = 0;
  double bound = 0;
  for (const Found& pair : chosen) {
    if (!pair.ritz.at_rounding) continue;
    ++count;
    bound = std::max(bound, std::ldexp(std::max(pair.ritz.error_bound(), -laplacian.least_value), exponent));
  }
  if (count == 0) return;
  call.figure("error_bound", bound);
  call.note(fmt::format("{} of {} pairs ended at the rounding level, with values right to {}{:.1e}.", count,
                        chosen.size(), call.has("mass") ? "about " : "", bound));
}

}  // namespace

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

// The user's matrices are those that were solved times 2 to their exponents.
void report(const Call& call, const Inputs& inputs, const Components& components,
            const std::vector<Eigenpairs>& solved) {
  const int k = inputs.whole.target.count;
  const std::vector<Found> chosen = smallest(solved, k);
  const int value_exponent = inputs.matrix.exponent - inputs.mass.exponent;
  const std::span<double> values = call.make_vector<double>("values", k);
  const std::span<double> residuals = call.make_vector<double>("residuals", k);
  for (int j = 0; j < k; ++j) {
    const RitzValue& ritz = chosen[j].ritz;
    values[j] = std::ldexp(ritz.value, value_exponent);
    residuals[j] = std::ldexp(ritz.residual, inputs.matrix.exponent - inputs.mass.exponent / 2);
    if (!std::isnormal(values[j]) && !ritz.at_rounding && ritz.value != 0) {
      throw BadInput("the eigenvalues lie outside the range of float64. Choose other units", {"matrix"});
    }
  }
  if (on_any_rank(call.communicator(), call.wanted("vectors"))) {
    write_vectors(call, components, solved, chosen, std::ldexp(1.0, -inputs.mass.exponent / 2));
  }
  call.figure("smallest", values[0]);
  write_history(call, solved, value_exponent);
  Index largest = 0;
  for (Index component = 1; component < components.count(); ++component) {
    if (components.rows_of(component).size() > components.rows_of(largest).size()) largest = component;
  }
  call.figure("preconditioner", solved[largest].preconditioner);
  if (components.count() > 1) {
    call.note(
        fmt::format("The matrix has {} connected components, which were solved apart.", components.count()));
  }
  note_rounding(call, chosen, inputs.whole.laplacian, value_exponent);
}

}  // namespace trivet::eigen
