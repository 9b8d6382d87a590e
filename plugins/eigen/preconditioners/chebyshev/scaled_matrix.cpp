#include "plugins/eigen/preconditioners/chebyshev/scaled_matrix.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

struct Discs {
  double bottom = std::numeric_limits<double>::infinity();
  double top = -std::numeric_limits<double>::infinity();
  double largest_radius = 0;
  double all_radii = 0;

  void join(const Discs& other) {
    *this = {std::min(bottom, other.bottom), std::max(top, other.top),
             std::max(largest_radius, other.largest_radius), all_radii + other.all_radii};
  }
};

// Gershgorin's discs of V^-1 S A V, which has the values of S A for any positive diagonal V.
template <class Weight>
Discs discs(const Device& device, const RowScaledMatrix& scaled, const Weight& v) {
  const Csr& matrix = scaled.matrix;
  std::vector<Discs> pieces(matrix.rows / kRowGrain + 1);
  device.for_ranges(matrix.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    Discs piece;
    for (Index row = rows.begin; row < rows.end; ++row) {
      double centre = 0;
      double radius = 0;
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        const double own = matrix.values[at] * static_cast<double>(matrix.columns[at] == row);
        centre += own;
        radius += std::abs(matrix.values[at] - own) * v(matrix.columns[at]);
      }
      centre *= scaled.scale(row);
      radius *= scaled.scale(row) / v(row);
      piece.join({centre - radius, centre + radius, radius, radius});
    }
    pieces[rows.begin / kRowGrain] = piece;
  });
  Discs all;
  for (const Discs& piece : pieces) all.join(piece);
  return all;
}

// A few long rows, or rows in other units, make the plain discs far too wide. The roots of the rows' sums are
// a step towards Perron's vector, which gives the narrowest.
Discs narrowest_discs(const Device& device, const RowScaledMatrix& scaled) {
  constexpr double kUnevenRadii = 3;
  const Csr& matrix = scaled.matrix;
  Discs best = discs(device, scaled, [](Index /*row*/) { return 1.0; });
  if (best.largest_radius * static_cast<double>(matrix.rows) <= kUnevenRadii * best.all_radii) return best;
  const auto root = [&](Index row) { return std::sqrt(scaled.scale(row)); };
  RawVector<double> v(matrix.rows);
  for_each_row(device, {0, matrix.rows}, [&](Index row) {
    double sum = 0;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      sum += std::abs(matrix.values[at]) * root(matrix.columns[at]);
    }
    v[row] = root(row) * std::sqrt(std::max(sum * root(row), std::numeric_limits<double>::min()));
  });
  const Discs weighted = discs(device, scaled, [&](Index row) { return v[row]; });
  return {std::max(best.bottom, weighted.bottom), std::min(best.top, weighted.top)};
}

// The values add up to the trace of S A, and their squares to that of its square.
void add_moments(RowScaledMatrix& scaled) {
  constexpr Index kSampledRows = 1024;
  const Csr& matrix = scaled.matrix;
  const double top = scaled.spectrum.top;
  double rows = 0;
  double sum = 0;  // of the values less `top`, as is the next, so that no offset cancels their digits
  double squares = 0;
  for (Index row = 0; row < matrix.rows; row += (matrix.rows / kSampledRows) | 1, ++rows) {
    const double centre = scaled.scale(row) * entry(matrix, row, row) - top;
    sum += centre;
    squares += centre * centre;
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (matrix.columns[at] == row) continue;
      squares += matrix.values[at] * scaled.scale(row) * matrix.values[at] * scaled.scale(matrix.columns[at]);
    }
  }
  scaled.spectrum.mean = top + sum / rows;
  scaled.spectrum.deviation = std::sqrt(std::max(squares / rows - std::pow(sum / rows, 2), 0.0));
}

}  // namespace

float RowScaledMatrix::diagonal(Index row) const {
  return static_cast<float>((spectrum.top - scale(row) * entry(matrix, row, row)) / spectrum.width());
}

RowScaledMatrix scaled_matrix(const Device& device, const Csr& matrix, RawVector<double> divisors) {
  // The discs' ends are rounded, and all values may be equal.
  constexpr double kMargin = 1e-12;
  RowScaledMatrix scaled{matrix, std::move(divisors)};
  for (double& scale : scaled.scales) scale = 1 / scale;
  if (!scaled.scales.empty()) scaled.largest_scale = std::ranges::max(scaled.scales);
  const Discs found = narrowest_discs(device, scaled);
  const double margin = kMargin * std::max(std::abs(found.bottom), std::abs(found.top));
  scaled.spectrum = {found.bottom - margin, found.top + margin};
  add_moments(scaled);
  return scaled;
}

}  // namespace trivet::eigen
