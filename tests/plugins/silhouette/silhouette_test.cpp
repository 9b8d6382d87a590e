#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/plain_distances.hpp"

namespace trivet::tests {
namespace {

using ::testing::DoubleEq;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;
using ::testing::Pointwise;

std::vector<double> draws(Index count, std::uint64_t seed, Index levels) {
  kernels::Random random(seed);
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(1 + random.below(levels));
  return values;
}

Value square_distances(const Value& points, const std::string& metric) {
  const Value square = Value::distances(TRIVET_SQUARE, TRIVET_FLOAT64, points.rows);
  std::ranges::copy(all_pairs(cells(points), points.columns, metric).distances,
                    square.cells<double>().begin());
  return square;
}

std::vector<double> plain_widths(const Value& distances, const std::vector<double>& labels) {
  std::vector<double> widths;
  for (Index row = 0; row < distances.rows; ++row) {
    std::map<double, std::pair<double, double>> sum_and_count;
    for (Index other = 0; other < distances.rows; ++other) {
      if (other == row) continue;
      sum_and_count[labels[other]].first += distances(row, other);
      sum_and_count[labels[other]].second += 1;
    }
    double a = NAN;
    double b = kInfinity;
    for (const auto& [label, sum] : sum_and_count) {
      if (label == labels[row]) a = sum.first / sum.second;
      if (label != labels[row]) b = std::min(b, sum.first / sum.second);
    }
    widths.push_back(std::isnan(a) ? 0 : (b - a) / std::max(a, b));
  }
  return widths;
}

std::vector<double> widths(const Outcome& outcome) { return cells(outcome.outputs.at("widths")); }

Request line(const std::vector<double>& points, const Value& labels) {
  return {.inputs = {{"points", matrix(1, points)}, {"labels", labels}}};
}

class Silhouette : public OnEachBackend {};
TRIVET_ON_EACH_BACKEND(Silhouette);

TEST_P(Silhouette, FollowsTheDefinitionAndEqualsSerialBitForBit) {
  for (const std::string metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine"}) {
    const Index columns = metric == "haversine" ? 2 : 7;
    const Value points = matrix(columns, draws(203 * columns, 1, 90));
    const Value distances = square_distances(points, metric);
    for (const Index clusters : {3, 120}) {
      const std::vector<double> labels = draws(points.rows, 2, clusters);
      Request request{.inputs = {{"points", points}, {"labels", number_labels(labels)}},
                      .parameters = {{"metric", {metric}}}};
      const std::vector<double> found = widths(run("silhouette", request));
      EXPECT_THAT(found, Pointwise(DoubleNear(1e-13), plain_widths(distances, labels))) << metric;
      on_each_simd_target(
          [&] { EXPECT_EQ(widths(run_on("serial", "silhouette", request)), found) << metric; });
      request.memory_bytes = 1000;
      for (const Outcome& outcome : run_on_ranks(2, backend(), "silhouette", request)) {
        EXPECT_EQ(widths(outcome), found) << metric;
      }
      const Request given{.inputs = {{"distances", distances}, {"labels", number_labels(labels)}}};
      EXPECT_EQ(widths(run("silhouette", given)), found) << metric;
    }
  }
}

// Their pairs are measured once and used both ways, within each batch of rows.
TEST_P(Silhouette, WideRowsEqualTheirGivenDistances) {
  constexpr Index kColumns = 131;
  std::vector<double> numbers = draws(270 * kColumns, 6, 90);
  for (const Index copy : {9, 100, 269}) std::copy_n(numbers.begin(), kColumns, &numbers[copy * kColumns]);
  const Value points = matrix(kColumns, numbers);
  const Value labels = number_labels(draws(points.rows, 7, 2));
  for (const std::string metric : {"euclidean", "cosine"}) {
    const std::vector<double> expected = widths(
        run("silhouette", {.inputs = {{"distances", square_distances(points, metric)}, {"labels", labels}}}));
    const Request request{.inputs = {{"points", points}, {"labels", labels}},
                          .parameters = {{"metric", {metric}}}};
    on_each_simd_target([&] { EXPECT_EQ(widths(run("silhouette", request)), expected) << metric; });
    for (const Outcome& outcome : run_on_ranks(2, backend(), "silhouette", request))
      EXPECT_EQ(widths(outcome), expected) << metric;
  }
}

// Clusters on a lattice, where centroids rule out most others; with equal rows, and far from the origin.
TEST_P(Silhouette, SkipsFarClustersWithoutChangingABit) {
  constexpr Index kRows = 1400;
  const std::vector<double> clusters = draws(kRows, 8, 12);
  const Value labels = number_labels(clusters);
  for (const double offset : {0.0, 0x1p52}) {
    std::vector<double> numbers = draws(3 * kRows, 9, 6);
    for (Index row = 0; row < kRows; ++row) {
      // The wider a cluster, the farther its rows lie than its centroid.
      numbers[3 * row + 2] = (numbers[3 * row + 2] - 3) * (std::fmod(clusters[row], 5) == 0 ? 6 : 1);
      numbers[3 * row] += 9 * std::fmod(clusters[row], 3) + offset;
      numbers[3 * row + 1] += 9 * std::floor(clusters[row] / 3);
    }
    const Value points = matrix(3, numbers);
    for (const std::string metric : {"euclidean", "cosine"}) {
      const Request given{.inputs = {{"distances", square_distances(points, metric)}, {"labels", labels}}};
      const Request request{.inputs = {{"points", points}, {"labels", labels}},
                            .parameters = {{"metric", {metric}}}};
      const std::vector<double> expected = widths(run("silhouette", given));
      EXPECT_EQ(widths(run("silhouette", request)), expected) << metric << offset;
      EXPECT_EQ(widths(run_on_ranks(2, backend(), "silhouette", request).back()), expected)
          << metric << offset;
    }
  }
}

TEST_P(Silhouette, MergesEqualRowsWithoutChangingABit) {
  const Value points = matrix(2, draws(2 * 300, 3, 4));
  const Value labels = number_labels(draws(300, 4, 3));
  const Request given{.inputs = {{"distances", square_distances(points, "euclidean")}, {"labels", labels}}};
  EXPECT_EQ(widths(run("silhouette", {.inputs = {{"points", points}, {"labels", labels}}})),
            widths(run("silhouette", given)));
  const std::vector<double> two_values = draws(200'000, 5, 2);
  EXPECT_EQ(number(run("silhouette", line(two_values, number_labels(two_values))), "mean"), 1);
}

TEST_P(Silhouette, GivesLoneRowsZeroAndLeavesOutUnlabelledOnes) {
  const Outcome outcome = run("silhouette", line({0, 1, 50, 4}, text_labels({"a", "a", "", "b"})));
  EXPECT_THAT(widths(outcome), ElementsAre(0.75, DoubleEq(2.0 / 3), IsNan(), 0));
  EXPECT_DOUBLE_EQ(number(outcome, "mean"), (0.75 + 2.0 / 3) / 3);
  EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr("no label: 1")));
}

TEST_P(Silhouette, TakesMinusOneAsNoClusterUnlessItIsAClass) {
  const std::vector<double> points{0, 1, 50, 4};
  Value labels = number_labels({0, 0, -1, 1});
  const Outcome outcome = run("silhouette", line(points, labels));
  EXPECT_THAT(widths(outcome), ElementsAre(0.75, DoubleEq(2.0 / 3), IsNan(), 0));
  EXPECT_THAT(outcome.notes, ElementsAre(HasSubstr("-1 is read as no cluster")));
  labels.role = TRIVET_ROLE_CLASSES;
  EXPECT_EQ(widths(run("silhouette", line(points, labels)))[2], 0);
  EXPECT_EQ(widths(run("silhouette", line(points, text_labels({"0", "0", "-1", "1"}))))[2], 0);
  EXPECT_THAT(error_of([&] {
                run("silhouette", line(points, number_labels({1, 1, -1, -1})));
              }).what(),
              HasSubstr("categorical"));
}

TEST_P(Silhouette, GivesEqualRowsZeroOnMoreRanksThanRows) {
  for (const Outcome& outcome :
       run_on_ranks(5, backend(), "silhouette", line({2, 2, 2}, number_labels({0, 0, 1})))) {
    EXPECT_THAT(widths(outcome), ElementsAre(0, 0, 0));
  }
}

TEST_P(Silhouette, RefusesOneClusterOrOneForEachRow) {
  for (const Value& labels : {number_labels({4, 4, 4}), number_labels({0, 1, 2})}) {
    const Error error = error_of([&] { run("silhouette", line({0, 1, 2}, labels)); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_EQ(error.place().subject, "labels");
  }
}

}  // namespace
}  // namespace trivet::tests
