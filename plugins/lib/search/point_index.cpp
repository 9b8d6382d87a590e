#include "plugins/lib/search/point_index.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/lib/search/collector.hpp"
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

// Of the queries of a radius search. Where the radius reaches the other rows, a row of zeros has them all.
std::vector<double> limits_of(const Points& queries, std::span<const std::int32_t> rows, double radius,
                              double reduced) {
  std::vector<double> limits;
  for (const std::int32_t row : rows)
    limits.push_back(!queries.is_zero(row) ? reduced : radius >= 1 ? kInfinity : 0);
  return limits;
}

// A guess at the neighbours within a radius, which only sizes packets and chooses between scan and index.
constexpr Index kUsualNeighbors = 32;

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
      if (converts)
        to_distances(queries, query, points_, rows.subspan(place * k, k), distances.subspan(place * k, k));
    }
  });
}

void PointIndex::rows_within(const Call& call, const RadiusSearch& search,
                             const NeighborVisitor& visit) const {
  const Points queries = fit_queries(call, search.queries);
  const double reduced =
      std::max(greatest_reduced_within(points_.metric(), search.radius), kLeastWholeDistance);
  const auto task = [&](std::span<const std::int32_t> packet, const RowCopies& copies, const Walk& walk) {
    RadiusCollector collector(limits_of(queries, packet, search.radius, reduced), copies);
    walk(collector);
    std::vector<Index> rows;
    std::vector<double> distances;
    for (Index i = 0; i < std::ssize(packet); ++i) {
      const std::int32_t query = packet[i];
      for (Neighbor& found : queries.is_zero(query) ? collector.of(i) : std::span<Neighbor>())
        found = Neighbor::at(points_.is_zero(found.row()) ? 0 : kRightAngleChord, found.row(), 0);
      std::sort(collector.of(i).begin(), collector.of(i).end());
      rows.clear();
      distances.clear();
      for (const Neighbor& found : collector.of(i)) {
        if (search.queries == nullptr && found.row() == query) continue;
        rows.push_back(found.row());
        distances.push_back(found.reduced());
      }
      if (!reduced_is_distance(queries, points_)) to_distances(queries, query, points_, rows, distances);
      const auto count = std::ranges::upper_bound(distances, search.radius) - distances.begin();
      visit(query, std::span(rows).first(count), std::span(distances).first(count));
    }
  };
  for_each_packet(call, {&queries, search.range, kUsualNeighbors, search.stage}, task);
}

void PointIndex::count_within(const Call& call, const RadiusSearch& search, Index cap,
                              std::span<Index> counts) const {
  const Points queries = fit_queries(call, search.queries);
  if (search.radius < kLeastWholeDistance && (queries.has_tiny_cells() || points_.has_tiny_cells())) {
    rows_within(call, search,
                [&](Index query, std::span<const Index> rows, std::span<const double> /*distances*/) {
                  counts[query - search.range.begin] = std::min(cap, std::ssize(rows));
                });
    return;
  }
  const double reduced = greatest_reduced_within(points_.metric(), search.radius);
  const Index own = search.queries == nullptr ? 1 : 0;
  const auto task = [&](std::span<const std::int32_t> packet, const RowCopies& copies, const Walk& walk) {
    CountCollector collector(limits_of(queries, packet, search.radius, reduced), copies,
                             std::min(cap, points_.rows()) + own);
    walk(collector);
    for (Index i = 0; i < std::ssize(packet); ++i)
      counts[packet[i] - search.range.begin] = collector.of(i) - own;
  };
  for_each_packet(call, {&queries, search.range, std::clamp<Index>(cap, 1, kUsualNeighbors), search.stage},
                  task);
}

// The answer for a larger k begins with that for a smaller, so each round offers only what is new.
void PointIndex::for_each_packet(const Call& call, const PointSearch& search, const PacketTask& task) const {
  constexpr Index kPacketQueries = 256;
  constexpr Index kGrowth = 4;
  for (Index first = search.range.begin; first < search.range.end; first += kPacketQueries) {
    const Range range{first, std::min(first + kPacketQueries, search.range.end)};
    std::vector<std::int32_t> packet(range.size());
    std::iota(packet.begin(), packet.end(), first);
    task(packet, {}, [&](Collector& collector) {
      collector.open({0, range.size()});
      for (Index offered = 0, wanting = 1; wanting > 0 && offered < points_.rows();) {
        const Index k = std::min(points_.rows(), std::max(search.k, kGrowth * offered));
        std::vector<Index> rows(range.size() * k);
        std::vector<double> reduced(rows.size());
        nearest_rows(call, {search.queries, range, k, {}, false}, rows, reduced);
        wanting = 0;
        for (std::int32_t query = 0; query < range.size(); ++query) {
          std::vector<Pair> pairs;
          for (Index i = query * k + offered; i < (query + 1) * k; ++i)
            pairs.push_back({query, static_cast<std::int32_t>(rows[i]), 0, reduced[i]});
          collector.collect(pairs);
          wanting += Index{pairs.back().reduced <= collector.bounds()[query]};
        }
        offered = k;
      }
      collector.close({0, range.size()});
    });
    search.stage.report(call, range.end - search.range.begin);
  }
}

}  // namespace trivet::kernels
