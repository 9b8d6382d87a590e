// Seeded inputs that strain a search's bounds, and the plain search that judges the results.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::tests {

struct Cloud {
  Index columns = 0;
  std::vector<double> cells;

  [[nodiscard]] Index rows() const { return std::ssize(cells) / columns; }
  [[nodiscard]] const double* operator[](Index row) const { return &cells[row * columns]; }
};

const std::vector<std::string>& cloud_kinds();
Cloud make_cloud(const std::string& kind, Index rows, Index columns, std::uint64_t seed);
// Each cell rounded to float32.
Cloud as_float32(Cloud cloud);

// For euclidean, manhattan and chebyshev.
double plain_distance(const std::string& metric, const double* a, const double* b, Index columns);

struct Nearest {
  std::vector<Index> rows;
  std::vector<double> distances;
};

// For every metric. With no queries, the first `count` points, each with itself left out.
Nearest plain_nearest(const std::string& metric, const Cloud& points, const Cloud* queries, Index k,
                      Index count = 0);

// Each query's rows within the radius, in the same order.
std::vector<Nearest> plain_within(const std::string& metric, const Cloud& points, const Cloud& queries,
                                  double radius);

}  // namespace trivet::tests
