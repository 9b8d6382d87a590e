#include "plugins/eigen/problem/laplacian.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/lib/linalg/sparse/components.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// By which a sum of many weights may err.
constexpr double kRoundings = 1000;

// The weight that joins a group to the other rows, for each of its own rows: its indicator's Rayleigh
// quotient.
double cut_per_row(const Csr& matrix, const Components& groups, Index group) {
  double cut = 0;
  for (const std::int32_t row : groups.rows_of(group)) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (!groups.holds(group, matrix.columns[at])) cut -= matrix.values[at];
    }
  }
  return cut / static_cast<double>(groups.rows_of(group).size());
}

// By Gershgorin's theorem no value lies below the least row sum. A row's sum may miss zero by the precision
// of its own entries. It may also miss it by that of a typical row: fixed decimals, or a weight of 1 from
// each point to itself that was added to D and taken off again, leave such errors in the lightest rows.
template <class RowAt>
LaplacianBounds bounds_of_rows(const Csr& matrix, const std::optional<Csr>& mass, Index rows,
                               const RowAt& row_at) {
  double all_weights = 0;
  double all_masses = 0;
  double heaviest = 0;
  double least = 0;
  double stray = 0;    // the most by which a row's sum misses zero, beyond its own roundings in float64
  double deficit = 0;  // the most by which a row's sum lies below zero, beyond its own precision
  double surplus = 0;  // and above it
  for (Index i = 0; i < rows; ++i) {
    const Index row = row_at(i);
    double sum = 0;
    double weights = 0;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      sum += matrix.values[at];
      if (matrix.columns[at] == row) continue;
      if (matrix.values[at] > 0) return {};
      weights -= matrix.values[at];
      heaviest = std::max(heaviest, -matrix.values[at]);
    }
    const double row_mass = mass ? entry(*mass, row, row) : 1;
    all_masses += row_mass;
    all_weights += weights;
    if (sum < -kRoundings * kEpsilon * weights && row_mass > 0) least = std::min(least, sum / row_mass);
    stray = std::max(stray, std::abs(sum) - kRoundings * kEpsilon * weights);
    deficit = std::max(deficit, -sum - 2 * kSourcePrecision * weights);
    surplus = std::max(surplus, sum - 2 * kSourcePrecision * weights);
  }
  const double typical_row = 2 * all_weights / static_cast<double>(rows);
  if (deficit > kSourcePrecision * typical_row || all_masses <= 0) return {};
  // A weight to itself is no more than a few times the heaviest between two points.
  const double loop_rounding = 16 * kEpsilon * heaviest;
  if (surplus > loop_rounding) return {.semidefinite = true, .least_value = least};
  const double level = std::max(kEpsilon * typical_row, stray <= loop_rounding ? 2 * stray : 0);
  return {.semidefinite = true,
          .least_value = least,
          .zero_level = level * (static_cast<double>(rows) / all_masses)};
}

}  // namespace

LaplacianBounds laplacian_bounds(const Csr& matrix, const std::optional<Csr>& mass) {
  return bounds_of_rows(matrix, mass, matrix.rows, [](Index row) { return row; });
}

double component_zero_level(const Problem& whole, std::span<const std::int32_t> rows) {
  const double level = whole.laplacian.zero_level;
  if (level == 0 || std::ssize(rows) == whole.rows()) return level;
  const double own =
      bounds_of_rows(whole.matrix, whole.mass, std::ssize(rows), [&](Index i) { return rows[i]; }).zero_level;
  return own > 0 ? std::min(own, level) : level;
}

// By Cauchy's interlacing theorem, k orthogonal vectors with such quotients show the k smallest values to be
// zeros.
std::optional<Eigenpairs> isolated_groups(const Device& device, const Problem& problem) {
  const Csr& matrix = problem.matrix;
  const double level = problem.laplacian.zero_level;
  const int k = problem.target.count;
  const auto weak = [level](double value) { return value < 0 && value >= -level; };
  if (problem.mass || level == 0 || std::none_of(matrix.values, matrix.values + matrix.entries(), weak)) {
    return std::nullopt;
  }
  const Components groups = connected_components(device, matrix, std::nullopt, level);
  if (groups.count() < k) return std::nullopt;
  const Components components = connected_components(device, matrix, std::nullopt);
  std::vector<double> levels(matrix.rows);  // of each row's component
  for (Index component = 0; component < components.count(); ++component) {
    const double own = component_zero_level(problem, components.rows_of(component));
    for (const std::int32_t row : components.rows_of(component)) levels[row] = own;
  }
  std::vector<std::pair<double, Index>> cuts;
  for (Index group = 0; group < groups.count(); ++group) {
    const double cut = cut_per_row(matrix, groups, group);
    if (cut <= levels[groups.rows_of(group).front()]) cuts.emplace_back(cut, group);
  }
  if (std::ssize(cuts) < k) return std::nullopt;
  std::sort(cuts.begin(), cuts.end());

  Eigenpairs pairs{std::vector<RitzValue>(k), RawVector<double>(matrix.rows * k, 0)};
  for (int j = 0; j < k; ++j) {
    const auto rows = groups.rows_of(cuts[j].second);
    for (const Index row : rows) pairs.vectors[row * k + j] = 1 / std::sqrt(static_cast<double>(rows.size()));
  }
  return pairs;
}

}  // namespace trivet::eigen
