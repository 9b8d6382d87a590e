// Every output against the all-pairs reference, on seeded inputs.
#include <cmath>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/single_linkage/reference.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using kernels::Random;

enum class Shape { kUniform, kLattice, kCopies, kNested, kFarApart, kChain };
constexpr std::array kShapes{Shape::kUniform, Shape::kLattice,  Shape::kCopies,
                             Shape::kNested,  Shape::kFarApart, Shape::kChain};

// The cells lie from 1 to 90, which every metric takes.
std::vector<double> make_cells(Shape shape, Index rows, Index columns, Random& random) {
  std::vector<double> cells;
  const auto whole = [&](Index count) { return static_cast<double>(random.below(count)); };
  const auto side = std::max<Index>(
      2, std::lround(std::pow(2.0 * static_cast<double>(rows), 1.0 / static_cast<double>(columns))));
  for (Index row = 0; row < rows; ++row) {
    const Index earlier = random.below(std::min<Index>(row, shape == Shape::kCopies ? 12 : row));
    const bool copied = row > 0 && random.below(2) == 0;
    const double spread = std::pow(0.5, whole(10));
    const double along = whole(2 * rows) / static_cast<double>(2 * rows);
    for (Index c = 0; c < columns; ++c) {
      const double old = row > 0 ? cells[earlier * columns + c] : 45;
      double cell = 1 + 89 * random.uniform();
      if (shape == Shape::kLattice) cell = 1 + whole(side) / 64;
      if (shape == Shape::kCopies && copied) cell = old;
      if (shape == Shape::kNested) cell = old + 4 * spread * (random.uniform() - 0.5);
      if (shape == Shape::kFarApart) cell = 1 + static_cast<double>((earlier + c) % 5 * 20) + cell * 1e-6;
      if (shape == Shape::kChain) cell = 45 + 40 * std::sin(along * static_cast<double>(c + 1));
      cells.push_back(cell);
    }
  }
  return cells;
}

// Bit i of `mix` sets limit i. Limits on distance are distances that occur, so that they are met exactly.
LinkageLimits draw_limits(int mix, const ReferenceLinkage& reference, Random& random) {
  const auto rows = static_cast<double>(reference.table().rows);
  const auto count = [&] { return std::lround(std::pow(rows, random.uniform())); };
  LinkageLimits limits;
  if ((mix & 1) != 0) limits.min_clusters = count();
  if ((mix & 2) != 0) limits.max_distance = reference.quantile(std::pow(random.uniform(), 4));
  if ((mix & 4) != 0) limits.max_size = count();
  if ((mix & 8) != 0) limits.max_diameter = reference.quantile(std::pow(random.uniform(), 2));
  return limits;
}

Request with_limits(Request request, const LinkageLimits& limits) {
  if (limits.min_clusters > 1) request.parameters["min_clusters"] = {limits.min_clusters};
  if (limits.max_distance < kInfinity) request.parameters["max_distance"] = {limits.max_distance};
  if (limits.max_size < LinkageLimits().max_size) request.parameters["max_size"] = {limits.max_size};
  if (limits.max_diameter < kInfinity) request.parameters["max_diameter"] = {limits.max_diameter};
  return request;
}

void expect_equal(const Outcome& outcome, const Linkage& expected) {
  ASSERT_EQ(cells(outcome.outputs.at("edges")), expected.edges);
  EXPECT_EQ(cells(outcome.outputs.at("labels")), expected.labels);
  EXPECT_EQ(cells(outcome.outputs.at("tree")), expected.tree);
  EXPECT_EQ(number(outcome, "clusters"), expected.clusters);
  EXPECT_EQ(number(outcome, "weight"), expected.weight);
}

struct Problem {
  Request request;
  ReferenceLinkage reference;
};

Problem points_problem(Shape shape, Index rows, Index columns, const std::string& metric, Random& random) {
  std::vector<double> cells = make_cells(shape, rows, columns, random);
  Value points = matrix(columns, cells);
  if (random.below(2) == 0) {
    const std::vector<float> narrow(cells.begin(), cells.end());
    cells.assign(narrow.begin(), narrow.end());
    points = matrix(columns, narrow);
  }
  return {{.inputs = {{"points", points}}, .parameters = {{"metric", {metric}}}},
          ReferenceLinkage(all_pairs(cells, columns, metric))};
}

// Few values, zeros among them, that break the triangle inequality.
Problem distances_problem(Index rows, Index values, trivet_kind kind, Random& random) {
  PairTable table{.rows = static_cast<std::size_t>(rows), .keys = std::vector<double>(rows * rows)};
  std::vector<double> condensed;
  for (Index a = 0; a < rows; ++a) {
    for (Index b = a + 1; b < rows; ++b) {
      condensed.push_back(static_cast<double>(random.below(values)));
      table.keys[a * rows + b] = table.keys[b * rows + a] = condensed.back();
    }
  }
  table.distances = table.keys;
  const Value distances = Value::distances(kind, TRIVET_FLOAT64, rows);
  std::ranges::copy(kind == TRIVET_SQUARE ? table.keys : condensed, distances.cells<double>().begin());
  return {{.inputs = {{"distances", distances}}}, ReferenceLinkage(table)};
}

// Each row has one of a few categories in each of its features, as a one in a column for that category.
Problem one_hot_problem(Index rows, Index features, Index categories, const std::string& metric,
                        Random& random) {
  const Index columns = features * categories;
  std::vector<double> cells(rows * columns);
  for (Index i = 0; i < rows * features; ++i) cells[i * categories + random.below(categories)] = 1;
  return {{.inputs = {{"points", matrix(columns, cells)}}, .parameters = {{"metric", {metric}}}},
          ReferenceLinkage(all_pairs(cells, columns, metric))};
}

class SingleLinkage : public OnEachBackend {
 protected:
  static void check(const Problem& problem, const LinkageLimits& limits) {
    SCOPED_TRACE(testing::Message() << "min_clusters " << limits.min_clusters << ", max_distance "
                                    << limits.max_distance << ", max_size " << limits.max_size
                                    << ", max_diameter " << limits.max_diameter);
    const Linkage expected = problem.reference.under(limits);
    Request request = with_limits(problem.request, limits);
    expect_equal(run("single-linkage", request), expected);
    if (backend() != "serial") return;
    // With no memory to spare, rounds end early and wide clusters stay open.
    request.memory_bytes = core::estimate(plugin("single-linkage", "serial"), request, 1).bytes;
    expect_equal(run("single-linkage", request), expected);
  }
  void check_every_mix(const Problem& problem) {
    for (int mix = 0; mix < 16 && !HasFailure(); ++mix)
      check(problem, draw_limits(mix, problem.reference, random_));
  }

  // Each backend gets inputs of its own, and so does each --gtest_random_seed of a shuffled run.
  Random random_{std::hash<std::string>()(backend()) +
                 (GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0)};
};
TRIVET_ON_EACH_BACKEND(SingleLinkage);

TEST_P(SingleLinkage, EqualsTheReferenceUnderEveryMetricAndMixOfLimits) {
  for (const std::string metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine"}) {
    for (const Shape shape : kShapes) {
      const Index columns = metric == "haversine" ? 2 : std::array{1, 2, 3, 7, 25}[random_.below(5)];
      const Index rows = 2 + random_.below(250);
      SCOPED_TRACE(testing::Message()
                   << metric << ", shape " << static_cast<int>(shape) << ", " << rows << " x " << columns);
      check_every_mix(points_problem(shape, rows, columns, metric, random_));
    }
  }
}

// These are large enough for several rounds, for sleeping clusters and for scouts.
TEST_P(SingleLinkage, EqualsTheReferenceWhereClustersGrowLarge) {
  for (const Shape shape : kShapes) {
    const Index columns = std::array{2, 6, 25}[random_.below(3)];
    SCOPED_TRACE(testing::Message() << "shape " << static_cast<int>(shape) << ", " << columns << " columns");
    const Problem problem = points_problem(shape, 900, columns, "euclidean", random_);
    check(problem, {});
    check(problem, {.max_size = 7});
    check(problem, {.max_size = 130 + random_.below(500)});
    check(problem, {.max_diameter = problem.reference.quantile(0.15)});
    check(problem, {.max_size = 300, .max_diameter = problem.reference.quantile(0.6)});
    check(problem, {.max_diameter = problem.reference.quantile(0.99)});
  }
}

TEST_P(SingleLinkage, EqualsTheReferenceOnGivenDistances) {
  for (const Index values : {1, 3, 40, 100000}) {
    for (const trivet_kind kind : {TRIVET_SQUARE, TRIVET_CONDENSED}) {
      SCOPED_TRACE(testing::Message() << values << " values, kind " << kind);
      check_every_mix(distances_problem(2 + random_.below(200), values, kind, random_));
    }
  }
}

TEST_P(SingleLinkage, TakesDistancesOfAnyTypeAndOrder) {
  Problem problem = distances_problem(150, 1000, TRIVET_SQUARE, random_);
  const Value given = problem.request.inputs.at("distances");
  const auto check = [&]<class T>(T /*cell*/, trivet_dtype dtype, bool by_columns) {
    Value copy = Value::distances(TRIVET_SQUARE, dtype, given.rows);
    std::ranges::copy(given.cells<double>(), copy.cells<T>().begin());
    if (by_columns) std::swap(copy.row_stride, copy.column_stride);
    problem.request.inputs.at("distances") = copy;
    expect_equal(run_on(backend(), "single-linkage", problem.request), problem.reference.under({}));
  };
  check(0.0F, TRIVET_FLOAT32, false);
  check(Index{0}, TRIVET_INT64, false);
  check(0.0, TRIVET_FLOAT64, true);
}

// Far more pairs tie than a list holds, with clusters that are full, asleep, closed or made of equal rows.
TEST_P(SingleLinkage, EqualsTheReferenceWhereMostDistancesTie) {
  for (const Problem& problem :
       {one_hot_problem(400, 10, 2, "chebyshev", random_), one_hot_problem(300, 1, 200, "euclidean", random_),
        one_hot_problem(500, 2, 30, "manhattan", random_), distances_problem(300, 1, TRIVET_SQUARE, random_),
        distances_problem(400, 2, TRIVET_CONDENSED, random_),
        distances_problem(400, 4, TRIVET_SQUARE, random_)}) {
    for (const std::int64_t size : {2, 3, 5, 40, 150}) {
      check(problem, {.max_size = size});
      check(problem, {.max_size = size, .max_diameter = problem.reference.quantile(random_.uniform())});
    }
    check_every_mix(problem);
  }
}

// Too many rows for the reference, and enough for every pass to be divided among threads.
TEST_P(SingleLinkage, BothMethodsAndAllThreadCountsAgreeOnManyRows) {
  const Request request{.inputs = {{"points", matrix(3, make_cells(Shape::kNested, 20000, 3, random_))}}};
  const auto edges = [&](const std::string& on, const LinkageLimits& limits, int threads) {
    return cells(run_on(on, "single-linkage", with_limits(request, limits), threads).outputs.at("edges"));
  };
  EXPECT_TRUE(edges(backend(), {}, kThreads) == edges(backend(), {.max_diameter = 1e9}, kThreads));
  const LinkageLimits limits{.max_size = 3000, .max_diameter = 2};
  EXPECT_TRUE(edges(backend(), limits, kThreads) == edges("serial", limits, 1));
}

TEST_P(SingleLinkage, EveryRankHasTheWholeAnswer) {
  for (const Problem& problem : {points_problem(Shape::kNested, 400, 25, "euclidean", random_),
                                 points_problem(Shape::kFarApart, 300, 2, "manhattan", random_),
                                 points_problem(Shape::kUniform, 3, 2, "euclidean", random_),
                                 one_hot_problem(200, 10, 2, "chebyshev", random_),
                                 distances_problem(100, 50, TRIVET_CONDENSED, random_)}) {
    for (const auto& [ranks, mix] : {std::pair{2, 0}, {3, 4}, {5, 8}, {2, 15}}) {
      const LinkageLimits limits = draw_limits(mix, problem.reference, random_);
      const Linkage expected = problem.reference.under(limits);
      for (const Outcome& outcome :
           run_on_ranks(ranks, backend(), "single-linkage", with_limits(problem.request, limits))) {
        expect_equal(outcome, expected);
      }
    }
  }
}

TEST_P(SingleLinkage, LabelsAloneAreThoseOfAFullRun) {
  Problem problem = points_problem(Shape::kLattice, 200, 3, "euclidean", random_);
  problem.request.wanted = {"labels"};
  for (int mix = 0; mix < 16; ++mix) {
    const LinkageLimits limits = draw_limits(mix, problem.reference, random_);
    const Outcome outcome = run("single-linkage", with_limits(problem.request, limits));
    const Linkage expected = problem.reference.under(limits);
    EXPECT_EQ(cells(outcome.outputs.at("labels")), expected.labels);
    EXPECT_EQ(number(outcome, "weight"), expected.weight);
  }
}

TEST(SingleLinkageTargets, EachSimdTargetEqualsTheReference) {
  Random random(1);
  for (const Problem& problem : {points_problem(Shape::kNested, 600, 2, "euclidean", random),
                                 points_problem(Shape::kNested, 600, 25, "euclidean", random),
                                 distances_problem(301, 1000, TRIVET_CONDENSED, random)}) {
    for (const int mix : {0, 4, 8}) {
      const LinkageLimits limits = draw_limits(mix, problem.reference, random);
      const Linkage expected = problem.reference.under(limits);
      on_each_simd_target([&] {
        expect_equal(run_on("serial", "single-linkage", with_limits(problem.request, limits)), expected);
      });
    }
  }
}

TEST(Cut, GivesWhatStoppingThereWouldHave) {
  Random random(2);
  for (const Shape shape : kShapes) {
    const Problem problem = points_problem(shape, 150, 3, "euclidean", random);
    for (int mix = 0; mix < 16; ++mix) {
      const LinkageLimits limits = draw_limits(mix, problem.reference, random);
      const Linkage whole =
          problem.reference.under({.max_size = limits.max_size, .max_diameter = limits.max_diameter});
      const Request request =
          with_limits({.inputs = {{"tree", matrix(4, whole.tree)}}},
                      {.min_clusters = limits.min_clusters, .max_distance = limits.max_distance});
      const Linkage expected = problem.reference.under(limits);
      if (limits.min_clusters > 1 && limits.min_clusters < std::lround(whole.clusters) &&
          expected.clusters == whole.clusters) {
        EXPECT_EQ(error_of([&] { run_on("serial", "cut", request); }).place().subject, "min_clusters");
        continue;
      }
      const Outcome cut = run_on("serial", "cut", request);
      EXPECT_EQ(cells(cut.outputs.at("labels")), expected.labels);
      EXPECT_EQ(number(cut, "clusters"), expected.clusters);
    }
  }
}

}  // namespace
}  // namespace trivet::tests
