// The host's engine, on each SIMD target, against brute force.
#include <algorithm>
#include <numeric>
#include <set>

#include "tests/plugins/lib/search/index_checks.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

using kernels::Points;

class HostSearch : public ::testing::TestWithParam<std::string> {
 protected:
  const trivet_call raw_call_ = call_on(device("serial", 1));
  const Call call_{raw_call_};
};
INSTANTIATE_TEST_SUITE_P(Clouds, HostSearch, ::testing::ValuesIn(cloud_kinds()),
                         [](const auto& kind) { return kind.param; });

TEST_P(HostSearch, FindsTheRowsOfBruteForce) {
  kernels::Random random(1);
  for (const Index columns : {1, 2, 3, 4, 5, 6, 16, 25, 70}) {
    for (const std::string& metric : kNorms) {
      const Cloud cloud = make_cloud(GetParam(), 700 + random.below(800), columns, random.next());
      Cloud asked = make_cloud(GetParam(), 21, columns, random.next());
      for (Index c = 0; c < columns; ++c) asked.cells[c] *= -3;  // one far outside
      const Index k = std::array<Index, 4>{1, 7, 40, 450}[random.below(4)];
      SCOPED_TRACE(metric + ", " + std::to_string(columns) + " columns, k = " + std::to_string(k));
      const Nearest expected = plain_nearest(metric, cloud, &asked, k);
      const Points queries = points_of(asked, metric);
      on_each_simd_target([&] {
        const auto index =
            kernels::cpu_search().index(call_, points_of(cloud, metric), kernels::kManyQueries);
        Nearest found{std::vector<Index>(asked.rows() * k), std::vector<double>(asked.rows() * k)};
        index->nearest_rows(call_, {&queries, {0, asked.rows()}, k}, found.rows, found.distances);
        ASSERT_EQ(found.rows, expected.rows);
        ASSERT_EQ(found.distances, expected.distances);
      });
    }
  }
}

// Only so many queries lie close enough to be given a first reach.
TEST_P(HostSearch, FindsTheNearestOfEveryRowInFewColumns) {
  kernels::Random random(6);
  for (Index columns = 1; columns <= 6; ++columns) {
    const std::string& metric = kNorms[random.below(3)];
    const Cloud cloud = make_cloud(GetParam(), 450 + random.below(100), columns, random.next());
    const Index k = 4 + random.below(60);
    SCOPED_TRACE(metric + ", " + std::to_string(columns) + " columns, k = " + std::to_string(k));
    const Nearest expected = plain_nearest(metric, cloud, nullptr, k, cloud.rows());
    const auto index = kernels::cpu_search().index(call_, points_of(cloud, metric), kernels::kManyQueries);
    on_each_simd_target([&] {
      Nearest found{std::vector<Index>(cloud.rows() * k), std::vector<double>(cloud.rows() * k)};
      index->nearest_rows(call_, {nullptr, {0, cloud.rows()}, k}, found.rows, found.distances);
      ASSERT_EQ(found.rows, expected.rows);
      ASSERT_EQ(found.distances, expected.distances);
    });
  }
}

TEST_P(HostSearch, FindsTheAdmittedSitesOfBruteForce) {
  kernels::Random random(2);
  for (const Index columns : {1, 3, 6, 25}) {
    for (int level = 0; level < Rules::kLevels; ++level) {
      const std::string& metric = kNorms[random.below(3)];
      const Cloud cloud = make_cloud(GetParam(), 1500, columns, random.next());
      const auto index = kernels::cpu_search().index(call_, points_of(cloud, metric), kernels::kManyQueries);
      const auto rows = index->site_rows();
      const Rules rules(metric, cloud, rows, level, random);
      std::vector<double> limits;  // exactly some site's reduced distance, which must then count
      for (const std::int32_t site : rules.sites) {
        const double reduced = plain_distance(metric, cloud[rows[site]],
                                              cloud[rows[(site + random.below(9)) % rows.size()]], columns);
        limits.push_back(random.below(2) == 0 ? kInfinity : reduced);
      }
      const Index k = 1 + random.below(40);
      SCOPED_TRACE(metric + ", " + std::to_string(columns) + " columns, rules " + std::to_string(level));
      const SiteAnswer expected = plain_sites(metric, cloud, *index, rules, k, limits);
      on_each_simd_target([&] {
        SiteAnswer found{Numbers(expected.sites.size()), std::vector<double>(expected.sites.size())};
        index->nearest_sites(call_, {rules.sites, k, limits, rules.filter}, found.sites, found.reduced);
        ASSERT_EQ(found.sites, expected.sites);
        ASSERT_EQ(found.reduced, expected.reduced);
      });
    }
  }
}

TEST(Sites, AreTheDistinctRowsAtTheirLowest) {
  Cloud cloud = make_cloud("ties", 70000, 7, 3);
  for (std::size_t i = 0; i < cloud.cells.size(); i += 2)
    cloud.cells[i] = cloud.cells[i] == 0 ? -0.0 : cloud.cells[i];
  const trivet_call call = call_on(device("openmp"));
  const auto index =
      kernels::cpu_search().index(Call(call), points_of(cloud, "euclidean"), kernels::kManyQueries);
  std::map<std::vector<double>, Index> lowest;
  for (Index row = 0; row < cloud.rows(); ++row) {
    const Index first = lowest.try_emplace({cloud[row], cloud[row] + 7}, row).first->second;
    ASSERT_EQ(index->site_rows()[index->row_sites()[row]], first);
  }
  EXPECT_EQ(index->site_rows().size(), lowest.size());
}

// Ranks on different machines rely on it.
TEST(Sites, AreNumberedAlikeOnEveryDeviceAndTarget) {
  for (const Index columns : {2, 19}) {
    const Cloud cloud = make_cloud("noise", 40000, columns, 4);
    std::set<Numbers> orders;
    const auto add_order = [&](const trivet_device& device) {
      const trivet_call call = call_on(device);
      const auto index =
          kernels::cpu_search().index(Call(call), points_of(cloud, "euclidean"), kernels::kManyQueries);
      orders.emplace(index->site_rows().begin(), index->site_rows().end());
    };
    add_order(device("tbb"));
    on_each_simd_target([&] { add_order(device("serial", 1)); });
    EXPECT_EQ(orders.size(), 1);
  }
}

// Each rank builds a part, and must end with the whole.
TEST_P(HostSearch, IsBuiltAlikeByAnyNumberOfRanks) {
  for (const auto& [rows, columns] : {std::pair{2, 6}, {9000, 3}, {6000, 18}}) {
    const Cloud cloud = make_cloud(GetParam(), rows, columns, 5);
    const Points points = points_of(cloud, "euclidean");
    const auto alone = kernels::cpu_search().index(call_, points, kernels::kManyQueries);
    const Index count = std::min(rows, 90);
    const Index k = std::min(rows - 1, 5);
    const Nearest expected = plain_nearest("euclidean", cloud, nullptr, k, count);
    on_thread_ranks(columns == 3 ? 3 : 5, [&](const trivet_communicator& ranks) {
      const trivet_call call = call_on(device("serial", 1), ranks);
      const auto index = kernels::cpu_search().index(Call(call), points, kernels::kManyQueries);
      EXPECT_TRUE(std::ranges::equal(index->site_rows(), alone->site_rows()));
      EXPECT_TRUE(std::ranges::equal(index->row_sites(), alone->row_sites()));
      const Range mine = Communicator(ranks).share(count);
      Nearest found{std::vector<Index>(count * k), std::vector<double>(count * k)};
      index->nearest_rows(Call(call), {nullptr, mine, k},
                          std::span(found.rows).subspan(mine.begin * k, mine.size() * k),
                          std::span(found.distances).subspan(mine.begin * k, mine.size() * k));
      Communicator(ranks).complete(std::span(found.rows), k);
      Communicator(ranks).complete(std::span(found.distances), k);
      EXPECT_EQ(found.rows, expected.rows);
      EXPECT_EQ(found.distances, expected.distances);
    });
  }
}

}  // namespace
}  // namespace trivet::tests
