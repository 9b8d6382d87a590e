// The search with no index, on each SIMD target, against brute force.
#include "plugins/lib/search/scan/scan.hpp"

#include <optional>

#include "tests/plugins/lib/search/index_checks.hpp"

namespace trivet::tests {
namespace {

using kernels::Points;

// A cloud's cells in float64, or in float32 if they fit that.
class Stored {
 public:
  Stored(const Cloud& cloud, const std::string& metric, bool float32)
      : narrow_(float32 ? cloud.cells.begin() : cloud.cells.end(), cloud.cells.end()),
        points_(!float32 ? points_of(cloud, metric)
                         : Points(Array(narrow_.data(), cloud.rows(), cloud.columns),
                                  kernels::metric_named(metric), Device(device("serial", 1)), "points")) {}
  [[nodiscard]] const Points& points() const { return points_; }

 private:
  std::vector<float> narrow_;
  Points points_;
};

// Nothing if it gave up.
std::optional<Nearest> scan(const Points& points, const Points& queries, Index k,
                            const char* backend = "serial") {
  const trivet_call call = call_on(device(backend));
  Nearest found{std::vector<Index>(queries.rows() * k), std::vector<double>(queries.rows() * k)};
  if (!kernels::scan_for_rows(Call(call), points, {&queries, {0, queries.rows()}, k}, found.rows,
                              found.distances))
    return {};
  return found;
}

void expect_brute_force(const Cloud& cloud, const Cloud& asked, const std::string& metric, Index k,
                        bool float32, bool float32_queries) {
  SCOPED_TRACE(metric + ", " + std::to_string(cloud.columns) + " columns, k = " + std::to_string(k));
  const Nearest expected = plain_nearest(metric, cloud, &asked, k);
  const Stored points(cloud, metric, float32);
  const Stored queries(asked, metric, float32_queries);
  on_each_simd_target([&] {
    const std::optional<Nearest> found = scan(points.points(), queries.points(), k);
    ASSERT_TRUE(found.has_value());
    ASSERT_EQ(found.value_or(Nearest{}).rows, expected.rows);
    ASSERT_EQ(found.value_or(Nearest{}).distances, expected.distances);
  });
}

// It never gives up on 8 queries.
TEST(Scan, FindsTheRowsOfBruteForceOnHardClouds) {
  kernels::Random random(1);
  for (const std::string& kind : cloud_kinds()) {
    SCOPED_TRACE(kind);
    for (const Index columns : {1, 3, 25, 64, 70}) {
      const Index types = kind == "huge" || kind == "tiny" ? 0 : random.below(4);
      Cloud cloud = make_cloud(kind, 700 + random.below(800), columns, random.next());
      Cloud asked = make_cloud(kind, 1 + random.below(8), columns, random.next());
      for (Index c = 0; c < columns; ++c) asked.cells[c] *= -3;  // one far outside
      if (types % 2 == 1) cloud = as_float32(cloud);
      if (types >= 2) asked = as_float32(asked);
      expect_brute_force(cloud, asked, kNorms[random.below(3)],
                         std::array<Index, 4>{1, 7, 40, 450}[random.below(4)], types % 2 == 1, types >= 2);
    }
  }
}

// Each row has the same cells in another order, so all are equally far from 0 but for rounding, and float32
// ranks them otherwise than float64. The scales make its sums overflow, or underflow in part.
TEST(Scan, KeepsWhatFloat32CannotRank) {
  for (const double scale : {1.0, 3e18, 1e37, 1e-21, 1e-42}) {
    for (const Index columns : {9, 200}) {
      Cloud row = make_cloud("noise", 1, columns, 2);
      for (double& cell : row.cells) cell *= scale;
      Cloud cloud{columns};
      kernels::Random random(3);
      for (Index i = 0; i < 60; ++i) {
        for (Index c = 1; c < columns; ++c) std::swap(row.cells[c], row.cells[random.below(c + 1)]);
        for (const double cell : row.cells) cloud.cells.push_back(cell * (1 + 1e-7 * random.uniform()));
      }
      const Cloud origin{columns, std::vector<double>(columns)};
      for (const std::string& metric : kNorms) {
        expect_brute_force(cloud, origin, metric, 3, false, false);
        expect_brute_force(as_float32(cloud), origin, metric, 3, true, true);
      }
    }
  }
}

// The cluster lies so far from most rows that narrowing moves its own by as much as they differ.
TEST(Scan, AllowsForNarrowing) {
  for (const double offset : {1e6, 1e7, 1e8, 1e20, 1e60}) {
    Cloud cloud = make_cloud("noise", 300, 3, 4);
    Cloud asked = make_cloud("noise", 8, 3, 5);
    const auto moved = [offset](double cell) { return offset + cell * std::max(1.0, offset * 1e-8); };
    for (Index i = 3; i < 300; ++i) cloud.cells[i] = moved(cloud.cells[i]);
    for (double& cell : asked.cells) cell = moved(cell);
    for (const std::string& metric : kNorms) expect_brute_force(cloud, asked, metric, 2, false, false);
  }
}

// Few rows, so that it does not give up where all pairs tie.
TEST(Scan, FindsTheRowsOfBruteForceInHalves) {
  ASSERT_TRUE(kernels::scans_in_halves(kernels::Norm::kL2, 101, 50));
  kernels::Random random(8);
  for (const std::string& kind : cloud_kinds()) {
    SCOPED_TRACE(kind);
    const Cloud cloud = make_cloud(kind, 75, 101, random.next());
    const Cloud asked = make_cloud(kind, 50, 101, random.next());
    if (kind == "huge") {
      EXPECT_FALSE(scan(points_of(cloud, "euclidean"), points_of(asked, "euclidean"), 30).has_value());
      continue;
    }
    expect_brute_force(cloud, asked, "euclidean", 30, false, false);
    if (kind != "tiny") expect_brute_force(as_float32(cloud), as_float32(asked), "euclidean", 30, true, true);
  }
}

// On the diagonal every column rounds alike, so the error has its full length and lies along the distance.
// Zeros fix the centre. The last column sets the rows apart by far less than that error.
TEST(Scan, AllowsForRoundingToHalves) {
  for (const Index columns : {97, 1500, 5000}) {
    kernels::Random random(9);
    const auto diagonal = [&](Index rows, double place, double spread) {
      Cloud cloud{columns};
      for (Index row = 0; row < rows; ++row) {
        const double along = place + spread * (random.uniform() - 0.5);
        cloud.cells.insert(cloud.cells.end(), columns - 1, along);
        cloud.cells.push_back(0.1 * std::sqrt(columns) * random.uniform());
      }
      return cloud;
    };
    Cloud cloud = diagonal(20, 1, 1e-4);
    for (const Index row : {0, 10}) std::fill_n(&cloud.cells[row * columns], columns, 0);
    for (const double place : {1.0, 1.1, 3.0})
      expect_brute_force(cloud, diagonal(49, place, 0.01), "euclidean", 3, false, false);
  }
}

TEST(Scan, DividesQueriesOrPointsAmongWorkers) {
  const Cloud cloud = make_cloud("noise", 9000, 10, 6);
  for (const auto& [count, k] : {std::pair{37, 5}, {40, 200}, {333, 30}, {70, 2000}, {20, 8000}}) {
    const Cloud asked = make_cloud("noise", count, 10, 7);
    const Nearest expected = plain_nearest("euclidean", cloud, &asked, k);
    const Nearest found =
        scan(points_of(cloud, "euclidean"), points_of(asked, "euclidean"), k, "openmp").value_or(Nearest{});
    EXPECT_EQ(found.rows, expected.rows);
    EXPECT_EQ(found.distances, expected.distances);
  }
}

TEST(Scan, LeavesMassesOfTiesToTheIndex) {
  const Cloud cloud{2, std::vector<double>(8000, 1)};
  const Cloud asked{2, std::vector<double>(60, 4)};
  const Points points = points_of(cloud, "manhattan");
  const Points queries = points_of(asked, "manhattan");
  EXPECT_FALSE(scan(points, queries, 1).has_value());
  // With no memory for the index, it scans after all.
  for (const Index memory : {Index{1} << 30, Index{0}}) {
    trivet_call call = call_on(device("serial", 1));
    call.memory_bytes = memory;
    Nearest found{std::vector<Index>(30, -1), std::vector<double>(30)};
    kernels::cpu_search()
        .index(Call(call), points, 30)
        ->nearest_rows(Call(call), {&queries, {0, 30}, 1}, found.rows, found.distances);
    EXPECT_EQ(found.rows, std::vector<Index>(30, 0));
    EXPECT_EQ(found.distances, std::vector<double>(30, 6));
  }
}

}  // namespace
}  // namespace trivet::tests
