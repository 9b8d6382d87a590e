// The GPU's engine against brute force, at the widths where it changes its filter.
#include "plugins/lib/search/cuda/engine.hpp"

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/lib/search/index_checks.hpp"

namespace trivet::tests {
namespace {

using kernels::kManyQueries;
using kernels::Points;
using kernels::cuda::Method;

// A cloud as an input in either precision.
struct Input {
  Input(const Cloud& source, bool float32, const std::string& metric)
      : cloud(float32 ? as_float32(source) : source),
        floats(cloud.cells.begin(), cloud.cells.end()),
        points(float32 ? Points(Array(floats.data(), cloud.rows(), cloud.columns),
                                kernels::metric_named(metric), Device(device("serial", 1)), "points")
                       : points_of(cloud, metric)) {}

  const Cloud cloud;
  const std::vector<float> floats;
  const Points points;
};

class GpuSearch : public OnEachBackend {
 protected:
  void SetUp() override {
    OnEachBackend::SetUp();
    if (IsSkipped()) return;
    raw_call_ = call_on(device(backend()));
  }

  [[nodiscard]] std::unique_ptr<kernels::SearchIndex> index_of(const Points& points, Method method) const {
    return kernels::cuda::make_index(call_, points, method == Method::kIndex ? kManyQueries : 1, method);
  }

  // Searches for all of `range`, and expects the first queries to match.
  void expect_rows(const kernels::SearchIndex& index, const Points* queries, Range range, Index k,
                   const Nearest& expected) const {
    Nearest found{std::vector<Index>(range.size() * k), std::vector<double>(range.size() * k)};
    index.nearest_rows(call_, {queries, range, k}, found.rows, found.distances);
    const Index skipped = range.begin * k;
    found.rows.resize(expected.rows.size() - skipped);
    found.distances.resize(found.rows.size());
    ASSERT_EQ(found.rows, std::vector(expected.rows.begin() + skipped, expected.rows.end()));
    ASSERT_EQ(found.distances, std::vector(expected.distances.begin() + skipped, expected.distances.end()));
  }

  void expect_sites(const std::string& metric, const Cloud& cloud, int level, kernels::Random& random) const {
    const auto index = index_of(points_of(cloud, metric), Method::kIndex);
    const Rules rules(metric, cloud, index->site_rows(), level, random);
    const Index k = 1 + random.below(40);
    // Half the limits are exactly some answer's reduced distance, which must then count.
    std::vector<double> limits(rules.sites.size(), kInfinity);
    const SiteAnswer unlimited = plain_sites(metric, cloud, *index, rules, k, limits);
    for (std::size_t query = 0; query < limits.size(); query += 2)
      limits[query] = unlimited.reduced[query * k + random.below(k)];
    const SiteAnswer expected = plain_sites(metric, cloud, *index, rules, k, limits);
    SiteAnswer found = unlimited;
    std::ranges::fill(found.sites, -2);
    index->nearest_sites(call_, {rules.sites, k, limits, rules.filter}, found.sites, found.reduced);
    ASSERT_EQ(found.sites, expected.sites);
    ASSERT_EQ(found.reduced, expected.reduced);
  }

  trivet_call raw_call_{};
  const Call call_{raw_call_};
};
TRIVET_ON_THE_GPU(GpuSearch);

// Calls check(kind, columns, metric) for every kind of cloud.
template <class Check>
void for_all_clouds(const std::vector<Index>& widths, const std::vector<std::string>& metrics,
                    const Check& check) {
  for (const std::string& kind : cloud_kinds()) {
    for (const Index columns : widths) {
      for (const std::string& metric : metrics) {
        SCOPED_TRACE(kind + ", " + std::to_string(columns) + " columns, " + metric);
        ASSERT_NO_FATAL_FAILURE(check(kind, columns, metric));
      }
    }
  }
}

class GpuRows : public GpuSearch {
 protected:
  void check(const std::vector<Index>& widths, const std::vector<std::string>& metrics, Method method) {
    for_all_clouds(widths, metrics, [&](const std::string& kind, Index columns, const std::string& metric) {
      const auto float32 = [&] { return kind != "huge" && kind != "tiny" && random_.below(3) != 0; };
      const Input points(make_cloud(kind, 500 + random_.below(1500), columns, random_.next()), float32(),
                         metric);
      Cloud asked = make_cloud(kind, 1 + random_.below(150), columns, random_.next());
      for (Index c = 0; c < columns; ++c) asked.cells[c] *= -3;  // one far outside
      const Input queries(asked, float32(), metric);
      const Index k = std::array<Index, 5>{1, 2, 7, 40, 450}[random_.below(5)];
      const auto index = index_of(points.points, method);
      expect_rows(*index, &queries.points, {0, asked.rows()}, k,
                  plain_nearest(metric, points.cloud, &queries.cloud, k));
      expect_rows(*index, nullptr, {3, 40}, k, plain_nearest(metric, points.cloud, nullptr, k, 40));
    });
  }

  kernels::Random random_{1};
};
TRIVET_ON_THE_GPU(GpuRows);

TEST_P(GpuRows, ByTheTree) { check({1, 2, 3, 4}, kNorms, Method::kIndex); }
TEST_P(GpuRows, ByTheNarrowFilter) { check({5, 29, 30, 61}, {"euclidean"}, Method::kIndex); }
TEST_P(GpuRows, ByTheWideFilter) { check({62, 64, 131}, {"euclidean"}, Method::kIndex); }
TEST_P(GpuRows, ByTheFloatFilter) { check({5, 36}, {"manhattan", "chebyshev"}, Method::kIndex); }
TEST_P(GpuRows, ByRankingAll) { check({1, 8}, kNorms, Method::kRankAll); }

TEST_P(GpuSearch, FindsAllRowsOfFew) {
  for (const Index rows : {1, 2, 17, 257}) {
    for (const Index columns : {2, 25, 70}) {
      const Cloud cloud = make_cloud("ties", rows, columns, 2);
      const Points points = points_of(cloud, "euclidean");
      for (const Method method : {Method::kIndex, Method::kRankAll}) {
        expect_rows(*index_of(points, method), &points, {0, rows}, rows,
                    plain_nearest("euclidean", cloud, &cloud, rows));
      }
    }
  }
}

TEST_P(GpuSearch, TakesVeryWideRows) {
  const Cloud cloud = make_cloud("noise", 300, 20001, 3);
  for (const std::string& metric : kNorms) {
    expect_rows(*index_of(points_of(cloud, metric), Method::kIndex), nullptr, {0, 10}, 3,
                plain_nearest(metric, cloud, nullptr, 3, 10));
  }
}

// Here a frame has several tiles, and many warps share each block of queries.
TEST_P(GpuSearch, FindsRowsAndSitesAmongMany) {
  kernels::Random random(4);
  for (const auto& [kind, columns, metric] :
       std::vector<std::tuple<std::string, Index, std::string>>{{"noise", 25, "euclidean"},
                                                                {"uneven", 40, "euclidean"},
                                                                {"far_clusters", 25, "euclidean"},
                                                                {"noise", 64, "euclidean"},
                                                                {"outliers", 9, "manhattan"},
                                                                {"ties", 12, "chebyshev"},
                                                                {"noise", 2, "euclidean"}}) {
    SCOPED_TRACE(kind + ", " + std::to_string(columns) + " columns");
    const Cloud cloud = make_cloud(kind, 140000, columns, random.next());
    expect_rows(*index_of(points_of(cloud, metric), Method::kIndex), nullptr, {0, 300}, 10,
                plain_nearest(metric, cloud, nullptr, 10, 60));
    expect_sites(metric, cloud, 3, random);
  }
}

TEST_P(GpuSearch, FindsTheAdmittedSites) {
  kernels::Random random(5);
  for_all_clouds({2, 25, 70}, kNorms, [&](const std::string& kind, Index columns, const std::string& metric) {
    expect_sites(metric, make_cloud(kind, 1500, columns, random.next()),
                 static_cast<int>(random.below(Rules::kLevels)), random);
  });
}

// Ranks rely on the same numbers on every GPU.
TEST_P(GpuSearch, NumbersTheDistinctRowsAlikeEachTime) {
  constexpr Index kColumns = 8;
  constexpr Index kDistinct = 6561;  // three values in each column
  Cloud cloud = make_cloud("ties", 20 * kDistinct, kColumns, 8);
  for (Index i = 0; i < cloud.rows(); ++i) cloud.cells[i] = cloud.cells[i] == 0 ? -0.0 : cloud.cells[i];
  const auto index = index_of(points_of(cloud, "euclidean"), Method::kIndex);
  ASSERT_EQ(index->site_rows().size(), kDistinct);
  for (Index row = 0; row < cloud.rows(); ++row) {
    const Index lowest = index->site_rows()[index->row_sites()[row]];
    ASSERT_LE(lowest, row);
    ASSERT_TRUE(std::equal(cloud[row], cloud[row] + kColumns, cloud[lowest]));
  }
  EXPECT_TRUE(std::ranges::equal(index->site_rows(),
                                 index_of(points_of(cloud, "euclidean"), Method::kIndex)->site_rows()));
}

}  // namespace
}  // namespace trivet::tests
