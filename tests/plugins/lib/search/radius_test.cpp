// The rows within a radius and their count, by each way to walk, against brute force.
#include "plugins/lib/search/point_index.hpp"
#include "plugins/lib/search/scan/scan.hpp"
#include "tests/plugins/lib/search/index_checks.hpp"

namespace trivet::tests {
namespace {

using namespace trivet::kernels;

// Finds the nearest rows as the host's index does. It walks by a scan, or else as an engine does that has no
// walk of its own.
class WalkedAnotherWay final : public PointIndex {
 public:
  WalkedAnotherWay(const Points& points, const SearchIndex& index, bool scans)
      : PointIndex(points), index_(dynamic_cast<const PointIndex&>(index)), scans_(scans) {}

  void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    index_.search_rows(call, search, rows, reduced);
  }
  void for_each_packet(const Call& call, const PointSearch& search, const PacketTask& task) const override {
    scans_ ? scan_packets(call, points(), search, task) : PointIndex::for_each_packet(call, search, task);
  }
  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { return {}; }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return {}; }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*reduced*/) const override {}

 private:
  const PointIndex& index_;
  bool scans_;
};

// `all` has every neighbour of each query up to the range's end.
void expect_within(const Call& call, const SearchIndex& index, const RadiusSearch& search,
                   const Nearest& all) {
  const Index rows = std::ssize(all.rows) / search.range.end;
  std::vector<Nearest> found(search.range.end, Nearest{{-1}, {}});
  index.rows_within(call, search,
                    [&](Index query, std::span<const Index> near, std::span<const double> distances) {
                      found[query] = {{near.begin(), near.end()}, {distances.begin(), distances.end()}};
                    });
  std::vector<Index> expected_counts;
  for (Index query = search.range.begin; query < search.range.end; ++query) {
    Nearest expected;
    for (Index i = query * rows; i < (query + 1) * rows && all.distances[i] <= search.radius; ++i) {
      expected.rows.push_back(all.rows[i]);
      expected.distances.push_back(all.distances[i]);
    }
    ASSERT_EQ(found[query].rows, expected.rows) << "query " << query;
    ASSERT_EQ(found[query].distances, expected.distances) << "query " << query;
    expected_counts.push_back(std::ssize(expected.rows));
  }
  for (const Index cap : {INT64_MAX, Index{7}, Index{1}}) {
    for (Index& count : expected_counts) count = std::min(count, cap);
    std::vector<Index> counts(search.range.size(), -1);
    index.count_within(call, search, cap, counts);
    ASSERT_EQ(counts, expected_counts) << "cap " << cap;
  }
}

// With the queries, and with the first points as queries. Each radius but the last is some pair's distance.
void expect_brute_force(const Cloud& cloud, const Cloud& asked, const std::string& metric,
                        std::vector<double> radii = {}) {
  SCOPED_TRACE(metric + ", " + std::to_string(cloud.columns) + " columns");
  const trivet_call raw = call_on(device("serial", 1));
  const Call call(raw);
  const Points points = points_of(cloud, metric);
  const Points queries = points_of(asked, metric);
  const Nearest of_queries = plain_nearest(metric, cloud, &asked, cloud.rows());
  const Nearest of_points = plain_nearest(metric, cloud, nullptr, cloud.rows() - 1, asked.rows());
  radii.insert(radii.end(),
               {0, of_queries.distances[3 * cloud.rows() + 9], of_points.distances[4 * cloud.rows() + 90]});
  const Range range{1, asked.rows()};
  on_each_simd_target([&] {
    const auto index = cpu_search().index(call, points, kManyQueries);
    const auto deferred = cpu_search().index(call, points, range.size());
    const WalkedAnotherWay scan(points, *index, true);
    const WalkedAnotherWay by_nearest(points, *index, false);
    for (const SearchIndex* each :
         std::array<const SearchIndex*, 4>{index.get(), deferred.get(), &scan, &by_nearest}) {
      for (const double radius : radii) {
        expect_within(call, *each, {&queries, range, radius}, of_queries);
        expect_within(call, *each, {nullptr, range, radius}, of_points);
      }
    }
  });
}

class Radius : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Clouds, Radius, ::testing::ValuesIn(cloud_kinds()),
                         [](const auto& kind) { return kind.param; });

// The index is a kd-tree for the first two widths, and several tiles for the third.
TEST_P(Radius, FindsAndCountsTheRowsOfBruteForce) {
  Random random(GetParam().size());
  for (const Index columns : {2, 4, 21}) {
    const Cloud cloud = make_cloud(GetParam(), columns > 4 ? 1100 : 400, columns, random.next());
    expect_brute_force(cloud, make_cloud(GetParam(), 20, columns, random.next()), kNorms[random.below(3)]);
  }
}

TEST(RadiusUnderCosine, ReachesARowOfZerosAtExactlyOne) {
  for (const Index columns : {3, 12}) {
    for (const bool among_points : {false, true}) {
      Cloud cloud = make_cloud("noise", 150, columns, 1);
      Cloud asked = make_cloud("noise", 9, columns, 2);
      std::fill_n(&asked.cells[2 * columns], columns, 0);
      if (among_points) std::fill_n(&cloud.cells[5 * columns], 2 * columns, 0);
      expect_brute_force(cloud, asked, "cosine", {std::nextafter(1.0, 0.0), 1, kInfinity});
    }
  }
}

TEST(RadiusOfZero, LeavesOutAQueryWhoseDifferencesUnderflowWhenSquared) {
  const trivet_call call = call_on(device("serial", 1));
  const Cloud cloud{2, {1, 0, 2, 0}};
  const Cloud asked{2, {1, 1e-200, 2, 0}};
  const Points queries = points_of(asked, "euclidean");
  const auto index = cpu_search().index(Call(call), points_of(cloud, "euclidean"), 2);
  std::vector<Index> counts(2);
  index->count_within(Call(call), {&queries, {0, 2}, 0}, 5, counts);
  EXPECT_EQ(counts, (std::vector<Index>{0, 1}));
}

}  // namespace
}  // namespace trivet::tests
