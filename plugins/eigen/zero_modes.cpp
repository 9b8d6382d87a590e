#include "plugins/eigen/zero_modes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plugins/eigen/problem/source_precision.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// About |x|'|A||x| for each pair, from the diagonal, which makes up a quarter of it or so.
std::vector<double> energies(const Call& call, const Csr& matrix, const Solution& solution,
                             const std::vector<Found>& chosen) {
  constexpr double kRowToDiagonal = 4;
  const RawVector<double> pivots = diagonal(call.device(), matrix);
  std::vector<double> sums(chosen.size());
  call.device().for_each(std::ssize(chosen), [&](Index j, int /*worker*/) {
    const Eigenpairs& pairs = solution.solved[chosen[j].component];
    const auto rows = solution.components.rows_of(chosen[j].component);
    double sum = 0;
    for (Index i = 0; i < pairs.rows_held(); ++i) {
      const double cell = pairs.vectors[i * pairs.ritz_values.size() + chosen[j].column];
      sum += std::abs(pivots[rows[pairs.rows ? pairs.rows->row(i) : i]]) * cell * cell;
    }
    sums[j] = kRowToDiagonal * sum;
  });
  call.communicator().sum<double>(sums);
  return sums;
}

// A slender structure's lowest true values can lie below the worst case too. So a positive value counts only
// beside a negative one of its size, or if independent roundings, which mostly cancel, would explain it.
void add_coarse_zero_modes(const Call& call, const Problem& whole, const Solution& solution,
                           const std::vector<Found>& chosen, std::vector<bool>& zero) {
  constexpr double kSameSize = 30;
  constexpr double kDeviations = 3;
  const double precision = source_precision(call.sparse("matrix").values);
  if (precision == 0) return;
  const std::vector<double> sizes = energies(call, whole.matrix, solution, chosen);
  const auto explained = [&](std::size_t j) {
    return std::abs(chosen[j].ritz.value) <= precision * sizes[j];
  };
  double noise = 0;
  for (std::size_t j = 0; j < chosen.size(); ++j) {
    if (explained(j)) noise = std::max(noise, -chosen[j].ritz.value);
  }
  const double random_share =
      kDeviations * precision / std::sqrt(static_cast<double>(whole.matrix.entries()));
  for (std::size_t j = 0; j < chosen.size(); ++j) {
    if (explained(j) && chosen[j].ritz.value <= std::max(kSameSize * noise, random_share * sizes[j]))
      zero[j] = true;
  }
}

}  // namespace

std::vector<bool> find_zero_modes(const Call& call, const Inputs& inputs, const Solution& solution,
                                  const std::vector<Found>& chosen) {
  std::vector<bool> zero(chosen.size());
  if (inputs.buckling || chosen.empty()) return zero;
  // A light component of a Laplacian has a lower zero level than the whole.
  const LaplacianBounds& laplacian = inputs.whole.laplacian;
  const double least =
      std::max(-laplacian.least_value, solution.components.count() == 1 ? laplacian.zero_level : 0);
  for (std::size_t j = 0; j < chosen.size(); ++j) {
    const RitzValue& ritz = chosen[j].ritz;
    const double level = ritz.at_rounding ? std::max(ritz.zero_mode_level(), ritz.error_bound()) : 0;
    zero[j] = std::abs(ritz.value) <= std::max(level, least);
  }
  add_coarse_zero_modes(call, inputs.whole, solution, chosen, zero);
  return zero;
}

void note_zero_modes(const Call& call, const std::vector<bool>& zero) {
  const Index k = std::ssize(zero);
  const Index zero_modes = std::count(zero.begin(), zero.end(), true);
  if (zero_modes == 0) return;
  if (zero_modes < k) {
    call.note(fmt::format("{} of the {} values {} zero to the rounding level.", zero_modes, k,
                          zero_modes == 1 ? "is a zero mode," : "are zero modes,"));
    return;
  }
  const bool at_low_end = call.text("which") == "smallest" && !call.has("interval") && !call.has("near");
  call.note(fmt::format(
      "{}, zero to the rounding level.{}",
      k == 1 ? "The value found is a zero mode" : fmt::format("All {} values found are zero modes", k),
      at_low_end ? " To get past them, raise k, or give an interval that begins above 0." : ""));
}

}  // namespace trivet::eigen
