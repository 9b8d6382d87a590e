// Seeded inputs for the steps that search within a radius.
#pragma once

#include <gmock/gmock.h>

#include "tests/plugins/lib/search/hard_points.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {

struct RadiusCase {
  std::string kind;
  std::string metric;
  Cloud points;
  Cloud queries;
  double radius;  // some pair's distance, so that it ties

  // About `neighbors` rows lie within the radius of a usual one.
  RadiusCase(const std::string& kind, const std::string& metric, Index rows, Index columns, Index neighbors)
      : kind(kind),
        metric(metric),
        points(make_cloud(kind, rows, columns, rows)),
        queries(make_cloud(kind, 90, columns, rows + 1)) {
    constexpr Index kSampled = 21;
    const Nearest nearest = plain_nearest(metric, points, nullptr, neighbors, kSampled);
    std::vector<double> radii;
    for (Index row = 1; row <= kSampled; ++row) radii.push_back(nearest.distances[row * neighbors - 1]);
    std::ranges::sort(radii);
    radius = radii[kSampled / 2];
  }

  [[nodiscard]] std::string name() const {
    return kind + ", " + metric + ", " + std::to_string(points.columns) + " columns";
  }
  [[nodiscard]] Request request(bool with_queries = false) const {
    Request request{.inputs = {{"points", matrix(points.columns, points.cells)}},
                    .parameters = {{"radius", {radius}}, {"metric", {metric}}}};
    if (with_queries) request.inputs["queries"] = matrix(queries.columns, queries.cells);
    return request;
  }
};

// Each kind of cloud, each metric, and each way to walk. The narrow ones have several subtrees, and the wide
// ones several tiles.
inline std::vector<RadiusCase> hard_radius_cases() {
  return {{"noise", "euclidean", 2500, 2, 4},         {"noise", "haversine", 1500, 2, 4},
          {"ties", "euclidean", 1200, 7, 5},          {"ties", "manhattan", 700, 12, 4},
          {"duplicates", "chebyshev", 600, 3, 5},     {"duplicates", "cosine", 600, 20, 5},
          {"offset", "euclidean", 1500, 4, 3},        {"offset", "chebyshev", 600, 17, 3},
          {"outliers", "manhattan", 1500, 4, 4},      {"outliers", "euclidean", 1100, 21, 4},
          {"scales", "euclidean", 1100, 13, 4},       {"far_clusters", "euclidean", 600, 70, 4},
          {"far_clusters", "euclidean", 1500, 3, 60}, {"uneven", "euclidean", 600, 6, 4},
          {"line", "euclidean", 1500, 4, 4},          {"huge", "euclidean", 600, 1, 6},
          {"tiny", "euclidean", 600, 2, 4},           {"noise", "cosine", 1500, 4, 3}};
}

inline void expect_error(const std::function<void()>& work, trivet_status status, const std::string& cause) {
  const Error error = error_of(work);
  EXPECT_EQ(error.status(), status) << error.what();
  EXPECT_THAT(error.what(), ::testing::HasSubstr(cause));
}

}  // namespace trivet::tests
