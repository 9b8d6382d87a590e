#include "plugins/eigen/interior/pencil_scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "plugins/lib/linalg/factor/equilibration.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// For any positive r, 2 |x(i) x(j)| <= x(i)^2 r(i) / r(j) + x(j)^2 r(j) / r(i). With the roots of the rows'
// sizes, the bound does not depend on the rows' units.
RawVector<double> weights_of(const Device& device, const Csr& matrix) {
  RawVector<double> inverse_roots = row_sizes(device, std::array{ScaledMatrix{matrix}});
  for (double& size : inverse_roots) size = size > 0 ? 1 / std::sqrt(size) : 1;
  RawVector<double> weights(matrix.rows);
  for_each_row(device, {0, matrix.rows}, [&](Index row) {
    double sum = 0;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      sum += std::abs(matrix.values[at]) * inverse_roots[matrix.columns[at]];
    }
    weights[row] = sum / inverse_roots[row];
  });
  return weights;
}

// The number that this share of the others do not exceed. It reorders them.
double quantile(std::vector<double>& numbers, double share) {
  const auto place = numbers.begin() + static_cast<Index>(share * static_cast<double>(numbers.size() - 1));
  std::ranges::nth_element(numbers, place);
  return *place;
}

// What rounding may leave in a row that has no mass. A few huge masses, as at a shaken base, do not set the
// scale.
double rounding_of_mass(std::span<const double> weights) {
  constexpr double kHeavy = 0.9;
  std::vector<double> masses(weights.begin(), weights.end());
  std::erase(masses, 0);
  return masses.empty() ? 0 : kNullShare * quantile(masses, kHeavy);
}

}  // namespace

PencilScales pencil_scales(const Device& device, const Csr& matrix, const Csr& mass, bool definite_mass) {
  PencilScales scales{weights_of(device, matrix), weights_of(device, mass)};
  const double least_mass = definite_mass ? 0 : rounding_of_mass(scales.mass_weights);
  std::vector<double> ratios;
  for (Index row = 0; row < matrix.rows; ++row) {
    const double ratio = scales.matrix_weights[row] / scales.mass_weights[row];
    if (std::isnormal(ratio) && scales.mass_weights[row] > least_mass) ratios.push_back(ratio);
    scales.longest_row = std::max(scales.longest_row, static_cast<double>(matrix.columns_of(row).size()));
  }
  if (ratios.empty()) return scales;
  scales.least_ratio = *std::ranges::min_element(ratios);
  scales.typical_ratio = quantile(ratios, 0.5);
  scales.largest_ratio = *std::ranges::max_element(ratios);
  return scales;
}

}  // namespace trivet::eigen
