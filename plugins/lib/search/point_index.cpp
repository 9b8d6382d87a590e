#include "plugins/lib/search/point_index.hpp"

#include <algorithm>

#include "plugins/lib/search/queries.hpp"
#include "plugins/lib/search/shortlist.hpp"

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

double distance_between(const Points& queries, Index query, const Points& points, Index row, double reduced) {
  if (queries.is_zero(query)) return points.is_zero(row) ? 0 : 1;
  if (points.metric() == Metric::kEuclidean && reduced < kLeastWholeDistance)
    return tiny_euclidean_distance(queries, query, points, row);
  return distance_from_reduced(points.metric(), reduced);
}

bool reduced_is_distance(const Points& queries, const Points& points) {
  if (points.metric() == Metric::kEuclidean) return !points.has_tiny_cells() && !queries.has_tiny_cells();
  return points.norm() != Norm::kL2;
}

// The search as a device sees it, which finds a point's own row too.
RangeSearch as_range_search(const RadiusSearch& search, const Points& queries, const Points& points) {
  return {.queries = search.queries != nullptr ? &queries : nullptr,
          .range = search.range,
          .limit = greatest_reduced_within(points.metric(), search.radius),
          .cap = std::min(search.cap, points.rows()) + (search.queries == nullptr ? 1 : 0),
          .stage = search.stage};
}

}  // namespace

const Points& as_points(const RowSet& rows) {
  const auto* points = dynamic_cast<const Points*>(&rows);
  if (points == nullptr) throw Failure("this search engine takes only dense rows");
  return *points;
}

PointIndex::PointIndex(Points points) : points_(std::move(points)) {
  check_row_count(points_.rows(), "points");
}

Points PointIndex::fit_queries(const Call& call, const RowSet* queries) const {
  return queries != nullptr ? as_points(*queries).as_wide_as(points_, call.device()) : points_;
}

void PointIndex::nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                              std::span<double> distances) const {
  const Points queries = fit_queries(call, search.queries);
  const bool given = search.queries != nullptr;
  search_rows(call, {given ? &queries : nullptr, search.range, search.k, search.stage}, rows, distances);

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
      for (Index cell = place * k; converts && cell < (place + 1) * k; ++cell)
        distances[cell] = distance_between(queries, query, points_, rows[cell], distances[cell]);
    }
  });
}

const RangeSearcher& PointIndex::range_searcher(const Call& call) const {
  const std::scoped_lock lock(making_searcher_);
  if (range_searcher_ == nullptr) range_searcher_ = make_range_searcher(call);
  return *range_searcher_;
}

void PointIndex::rows_within(const Call& call, const RadiusSearch& search,
                             const NeighborVisitor& visit) const {
  const Points queries = fit_queries(call, search.queries);
  const bool converts = !reduced_is_distance(queries, points_);
  RangeSearch wider = as_range_search(search, queries, points_);
  if (converts) wider.limit = std::max(wider.limit, kLeastWholeDistance);
  std::vector<NeighborSorter> sorters(call.device().workers());
  range_searcher(call).list_rows(call, wider, [&](Index query, std::span<Neighbor> found, int worker) {
    const Index own = search.queries == nullptr ? query : -1;
    Index kept = 0;
    for (Neighbor each : found) {
      const std::int32_t row = each.row();
      if (converts)
        each = Neighbor::at(distance_between(queries, query, points_, row, each.reduced()), row, 0);
      found[kept] = each;
      kept += Index{row != own} & Index{each.reduced() <= search.radius};
    }
    visit(query, sorters[worker].sort(found.first(std::min(kept, search.cap))), worker);
  });
}

void PointIndex::count_within(const Call& call, const RadiusSearch& search, std::span<Index> counts) const {
  const Points queries = fit_queries(call, search.queries);
  const Index first = search.range.begin;
  if (search.radius < kLeastWholeDistance && (queries.has_tiny_cells() || points_.has_tiny_cells())) {
    rows_within(call, search, [&](Index query, std::span<const Neighbor> found, int /*worker*/) {
      counts[query - first] = std::ssize(found);
    });
    return;
  }
  range_searcher(call).count_rows(call, as_range_search(search, queries, points_), counts);
  // Among points with no zero axis, a row of zeros lies at the origin: nearer than its distance of 1.
  const bool zeros_find_none = !points_.metric().has_zero_rows && search.radius < 1;
  for (Index place = 0; place < search.range.size(); ++place) {
    if (search.queries == nullptr) --counts[place];
    if (zeros_find_none && queries.is_zero(first + place)) counts[place] = 0;
  }
}

void PointIndex::weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const {
  range_searcher(call).weigh_sites(call, search, totals);
}

void PointIndex::join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const {
  range_searcher(call).join_sites(call, search, sets);
}

}  // namespace trivet::kernels
