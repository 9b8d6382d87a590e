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

}  // namespace

PencilScales pencil_scales(const Device& device, const Csr& matrix, const Csr& mass) {
  PencilScales scales{weights_of(device, matrix), weights_of(device, mass)};
  std::vector<double> ratios;
  for (Index row = 0; row < matrix.rows; ++row) {
    const double ratio = scales.matrix_weights[row] / scales.mass_weights[row];
    if (std::isnormal(ratio)) ratios.push_back(ratio);
  }
  if (ratios.empty()) return scales;
  const auto middle = ratios.begin() + (std::ssize(ratios) - 1) / 2;
  std::ranges::nth_element(ratios, middle);
  scales.least_ratio = *std::ranges::min_element(ratios);
  scales.typical_ratio = *middle;
  scales.largest_ratio = *std::ranges::max_element(ratios);
  return scales;
}

}  // namespace trivet::eigen
