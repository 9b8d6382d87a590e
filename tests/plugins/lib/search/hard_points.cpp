#include "tests/plugins/lib/search/hard_points.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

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

namespace {

// Measures a query against all points. A pair is ordered by its key.
class AllPairs {
 public:
  using Keyed = std::pair<double, Index>;

  AllPairs(const std::string& metric, const Cloud& points, const Cloud& queries)
      : metric_(metric), among_(on_unit_sphere(metric, points)), from_(on_unit_sphere(metric, queries)) {
    for (Index row = 0; row < among_.rows(); ++row) zeros_.push_back(is_zero(among_[row]));
    any_zero_ = std::count(zeros_.begin(), zeros_.end(), true) > 0;
  }

  [[nodiscard]] std::vector<Keyed> keys_of(Index query) const {
    std::vector<Keyed> all(among_.rows());
    const bool zero = is_zero(from_[query]);
    for (Index row = 0; row < std::ssize(all); ++row) {
      all[row] = {zero != zeros_[row] ? std::sqrt(2.0)
                                      : plain_distance(metric_, from_[query], among_[row], among_.columns),
                  row};
    }
    return all;
  }

  [[nodiscard]] double distance(Index query, double key) const {
    if (metric_ == "cosine")
      return key == std::sqrt(2.0) && (any_zero_ || is_zero(from_[query])) ? 1 : key * key / 2;
    return metric_ == "haversine" ? 2 * 6371.0088 * std::asin(std::min(key / 2, 1.0)) : key;
  }

  void append(Index query, std::span<const Keyed> found, Nearest& nearest) const {
    for (const auto& [key, row] : found) {
      nearest.rows.push_back(row);
      nearest.distances.push_back(distance(query, key));
    }
  }

 private:
  [[nodiscard]] bool is_zero(const double* row) const {
    return metric_ == "cosine" && length(row, among_.columns) == 0;
  }

  std::string metric_;
  Cloud among_;
  Cloud from_;
  std::vector<bool> zeros_;
  bool any_zero_;
};

}  // namespace

Nearest plain_nearest(const std::string& metric, const Cloud& points, const Cloud* queries, Index k,
                      Index count) {
  const AllPairs pairs(metric, points, queries != nullptr ? *queries : points);
  Nearest nearest;
  for (Index query = 0; query < (queries != nullptr ? queries->rows() : count); ++query) {
    std::vector<AllPairs::Keyed> all = pairs.keys_of(query);
    if (queries == nullptr) all.erase(all.begin() + query);
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    pairs.append(query, std::span(all).first(k), nearest);
  }
  return nearest;
}

std::vector<Nearest> plain_within(const std::string& metric, const Cloud& points, const Cloud& queries,
                                  double radius) {
  const AllPairs pairs(metric, points, queries);
  std::vector<Nearest> within(queries.rows());
  for (Index query = 0; query < queries.rows(); ++query) {
    std::vector<AllPairs::Keyed> all = pairs.keys_of(query);
    std::erase_if(all,
                  [&](const AllPairs::Keyed& pair) { return pairs.distance(query, pair.first) > radius; });
    std::ranges::sort(all);
    pairs.append(query, all, within[query]);
  }
  return within;
}

}  // namespace trivet::tests
