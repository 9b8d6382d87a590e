// `hdbscan` against the all-pairs reference, under shuffles, from saved trees, and on what it must refuse.
#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/hdbscan/reference.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/plain_distances.hpp"

namespace trivet::tests {
namespace {

using kernels::Random;
using Parameters = decltype(Request::parameters);
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

enum class Shape { kBlobs, kLattice, kCopies, kOffset, kOutliers };
constexpr std::array kShapes{Shape::kBlobs, Shape::kLattice, Shape::kCopies, Shape::kOffset,
                             Shape::kOutliers};

// Clouds of unequal spread, in pairs. The cells lie from 1 to 90, which every metric takes.
std::vector<double> make_cells(Shape shape, Index rows, Index columns, Random& random) {
  std::vector<double> cells;
  for (Index row = 0; row < rows; ++row) {
    const Index cloud = random.below(6);
    Random pair(cloud / 2);
    const Index earlier = row > 0 && random.below(2) == 0 ? random.below(std::min<Index>(row, 20)) : -1;
    for (Index c = 0; c < columns; ++c) {
      double cell = 10 + 60 * pair.uniform() + static_cast<double>(cloud % 2 * 7) +
                    static_cast<double>(cloud + 3) * (random.uniform() - random.uniform()) / 2;
      if (shape == Shape::kLattice) cell = std::round(cell);
      if (shape == Shape::kCopies && earlier >= 0) cell = cells[earlier * columns + c];
      if (shape == Shape::kOffset) cell = 80 + cell * 0x1p-24;
      if (shape == Shape::kOutliers && row % 5 == 0) cell = 1 + 89 * random.uniform();
      cells.push_back(cell);
    }
  }
  return cells;
}

struct Problem {
  Request request;
  Rows distances;
  Rows from_queries;
};

Problem points_problem(Shape shape, Index rows, Index queries, Index columns, const std::string& metric,
                       Random& random) {
  const std::vector<double> cells = make_cells(shape, rows + queries, columns, random);
  const auto first_query = cells.begin() + rows * columns;
  Problem problem{{.inputs = {{"points", matrix(columns, std::vector(cells.begin(), first_query))}},
                   .parameters = {{"metric", {metric}}}}};
  if (queries > 0) problem.request.inputs["queries"] = matrix(columns, std::vector(first_query, cells.end()));
  const PairTable table = all_pairs(cells, columns, metric);
  for (Index row = 0; row < rows + queries; ++row) {
    const auto first = table.distances.begin() + row * (rows + queries);
    (row < rows ? problem.distances : problem.from_queries).emplace_back(first, first + rows);
  }
  return problem;
}

// Few values, zeros among them, that break the triangle inequality. Groups lie `between` apart, or more.
Problem distances_problem(Index rows, trivet_kind kind, double between, Random& random) {
  Rows table(rows, std::vector<double>(rows));
  const Value given = Value::distances(kind, TRIVET_FLOAT64, rows);
  auto cell = given.cells<double>().begin();
  for (Index a = 0; a < rows; ++a) {
    for (Index b = a + 1; b < rows; ++b) {
      const double apart = a % 3 != b % 3 || b == rows - 1 ? between : a % 6 != b % 6 ? 3 : 0;
      table[a][b] = table[b][a] = apart + static_cast<double>(random.below(12));
    }
    cell = std::copy(table[a].begin() + (kind == TRIVET_SQUARE ? 0 : a + 1), table[a].end(), cell);
  }
  return {{.inputs = {{"distances", given}}}, table};
}

// The distance is a core distance of some row, so that it is often met exactly.
HdbscanSettings draw_settings(const Rows& distances, Random& random) {
  HdbscanSettings settings{.min_cluster_size = 2 + random.below(9),
                           .min_samples = 1 + random.below(random.below(8) == 0 ? 40 : 7),
                           .leaf = random.below(4) == 0,
                           .allow_single_cluster = random.below(3) == 0};
  if (random.below(4) == 0) settings.max_cluster_size = settings.min_cluster_size + random.below(25);
  std::vector<double> row = distances[random.below(std::ssize(distances))];
  std::ranges::sort(row);
  const double distance = row[random.below(std::ssize(row) / 2)];
  if (random.below(3) == 0 && distance < kInfinity) settings.selection_distance = distance;
  return settings;
}

Request with(Request request, const HdbscanSettings& settings) {
  request.parameters.merge(Parameters{{"min_cluster_size", {settings.min_cluster_size}},
                                      {"min_samples", {settings.min_samples}},
                                      {"selection", {settings.leaf ? "leaf" : "eom"}},
                                      {"selection_distance", {settings.selection_distance}},
                                      {"max_cluster_size", {settings.max_cluster_size}},
                                      {"allow_single_cluster", {settings.allow_single_cluster}}});
  return request;
}

std::vector<double> output(const Outcome& outcome, const char* name) {
  return cells(outcome.outputs.at(name));
}

// The height at which a linkage matrix joins each pair of leaves.
Rows joins_in(const Value& tree) {
  Rows joins(tree.rows + 1, std::vector<double>(tree.rows + 1));
  std::vector<std::vector<Index>> members;
  for (Index leaf = 0; leaf <= tree.rows; ++leaf) members.push_back({leaf});
  for (Index merge = 0; merge < tree.rows; ++merge) {
    std::vector<Index> both = members.at(static_cast<Index>(tree(merge, 0)));
    for (const Index b : members.at(static_cast<Index>(tree(merge, 1)))) {
      for (const Index a : members[static_cast<Index>(tree(merge, 0))])
        joins[a][b] = joins[b][a] = tree(merge, 2);
      both.push_back(b);
    }
    EXPECT_EQ(tree(merge, 3), both.size());
    members.push_back(both);
  }
  return joins;
}

std::vector<CondensedLine> lines_of(const Value& condensed, Index rows) {
  const auto line_of = [&](double node) {
    return static_cast<Index>(node) - (node > static_cast<double>(rows) ? 1 : 0);
  };
  std::vector<CondensedLine> lines;
  for (Index line = 0; line < condensed.rows; ++line) {
    EXPECT_EQ(line_of(condensed(line, 1)), line);
    const double parent = condensed(line, 0);
    const auto all = static_cast<double>(rows);
    lines.push_back({line < rows ? static_cast<double>(line) : all, condensed(line, 3),
                     parent == all ? all : condensed(line_of(parent), 3), condensed(line, 2),
                     condensed(line, 4), condensed(line, 5)});
  }
  for (Index row = 0; row < rows; ++row) {
    for (double node = condensed(row, 0); node > static_cast<double>(rows);
         node = condensed(line_of(node), 0))
      lines[line_of(node)][0] = std::min(lines[line_of(node)][0], static_cast<double>(row));
  }
  std::ranges::sort(lines);
  return lines;
}

void expect_equal(const Outcome& outcome, const ReferenceHdbscan& expected) {
  ASSERT_EQ(output(outcome, "core_distances"), expected.core_distances);
  ASSERT_TRUE(joins_in(outcome.outputs.at("tree")) == expected.joins);
  ASSERT_EQ(lines_of(outcome.outputs.at("condensed"), std::ssize(expected.joins)), expected.condensed);
  ASSERT_EQ(output(outcome, "labels"), expected.rows.labels);
  EXPECT_EQ(output(outcome, "probabilities"), expected.rows.probabilities);
  EXPECT_EQ(output(outcome, "outlier_scores"), expected.rows.outlier_scores);
  EXPECT_EQ(number(outcome, "clusters"), expected.clusters);
  EXPECT_EQ(number(outcome, "noise"), std::ranges::count(expected.rows.labels, -1));
  EXPECT_EQ(number(outcome, "weight"), expected.weight);
  const bool predicts = !expected.queries.labels.empty();
  if (predicts) {
    EXPECT_EQ(output(outcome, "predicted"), expected.queries.labels);
    EXPECT_EQ(output(outcome, "predicted_probabilities"), expected.queries.probabilities);
    EXPECT_EQ(output(outcome, "predicted_outlier_scores"), expected.queries.outlier_scores);
  }
  EXPECT_THAT(output(outcome, "memberships"),
              ::testing::Pointwise(::testing::DoubleNear(1e-14),
                                   (predicts ? expected.queries : expected.rows).memberships));
}

// `outcome` may lack some outputs.
void expect_same_bits(const Outcome& outcome, const Outcome& whole) {
  for (const auto& [name, value] : outcome.outputs)
    EXPECT_TRUE(cells(value) == cells(whole.outputs.at(name))) << name;
  EXPECT_EQ(outcome.figures, whole.figures);
}

class Hdbscan : public OnEachBackend {
 protected:
  void check(const Problem& problem, int ranks = 1) {
    const HdbscanSettings settings = draw_settings(problem.distances, random_);
    SCOPED_TRACE(testing::Message() << "case " << ++cases_ << ", min_cluster_size "
                                    << settings.min_cluster_size << ", min_samples " << settings.min_samples);
    const Request request = with(problem.request, settings);
    const Outcome outcome = run("hdbscan", request);
    expect_equal(outcome, reference_hdbscan(problem.distances, problem.from_queries, settings));
    if (backend() != "serial") expect_same_bits(outcome, run_on("serial", "hdbscan", request));
    if (ranks == 1) return;
    Request saved = request;
    for (const char* name : {"tree", "core_distances"}) saved.inputs[name] = outcome.outputs.at(name);
    for (const Request& each : {request, saved}) {
      for (const Outcome& of_rank : run_on_ranks(ranks, backend(), "hdbscan", each))
        expect_same_bits(of_rank, outcome);
    }
  }

  Random random_{17};
  int cases_ = 0;
};

TRIVET_ON_EACH_BACKEND(Hdbscan);

TEST_P(Hdbscan, EqualsTheReferenceUnderEveryMetric) {
  for (int repeat = 0; repeat < 6; ++repeat) {
    for (const std::string metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine"}) {
      for (const Shape shape : kShapes) {
        const Index columns = metric == "haversine" ? 2 : std::array{2, 2, 3, 5, 20}[random_.below(5)];
        check(points_problem(shape, 45 + random_.below(70), 30 * random_.below(2), columns, metric, random_));
        if (HasFailure()) return;
      }
    }
  }
}

TEST_P(Hdbscan, EqualsTheReferenceWhereNearlyAllEdgesTie) {
  for (int repeat = 0; repeat < 60 && !HasFailure(); ++repeat)
    check(points_problem(Shape::kLattice, 60, 40, 1 + repeat % 2, "chebyshev", random_));
}

TEST_P(Hdbscan, EqualsTheReferenceOnGivenDistances) {
  for (int repeat = 0; repeat < 8 && !HasFailure(); ++repeat) {
    for (const trivet_kind kind : {TRIVET_SQUARE, TRIVET_CONDENSED}) {
      for (const double between : {8.0, kInfinity})
        check(distances_problem(45 + random_.below(50), kind, between, random_));
    }
  }
}

TEST_P(Hdbscan, EqualsTheReferenceOnSeveralRanks) {
  for (const int ranks : {2, 3}) {
    check(points_problem(Shape::kLattice, 90, 31, 2, "euclidean", random_), ranks);
    check(points_problem(Shape::kCopies, 70, 0, 20, "cosine", random_), ranks);
    check(points_problem(Shape::kOutliers, 50, 1, 5, "manhattan", random_), ranks);
    check(distances_problem(60, TRIVET_CONDENSED, 8, random_), ranks);
  }
}

// Too many rows for the reference, and enough for indexes of many leaves.
TEST_P(Hdbscan, GivesTheSerialBitsOnThousandsOfRows) {
  for (const auto& [columns, min_samples] : {std::pair{2, 40}, {6, 10}, {24, 5}}) {
    const Request request =
        with({{{"points", matrix(columns, make_cells(Shape::kLattice, 2000, columns, random_))},
               {"queries", matrix(columns, make_cells(Shape::kOutliers, 300, columns, random_))}}},
             {20, min_samples});
    const Outcome serial = run_on("serial", "hdbscan", request);
    EXPECT_GT(number(serial, "clusters"), 1);
    expect_same_bits(backend() == "serial" ? run_on_ranks(3, backend(), "hdbscan", request).back()
                                           : run("hdbscan", request),
                     serial);
  }
}

Outcome run_serial(const Request& request) { return run_on("serial", "hdbscan", request); }

Request on_line(const std::vector<double>& places, Parameters parameters) {
  return {.inputs = {{"points", matrix(1, places)}}, .parameters = std::move(parameters)};
}

TEST(HdbscanOrder, ShufflingTheRowsChangesOnlyTheClustersNumbers) {
  constexpr Index kRows = 3000;
  Random random(3);
  for (const Shape shape : kShapes) {
    const Index columns = 2 + random.below(3);
    const std::vector<double> cells = make_cells(shape, kRows, columns, random);
    std::vector<Index> order(kRows);
    std::iota(order.begin(), order.end(), 0);
    for (Index i = 1; i < kRows; ++i) std::swap(order[i], order[random.below(i + 1)]);
    std::vector<double> moved;
    for (const Index row : order) std::copy_n(&cells[row * columns], columns, std::back_inserter(moved));
    std::vector<double> queries = make_cells(shape, 200, columns, random);
    for (double& cell : queries) cell += shape == Shape::kLattice ? 0.5 : 0;
    const auto run = [&](const std::vector<double>& points) {
      return run_serial(with({{{"points", matrix(columns, points)}, {"queries", matrix(columns, queries)}}},
                             {.min_cluster_size = 8, .min_samples = 4, .leaf = shape != Shape::kBlobs}));
    };
    const Outcome first = run(cells);
    const Outcome second = run(moved);
    ASSERT_GT(number(first, "clusters"), 2);
    ASSERT_EQ(first.figures, second.figures);
    std::map<double, double> renamed{{-1, -1}};
    for (Index row = 0; row < kRows; ++row) {
      const double label = second.outputs.at("labels")(row, 0);
      ASSERT_EQ(renamed.try_emplace(first.outputs.at("labels")(order[row], 0), label).first->second, label);
      for (const char* name : {"probabilities", "outlier_scores", "core_distances"})
        ASSERT_EQ(first.outputs.at(name)(order[row], 0), second.outputs.at(name)(row, 0)) << name;
    }
    for (const char* name : {"predicted_probabilities", "predicted_outlier_scores"})
      EXPECT_EQ(output(first, name), output(second, name));
    for (Index query = 0; query < 200; ++query) {
      ASSERT_EQ(renamed.at(first.outputs.at("predicted")(query, 0)),
                second.outputs.at("predicted")(query, 0));
      for (const auto& [old, label] : renamed) {
        if (old < 0) continue;
        ASSERT_EQ(first.outputs.at("memberships")(query, static_cast<Index>(old)),
                  second.outputs.at("memberships")(query, static_cast<Index>(label)));
      }
    }
  }
}

// So many neighbours take the queries through several batches.
TEST(HdbscanQueries, ACopyOfARowIsPlacedAsTheRowIs) {
  Random random(4);
  const Value points = matrix(2, make_cells(Shape::kCopies, 30000, 2, random));
  const Outcome outcome = run_serial(with({{{"points", points}, {"queries", points}}}, {200, 60}));
  EXPECT_GT(number(outcome, "clusters"), 2);
  EXPECT_EQ(output(outcome, "predicted"), output(outcome, "labels"));
  EXPECT_EQ(output(outcome, "predicted_probabilities"), output(outcome, "probabilities"));
  EXPECT_EQ(output(outcome, "predicted_outlier_scores"), output(outcome, "outlier_scores"));
}

TEST(HdbscanQueries, OneMidwayBetweenTwoClustersIsInNeither) {
  Request request = with(on_line({0, 1, 2, 8, 9, 10}, {}), {.min_cluster_size = 3, .min_samples = 1});
  request.inputs["queries"] = matrix<double>(1, {4, 5, 6, 100});
  EXPECT_THAT(output(run_serial(request), "predicted"), ElementsAre(0, -1, 1, -1));
}

TEST(HdbscanSaved, ATreeAloneGivesWhatAFreshRunGives) {
  Random random(5);
  const Problem problem = points_problem(Shape::kLattice, 200, 0, 2, "cosine", random);
  const Value tree = run_serial(with(problem.request, {.min_samples = 3})).outputs.at("tree");
  for (int repeat = 0; repeat < 20; ++repeat) {
    HdbscanSettings settings = draw_settings(problem.distances, random);
    settings.min_samples = 3;
    const Outcome outcome = run_serial(with({{{"tree", tree}}}, settings));
    EXPECT_EQ(outcome.outputs.size(), 5);
    expect_same_bits(outcome, run_serial(with(problem.request, settings)));
  }
}

TEST(HdbscanSaved, APreparedStepServesOtherSizesAndQueries) {
  Random random(6);
  for (const Parameters& fixed : {Parameters{}, Parameters{{"min_samples", {Index{3}}}}}) {
    Request request{{{"points", matrix(3, make_cells(Shape::kCopies, 300, 3, random))}}, fixed};
    const auto prepared = core::prepare(plugin("hdbscan", "serial"), request, device("serial"));
    for (const Index size : {5, 12}) {
      request.inputs["queries"] = matrix(3, make_cells(Shape::kBlobs, 40, 3, random));
      request.parameters["min_cluster_size"] = {size};
      Request again = request;
      again.prepared = prepared;
      expect_same_bits(run_serial(again), run_serial(request));
    }
  }
}

// Two pairs join at 2, and lie 4 from a third. Their parent's stability is 4 (1/2 - 1/4), and theirs 4 (3/4 -
// 1/2).
TEST(HdbscanSelection, AParentWinsAnEqualStabilityAndLosesToTheLeastExcess) {
  const auto clusters = [](double first, double second) {
    const Value tree =
        matrix<double>(4, {0, 1, first, 2, 2, 3, second, 2, 4, 5, 2, 2, 6, 7, 2, 4, 8, 9, 4, 6});
    return number(run_serial({{{"tree", tree}}, {{"min_cluster_size", {Index{2}}}}}), "clusters");
  };
  ASSERT_EQ(1 / (4.0 / 3), 0.75);
  EXPECT_EQ(clusters(4.0 / 3, 4.0 / 3), 2);
  ASSERT_GT(1 / std::nextafter(4.0 / 3, 0), 0.75);
  EXPECT_EQ(clusters(std::nextafter(4.0 / 3, 0), 4.0 / 3), 3);
}

TEST(HdbscanSelection, AClusterSplitsManyWaysAtOneDistance) {
  const Outcome outcome = run_serial(with(on_line({0, 1, 5, 6, 10, 14, 15}, {}), {2, 1}));
  EXPECT_THAT(output(outcome, "labels"), ElementsAre(0, 0, 1, 1, -1, 2, 2));
  EXPECT_EQ(outcome.outputs.at("condensed").rows, 7 + 3);
}

TEST(HdbscanAwkward, AMillionEqualRowsAreNoiseOrOneCluster) {
  constexpr Index kRows = 1'000'000;
  const Value points = matrix(2, std::vector<float>(2 * kRows, 3));
  Request request{.inputs = {{"points", points}}, .wanted = {{"labels"}}};
  const Outcome noise = run_serial(request);
  EXPECT_EQ(number(noise, "noise"), kRows);
  EXPECT_EQ(number(noise, "weight"), 0);
  EXPECT_THAT(noise.notes, ElementsAre(HasSubstr("never split")));
  request.inputs["queries"] = points;
  request.parameters["allow_single_cluster"] = {true};
  request.wanted = {{"predicted_probabilities"}};
  const Outcome single = run_serial(request);
  EXPECT_EQ(number(single, "noise"), 0);
  EXPECT_EQ(std::ranges::count(output(single, "predicted_probabilities"), 1), kRows);
}

TEST(HdbscanAwkward, RowsThatOnlyThinOutAreAllNoise) {
  Request request = with(on_line({1, 2, 4, 8, 16, 32, 64}, {}), {2, 1});
  request.inputs["queries"] = matrix<double>(1, {1.5});
  const Outcome outcome = run_serial(request);
  EXPECT_THAT(output(outcome, "labels"), Each(-1));
  EXPECT_THAT(output(outcome, "probabilities"), Each(0));
  EXPECT_THAT(output(outcome, "predicted"), ElementsAre(-1));
  EXPECT_EQ(outcome.outputs.at("memberships").columns, 0);
}

TEST(HdbscanAwkward, DistancesWhoseReciprocalsOverflowGiveFiniteResults) {
  const Outcome outcome = run_serial(
      with(on_line({0, 1e-320, 1e-308, 2e-308, 3e-308, 1, 1, 1}, {{"metric", {"manhattan"}}}), {3, 1}));
  EXPECT_THAT(output(outcome, "labels"), ElementsAre(0, 0, 0, 0, 0, 1, 1, 1));
  for (const char* name : {"probabilities", "outlier_scores", "memberships"})
    EXPECT_THAT(output(outcome, name), Each(::testing::AllOf(::testing::Ge(0), ::testing::Le(1)))) << name;
}

void expect_refusal(const Request& request, const char* subject, const char* cause) {
  const Error error = error_of([&] { run_serial(request); });
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT) << cause;
  EXPECT_EQ(error.place().subject, subject) << cause;
  EXPECT_THAT(error.what(), HasSubstr(cause));
}

TEST(HdbscanRefuses, SizesThatMakeNoSense) {
  const std::vector<double> four{0, 1, 3, 7};
  expect_refusal(on_line(four, {}), "min_cluster_size", "min_cluster_size is 5, but there are only 4 rows");
  expect_refusal(on_line({}, {}), "points", "no rows");
  expect_refusal(with(on_line(four, {}), {2, 5}), "min_samples",
                 "min_samples is 5, but there are only 4 rows");
  expect_refusal(with(on_line(four, {}), {5, 2}), "min_cluster_size", "only 4 rows");
  expect_refusal(with(on_line(four, {}), {3, 2, false, 0, 2}), "max_cluster_size", "no cluster fits");
  expect_refusal(with(on_line(four, {}), {2, 2, false, kInfinity}), "selection_distance", "not finite");
}

TEST(HdbscanRefuses, SavedResultsThatDoNotFit) {
  Request request = with(on_line({0, 1, 3, 7}, {}), {2, 2});
  const Outcome saved = run_serial(request);
  const auto giving = [&](const char* name, const Value& value) {
    request.inputs[name] = value;
    return request;
  };
  expect_refusal(giving("core_distances", saved.outputs.at("core_distances")), "core_distances",
                 "saved tree");
  expect_refusal(giving("tree", matrix<double>(4, {0, 1, 1, 2})), "tree", "2 leaves, but there are 4 rows");
  expect_refusal(giving("tree", matrix<double>(4, {0, 1, 2, 2, 2, 3, 1, 2, 4, 5, 3, 4})), "tree",
                 "falls from 2 to 1");
  request.parameters["min_samples"] = {Index{3}};
  expect_refusal(giving("tree", saved.outputs.at("tree")), "core_distances", "is 1, but these points give 3");
  expect_refusal(giving("core_distances", column<double>({1, 1, -2, 4})), "core_distances", "not a distance");
  request.inputs.erase("core_distances");
  expect_refusal(giving("queries", matrix<double>(1, {2})), "queries", "core_distances and the min_samples");
  request.inputs.erase("points");
  expect_refusal(request, "queries", "Give the points");
}

TEST(HdbscanRefuses, MembershipsThatWouldNotFit) {
  Random random(7);
  Request request =
      with({{{"points", matrix(2, make_cells(Shape::kBlobs, 20000, 2, random))}}}, {2, 1, true});
  request.memory_bytes = 100'000'000;
  EXPECT_THAT(error_of([&] { run_serial(request); }).what(), HasSubstr("memberships of 20000 rows in"));
}

}  // namespace
}  // namespace trivet::tests
