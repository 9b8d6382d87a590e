#include "plugins/lib/sketch/principal_axes.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "plugins/lib/base/random.hpp"

namespace trivet::kernels {
namespace {

// The axes only steer the work, so a rough estimate will do, and it must cost little beside one pass over the
// rows.
constexpr Index kLeastSample = 48;
constexpr Index kMostSample = 1024;
constexpr Index kMostSampledCells = 1 << 18;
constexpr Index kRowsPerSampledRow = 64;
constexpr int kIterations = 3;

using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

// Makes `axis` a unit vector at right angles to the `earlier` ones. False if too little of it is left.
bool orthonormalise(Vector& axis, std::span<const Vector> earlier) {
  // One pass leaves an error of eps times what it removed; a second that removes little leaves only eps.
  double before = 0;
  for (int pass = 0; pass < 2; ++pass) {
    before = dot(axis, axis);
    for (const Vector& other : earlier) {
      const double along = dot(axis, other);
      for (std::size_t c = 0; c < axis.size(); ++c) axis[c] -= along * other[c];
    }
  }
  const double after = dot(axis, axis);
  constexpr double kLeastSquare = 1e-200;  // far above underflow
  if (after < kLeastSquare || after < before / 2) return false;
  const double length = std::sqrt(after);
  for (double& cell : axis) cell /= length;
  return true;
}

// Columns that depend on earlier ones, or are zero, become random directions.
void orthonormalise_columns(Vector& matrix, Index columns, Index count, Random& random) {
  std::vector<Vector> axes(count, Vector(columns));
  for (Index a = 0; a < count; ++a) {
    for (Index c = 0; c < columns; ++c) axes[a][c] = matrix[c * count + a];
    while (!orthonormalise(axes[a], std::span(axes).first(a))) {
      std::ranges::generate(axes[a], [&] { return random.uniform() - 0.5; });
    }
    for (Index c = 0; c < columns; ++c) matrix[c * count + a] = axes[a][c];
  }
}

// S'S V, for the sample S. Taken a fixed number of axes at a time, the sums stay in registers.
Vector times_scatter(const Vector& cells, Index columns, const Vector& axes, Index count) {
  constexpr Index kTogether = 16;
  using Lanes = std::array<double, kTogether>;
  const Index rows = std::ssize(cells) / columns;
  const auto weighted_sum = [](const double* weights, Index stride, const std::vector<Lanes>& terms) {
    Lanes sum{};
    for (const Lanes& term : terms) {
      for (Index a = 0; a < kTogether; ++a) sum[a] += *weights * term[a];
      weights += stride;
    }
    return sum;
  };
  Vector result(axes.size());
  std::vector<Lanes> some_axes(columns);
  std::vector<Lanes> along(rows);
  for (Index first = 0; first < count; first += kTogether) {
    const Index taken = std::min(kTogether, count - first);
    for (Index c = 0; c < columns; ++c) std::copy_n(&axes[c * count + first], taken, some_axes[c].begin());
    for (Index i = 0; i < rows; ++i) along[i] = weighted_sum(&cells[i * columns], 1, some_axes);
    for (Index c = 0; c < columns; ++c)
      std::copy_n(weighted_sum(cells.data() + c, columns, along).begin(), taken, &result[c * count + first]);
  }
  return result;
}

}  // namespace

CentredSample::CentredSample(const Points& points)
    : CentredSample(points, std::clamp(std::min(points.rows() / kRowsPerSampledRow,
                                                kMostSampledCells / points.columns()),
                                       kLeastSample, kMostSample)) {}

CentredSample::CentredSample(const Points& points, Index most_rows)
    : rows(std::min(points.rows(), most_rows)),
      columns(points.columns()),
      centre(columns),
      cells(rows * columns) {
  Random random(0);
  for (Index i = 0; i < rows; ++i) {
    const Index first = i * points.rows() / rows;
    const Index row = first + random.below((i + 1) * points.rows() / rows - first);
    points.read(row, &cells[i * columns]);
  }
  Vector column(rows);
  for (Index c = 0; c < columns && rows > 0; ++c) {
    for (Index i = 0; i < rows; ++i) column[i] = cells[i * columns + c];
    std::ranges::nth_element(column, column.begin() + rows / 2);
    centre[c] = column[rows / 2];
    for (Index i = 0; i < rows; ++i) cells[i * columns + c] -= centre[c];
  }
}

std::vector<double> principal_axes(const CentredSample& sample, Index count) {
  double largest = std::numeric_limits<double>::min();
  for (const double cell : sample.cells) largest = std::max(largest, std::abs(cell));
  Vector cells = sample.cells;
  for (double& cell : cells) cell /= largest;

  Random random(0);
  Vector axes(sample.columns * count);
  orthonormalise_columns(axes, sample.columns, count, random);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    axes = times_scatter(cells, sample.columns, axes, count);
    orthonormalise_columns(axes, sample.columns, count, random);
  }
  return axes;
}

}  // namespace trivet::kernels
