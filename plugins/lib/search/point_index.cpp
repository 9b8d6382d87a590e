#include "plugins/lib/search/point_index.hpp"

#include <algorithm>
#include <optional>

#include "plugins/lib/search/queries.hpp"

namespace trivet::kernels {
namespace {

// The first rows in order of their distance from a row of zeros: its like, and then the others, which tie.
std::vector<Index> nearest_to_zero(const Points& points, Index count) {
  std::vector<Index> rows;
  for (const bool zero : {true, false}) {
    if (zero && !points.metric().has_zero_rows) continue;
    for (Index row = 0; row < points.rows() && std::ssize(rows) < count; ++row) {
      if (points.is_zero(row) == zero) rows.push_back(row);
    }
  }
  return rows;
}

// Squares of differences below this lose bits to underflow. Points that differ lie more than twice as far
// apart (see kSmallest), so only a query's nearest point can be this near, and no order depends on it.
constexpr double kLeastWholeDistance = 0x1p-511;

double tiny_euclidean_distance(const Points& queries, Index query, const Points& points, Index row) {
  constexpr double kMagnifier = 0x1p600;
  double total = 0;
  for (Index c = 0; c < points.columns(); ++c)
    total = accumulate(Norm::kL2, total, (queries(query, c) - points(row, c)) * kMagnifier);
  return std::sqrt(total) / kMagnifier;
}

// Turns the reduced distances from a query to these rows into distances.
void to_distances(const Points& queries, Index query, const Points& points, std::span<const Index> rows,
                  std::span<double> values) {
  Metric metric = points.metric();
  metric.has_zero_rows |= queries.is_zero(query);
  for (double& value : values) value = distance_from_reduced(metric, value);
  for (std::size_t i = 0; metric == Metric::kEuclidean && i < rows.size(); ++i) {
    if (values[i] < kLeastWholeDistance) values[i] = tiny_euclidean_distance(queries, query, points, rows[i]);
  }
}

bool reduced_is_distance(const Points& queries, const Points& points) {
  if (points.metric() == Metric::kEuclidean) return !points.has_tiny_cells() && !queries.has_tiny_cells();
  return points.norm() != Norm::kL2;
}

}  // namespace

PointIndex::PointIndex(Points points) : points_(std::move(points)) {
  check_row_count(points_.rows(), "points");
}

void PointIndex::nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                              std::span<double> distances) const {
  RowSearch matched = search;
  std::optional<Points> given;
  if (search.queries != nullptr)
    matched.queries = &given.emplace(search.queries->as_wide_as(points_, call.device()));
  search_rows(call, matched, rows, distances);

  const Points& queries = given ? *given : points_;
  const bool converts = search.wants_distances && !reduced_is_distance(queries, points_);
  if (!converts && !queries.metric().has_zero_rows) return;
  const Index k = search.k;
  const std::vector<Index> near_zero = nearest_to_zero(points_, queries.metric().has_zero_rows ? k + 1 : 0);
  constexpr Index kCellsPerTask = 1 << 14;
  call.device().for_ranges(search.range.size(), kCellsPerTask / k + 1, [&](Range places, int /*worker*/) {
    for (Index place = places.begin; place < places.end; ++place) {
      const Index query = search.range.begin + place;
      for (Index i = 0, next = 0; i < k && queries.is_zero(query); ++i, ++next) {
        next += Index{!given && near_zero[next] == query};
        rows[place * k + i] = near_zero[next];
        distances[place * k + i] = points_.is_zero(near_zero[next]) ? 0 : kRightAngleChord;
      }
      if (converts)
        to_distances(queries, query, points_, rows.subspan(place * k, k), distances.subspan(place * k, k));
    }
  });
}

}  // namespace trivet::kernels
