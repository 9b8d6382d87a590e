#include "tests/support/plain_distances.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trivet::tests {
namespace {

using Row = std::vector<double>;

double euclidean(const Row& a, const Row& b) {
  double squares = 0;
  for (std::size_t c = 0; c < a.size(); ++c) squares += (a[c] - b[c]) * (a[c] - b[c]);
  return std::sqrt(squares);
}

Row prepared(Row row, const std::string& metric) {
  if (metric == "haversine") {
    const double north = row[0] * (std::numbers::pi / 180);
    const double east = row[1] * (std::numbers::pi / 180);
    return {std::cos(north) * std::cos(east), std::cos(north) * std::sin(east), std::sin(north)};
  }
  if (metric == "cosine") {
    const double length = euclidean(row, Row(row.size()));
    for (double& cell : row) cell /= length;
  }
  return row;
}

double key_of(const Row& a, const Row& b, const std::string& metric) {
  const bool sums = metric == "manhattan";
  if (!sums && metric != "chebyshev") return euclidean(a, b);
  double key = 0;
  for (std::size_t c = 0; c < a.size(); ++c) {
    key = sums ? key + std::abs(a[c] - b[c]) : std::max(key, std::abs(a[c] - b[c]));
  }
  return key;
}

double distance_of(double key, const std::string& metric) {
  if (metric == "haversine") return 2 * 6371.0088 * std::asin(std::min(1.0, key / 2));
  return metric == "cosine" ? key * key / 2 : key;
}

}  // namespace

PairTable all_pairs(const std::vector<double>& cells, std::size_t columns, const std::string& metric) {
  std::vector<Row> rows;
  for (const double* cell = cells.data(); cell < cells.data() + cells.size(); cell += columns) {
    rows.push_back(prepared(Row(cell, cell + columns), metric));
  }
  PairTable table{.rows = rows.size()};
  for (const Row& a : rows) {
    for (const Row& b : rows) {
      table.keys.push_back(key_of(a, b, metric));
      table.distances.push_back(distance_of(table.keys.back(), metric));
    }
  }
  return table;
}

}  // namespace trivet::tests
