#include "tests/plugins/lib/search/hard_points.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "plugins/lib/base/random.hpp"

namespace trivet::tests {
namespace {

double make_cell(const std::string& kind, Index row, Index column, kernels::Random& random) {
  const double noise = random.uniform() + random.uniform() + random.uniform() - 1.5;
  const auto of_row = [&](std::uint64_t key) { return kernels::Random(key * 977 + column).uniform(); };
  if (kind == "ties") return static_cast<double>(random.below(3));
  if (kind == "duplicates") return of_row(row % 3 == 0 ? 0 : row % 211);
  if (kind == "offset") return 1e9 + noise * 1e-3;
  if (kind == "outliers") return row % 401 == 7 ? noise * 1e6 : row == 100 ? noise * 1e30 : noise;
  if (kind == "scales") return noise * std::pow(10.0, static_cast<double>(column % 13 - 6));
  if (kind == "far_clusters") return noise + 1e7 * of_row(row % 5);
  if (kind == "uneven") return noise * std::pow(2.0, static_cast<double>(-(row % 40)));
  if (kind == "line") return static_cast<double>(row) * of_row(0);
  if (kind == "huge") return noise * 1e144;
  if (kind == "tiny") return (1 + noise * 1e-9) * 1e-136;
  return noise;
}

double length(const double* row, Index columns) {
  double total = 0;
  for (Index c = 0; c < columns; ++c) total += row[c] * row[c];
  return std::sqrt(total);
}

Cloud on_unit_sphere(const std::string& metric, Cloud cloud) {
  if (metric == "cosine") {
    for (Index row = 0; row < cloud.rows(); ++row) {
      const double size = length(cloud[row], cloud.columns);
      for (Index c = 0; c < cloud.columns && size > 0; ++c) cloud.cells[row * cloud.columns + c] /= size;
    }
  }
  if (metric != "haversine") return cloud;
  Cloud units{3};
  for (Index row = 0; row < cloud.rows(); ++row) {
    const double north = cloud[row][0] * (std::numbers::pi / 180);
    const double east = cloud[row][1] * (std::numbers::pi / 180);
    units.cells.insert(units.cells.end(),
                       {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)});
  }
  return units;
}

}  // namespace

const std::vector<std::string>& cloud_kinds() {
  static const std::vector<std::string> kinds{"noise",    "ties",   "duplicates",   "offset",
                                              "outliers", "scales", "far_clusters", "uneven",
                                              "line",     "huge",   "tiny"};
  return kinds;
}

Cloud make_cloud(const std::string& kind, Index rows, Index columns, std::uint64_t seed) {
  kernels::Random random(seed);
  Cloud cloud{columns, std::vector<double>(rows * columns)};
  for (Index i = 0; i < rows * columns; ++i)
    cloud.cells[i] = make_cell(kind, i / columns, i % columns, random);
  return cloud;
}

Cloud as_float32(Cloud cloud) {
  for (double& cell : cloud.cells) cell = static_cast<float>(cell);
  return cloud;
}

double plain_distance(const std::string& metric, const double* a, const double* b, Index columns) {
  double total = 0;
  if (metric == "manhattan") {
    for (Index c = 0; c < columns; ++c) total += std::abs(a[c] - b[c]);
    return total;
  }
  if (metric == "chebyshev") {
    for (Index c = 0; c < columns; ++c) total = std::max(total, std::abs(a[c] - b[c]));
    return total;
  }
  for (Index c = 0; c < columns; ++c) total += (a[c] - b[c]) * (a[c] - b[c]);
  return std::sqrt(total);
}

Nearest plain_nearest(const std::string& metric, const Cloud& points, const Cloud* queries, Index k,
                      Index count) {
  const Cloud among = on_unit_sphere(metric, points);
  const Cloud from = queries != nullptr ? on_unit_sphere(metric, *queries) : among;
  const auto is_zero = [&](const double* row) {
    return metric == "cosine" && length(row, among.columns) == 0;
  };
  std::vector<bool> zeros(among.rows());
  for (Index row = 0; row < among.rows(); ++row) zeros[row] = is_zero(among[row]);
  const bool any_zero = std::count(zeros.begin(), zeros.end(), true) > 0;
  Nearest nearest;
  std::vector<std::pair<double, Index>> all;
  for (Index query = 0; query < (queries != nullptr ? from.rows() : count); ++query) {
    all.clear();
    const bool zero = is_zero(from[query]);
    for (Index row = 0, rows = among.rows(); row < rows; ++row) {
      if (queries != nullptr || row != query)
        all.emplace_back(zero != zeros[row] ? std::sqrt(2.0)
                                            : plain_distance(metric, from[query], among[row], among.columns),
                         row);
    }
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    for (Index i = 0; i < k; ++i) {
      double distance = all[i].first;
      if (metric == "cosine")
        distance = (zero || any_zero) && distance == std::sqrt(2.0) ? 1 : distance * distance / 2;
      if (metric == "haversine") distance = 2 * 6371.0088 * std::asin(std::min(distance / 2, 1.0));
      nearest.rows.push_back(all[i].second);
      nearest.distances.push_back(distance);
    }
  }
  return nearest;
}

}  // namespace trivet::tests
