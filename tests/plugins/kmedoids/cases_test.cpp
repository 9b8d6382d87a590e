// Inputs with known answers, and inputs that are refused.
#include <gmock/gmock.h>

#include <numeric>

#include "core/formats/read.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;
using ::testing::UnorderedElementsAreArray;

Request line(const std::vector<double>& points, Index k) {
  return {.inputs = {{"points", matrix(1, points)}}, .parameters = {{"k", {k}}}};
}

std::vector<Index> medoids(const Outcome& outcome) { return cells<Index>(outcome.outputs.at("medoids")); }
std::vector<Index> labels(const Outcome& outcome) { return cells<Index>(outcome.outputs.at("labels")); }

class KMedoids : public OnEachBackend {
 protected:
  // The columns from 1 to `columns` of a public table.
  static Outcome run_table(const std::string& name, Index columns, Index k) {
    std::vector<Index> chosen(columns);
    std::iota(chosen.begin(), chosen.end(), 1);
    const Value points = files::read_table(shared_data(name), {}, {}).numbers(chosen, {});
    return run("kmedoids", {.inputs = {{"points", points}}, .parameters = {{"k", {k}}}});
  }

  static void expect_refusal(const Request& request, const std::string& cause, const Place& place) {
    const Error error = error_of([&] { run("kmedoids", request); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_THAT(error.what(), HasSubstr(cause));
    EXPECT_EQ(error.place().subject, place.subject);
    EXPECT_EQ(error.place().row, place.row);
  }
};
TRIVET_ON_EACH_BACKEND(KMedoids);

TEST_P(KMedoids, EqualRowsFillEveryCluster) {
  for (const std::string method : {"pam", "fasterpam"}) {
    Request request = line({1, 1, 1}, 2);
    request.parameters["method"] = {method};
    const Outcome outcome = run("kmedoids", request);
    EXPECT_THAT(medoids(outcome), ElementsAre(1, 2));
    EXPECT_THAT(labels(outcome), ElementsAre(0, 0, 1));
    EXPECT_EQ(number(outcome, "loss"), 0);
  }
}

TEST_P(KMedoids, BreaksTiesAsRDoes) {
  const Outcome outcome = run("kmedoids", line({0, 1, 3, 4, 7}, 2));
  EXPECT_THAT(medoids(outcome), ElementsAre(2, 4));
  EXPECT_THAT(cells(outcome.outputs.at("distances")), ElementsAre(3, 2, 0, 1, 0));
  EXPECT_EQ(number(outcome, "loss"), 6);
}

TEST_P(KMedoids, WeightsPullTheMedoid) {
  Request request = line({0, 1, 10}, 1);
  request.inputs["weights"] = column({1, 1, 5});
  const Outcome outcome = run("kmedoids", request);
  EXPECT_THAT(medoids(outcome), ElementsAre(2));
  EXPECT_EQ(number(outcome, "loss"), 19);
}

TEST_P(KMedoids, FindsTheMiddleOfALongLine) {
  if (backend() == kEmulator) GTEST_SKIP() << "its four billion pairs would take minutes";
  std::vector<double> points(65537);
  std::iota(points.begin(), points.end(), 0);
  const Outcome outcome = run("kmedoids", line(points, 1));
  EXPECT_THAT(medoids(outcome), ElementsAre(32768));
  EXPECT_EQ(number(outcome, "loss"), 32768.0 * 32769);
}

TEST_P(KMedoids, MergesHeavyDuplicates) {
  std::vector<double> points(200'000, 1);
  std::fill(points.begin() + 100'000, points.end(), 2);
  EXPECT_THAT(medoids(run("kmedoids", line(points, 2))), ElementsAre(99'999, 199'999));
  EXPECT_THAT(medoids(run("kmedoids", line(points, 3))), UnorderedElementsAre(99'999, 199'998, 199'999));
}

TEST_P(KMedoids, KeepsExtremeValuesApart) {
  EXPECT_EQ(number(run("kmedoids", line({1e9, 1e9 + 1}, 1)), "loss"), 1);
  EXPECT_DOUBLE_EQ(number(run("kmedoids", line({0, 1e39, 3e39}, 1)), "loss"), 3e39);
  expect_refusal(line({0, 1e200, 3e200}, 1), "range", {"points", 1});
  expect_refusal(line({0, 1e-200, 3e-200}, 1), "range", {"points", 1});
}

TEST_P(KMedoids, ASweepNeverPrefersOneCluster) {
  Request request = line({0, 1, 10, 11}, 1);
  request.parameters["k"] = {Index{1}, Index{4}, Index{2}, Index{2}};
  const Outcome outcome = run("kmedoids", request);
  EXPECT_EQ(number(outcome, "k"), 2);
  const Value& sweep = outcome.outputs.at("sweep");
  ASSERT_EQ(sweep.rows, 3);
  EXPECT_TRUE(std::isnan(sweep(0, 1)));
  EXPECT_EQ(sweep(1, 1), 0);
}

TEST_P(KMedoids, RefusesBadInput) {
  expect_refusal(line({0, NAN, 2}, 1), "not a finite number", {"points", 1});
  expect_refusal(line({0, 1, kInfinity}, 1), "not a finite number", {"points", 2});
  expect_refusal(line({}, 1), "no rows", {"points"});
  expect_refusal(line({0, 1}, 0), "k is 0", {"k"});
  expect_refusal(line({0, 1}, 3), "number of rows, 2", {"k"});
  Request request = line({0, 1, 2}, 1);
  request.inputs["weights"] = column({1, 1, -1});
  expect_refusal(request, "-1 is not a weight", {"weights", 2});
  request.inputs["weights"] = column({0, 0, 0});
  expect_refusal(request, "every weight is 0", {"weights"});
  Value distances = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 3);
  std::ranges::copy(std::vector{1.0, 2.0, -1.0}, distances.cells<double>().begin());
  request.inputs = {{"distances", distances}};
  expect_refusal(request, "not a distance", {"distances", 1});
}

TEST_P(KMedoids, StopsWhenAsked) {
  Request request = line({0, 1, 3, 4, 7}, 2);
  request.progress = [](const char* /*stage*/, double /*done*/, double /*total*/) { return true; };
  EXPECT_EQ(error_of([&] { run("kmedoids", request); }).status(), TRIVET_STOPPED);
}

TEST_P(KMedoids, GivesRsAnswers) {
  if (backend() == kEmulator) GTEST_SKIP() << "its inputs are too large to emulate";
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const Outcome four = run_table("expected/r-pam/ruspini.csv", 2, 4);
  EXPECT_THAT(medoids(four), UnorderedElementsAre(9, 31, 51, 69));
  EXPECT_NEAR(number(four, "loss") / 75, 11.48637, 1e-5);
  const Outcome five = run_table("expected/r-pam/ruspini.csv", 2, 5);
  EXPECT_THAT(medoids(five), UnorderedElementsAre(9, 31, 46, 51, 69));
  EXPECT_NEAR(number(five, "loss") / 75, 10.39579, 1e-5);
  EXPECT_THAT(medoids(run_table("expected/r-pam/xclara.csv", 2, 3)), UnorderedElementsAre(77, 1410, 2534));
  const Outcome iris = run_table("tables/iris.csv", 4, 3);
  EXPECT_THAT(medoids(iris), UnorderedElementsAre(7, 78, 112));
  EXPECT_NEAR(number(iris, "loss") / 150, 0.6542077, 1e-7);
  const Outcome corel = run_table("tables/corel-colorhistogram-first10000.asc.gz", 32, 10);
  EXPECT_THAT(medoids(corel),
              UnorderedElementsAreArray({725, 1088, 1545, 2091, 4099, 4421, 5835, 6803, 7005, 7201}));
  EXPECT_NEAR(number(corel, "loss"), 2702.41047988, 1e-8);
}

}  // namespace
}  // namespace trivet::tests
