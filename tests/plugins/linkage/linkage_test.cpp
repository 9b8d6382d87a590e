// The step `linkage` against the reference, on seeded inputs with ties and equal rows.
#include <array>
#include <cmath>
#include <map>
#include <tuple>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/linkage/reference.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using kernels::Random;

constexpr std::array kMethods{"ward", "average", "complete"};

constexpr Index kLittleMemory = 1 << 18;

enum class Shape { kUniform, kLattice, kTenths, kCopies, kHubs, kFarApart, kChain };

// The cells lie from 1 to 90, which every metric takes. But for tenths they are multiples of 2^-16, so that
// the reference has their squared distances exactly.
std::vector<double> make_cells(Shape shape, Index rows, Index columns, Random& random) {
  std::vector<double> cells;
  const auto whole = [&](Index count) { return static_cast<double>(random.below(count)); };
  const auto side = std::max<Index>(
      2, std::lround(std::pow(1.5 * static_cast<double>(rows), 1.0 / static_cast<double>(columns))));
  for (Index row = 0; row < rows; ++row) {
    const Index earlier = random.below(std::max<Index>(1, std::min<Index>(row, 40)));
    const bool copied = row > 0 && random.below(3) == 0;
    const double spread = std::pow(random.uniform(), 2);
    const double step = static_cast<double>(row * 7 % rows) / static_cast<double>(rows);
    for (Index c = 0; c < columns; ++c) {
      double cell = 1 + 89 * random.uniform();
      if (shape == Shape::kLattice) cell = 1 + whole(side) / 64;
      if (shape == Shape::kCopies && copied) cell = cells[earlier * columns + c];
      if (shape == Shape::kHubs) cell = 20 + static_cast<double>(earlier % 3 * 25) + spread * (cell - 45) / 3;
      if (shape == Shape::kFarApart) cell = 1 + static_cast<double>((earlier + c) % 5 * 20) + cell / 1024;
      if (shape == Shape::kChain) cell = 1 + 88 * step * step;
      cells.push_back(shape == Shape::kTenths ? 1 + whole(side) / 10 : std::round(cell * 0x1p16) / 0x1p16);
    }
  }
  return cells;
}

PairTable squared_distances(const std::vector<double>& cells, std::size_t columns) {
  PairTable table{.rows = cells.size() / columns};
  table.keys.resize(table.rows * table.rows);
  for (std::size_t pair = 0; pair < table.keys.size(); ++pair) {
    for (std::size_t c = 0; c < columns; ++c) {
      const double difference =
          cells[pair / table.rows * columns + c] - cells[pair % table.rows * columns + c];
      table.keys[pair] += difference * difference;
    }
  }
  return table;
}

struct Problem {
  std::string name;
  Request request;
  std::vector<double> tree;
};

Problem points_problem(const std::string& method, const std::string& metric, Shape shape, Index rows,
                       Index columns) {
  Random random(rows + columns);
  const std::vector<double> cells = make_cells(shape, rows, columns, random);
  const bool narrow = shape != Shape::kTenths && columns % 2 == 1;  // float32 holds those cells too
  return {
      method + " " + metric + " of shape " + std::to_string(static_cast<int>(shape)) + " in " +
          std::to_string(columns),
      {.inputs = {{"points", narrow ? matrix(columns, std::vector<float>(cells.begin(), cells.end()))
                                    : matrix(columns, cells)}},
       .parameters = {{"method", {method}}, {"metric", {metric}}}},
      reference_tree(method == "ward" ? squared_distances(cells, columns) : all_pairs(cells, columns, metric),
                     method)};
}

template <class Distance>
Problem distances_problem(const std::string& method, const std::string& name, Index rows,
                          const Distance& distance) {
  PairTable table{.rows = static_cast<std::size_t>(rows), .distances = std::vector<double>(rows * rows)};
  std::vector<double> condensed;
  for (Index a = 0; a < rows; ++a) {
    for (Index b = a + 1; b < rows; ++b)
      table.distances[a * rows + b] = table.distances[b * rows + a] = condensed.emplace_back(distance(a, b));
  }
  for (const double cell : table.distances) table.keys.push_back(method == "ward" ? cell * cell : cell);
  Value given = rows % 2 == 0 ? matrix(rows, table.distances) : column(condensed);
  given.kind = rows % 2 == 0 ? TRIVET_SQUARE : TRIVET_CONDENSED;
  given.rows = given.columns = rows;
  return {method + " of " + name,
          {.inputs = {{"distances", given}}, .parameters = {{"method", {method}}, {"euclidean", {true}}}},
          reference_tree(table, method)};
}

// Each has enough rows for several searches before its matrix.
std::vector<Problem> make_problems() {
  std::vector<Problem> problems;
  for (const std::string method : kMethods) {
    for (const auto& [shape, rows, columns] :
         std::vector<std::tuple<Shape, Index, Index>>{{Shape::kUniform, 1100, 2},
                                                      {Shape::kLattice, 900, 3},
                                                      {Shape::kLattice, 700, 12},
                                                      {Shape::kCopies, 900, 5},
                                                      {Shape::kHubs, 900, 21},
                                                      {Shape::kFarApart, 600, 2},
                                                      {Shape::kChain, 600, 1}})
      problems.push_back(points_problem(method, "euclidean", shape, rows, columns));
    Random random(5);
    problems.push_back(distances_problem(
        method, "few values", 501, [&](Index, Index) { return static_cast<double>(random.below(40)); }));
    problems.push_back(distances_problem(method, "equal distances", 300, [](Index, Index) { return 3.0; }));
    problems.push_back(distances_problem(method, "one growing cluster", 400,
                                         [](Index, Index b) { return static_cast<double>(b); }));
    if (method == "ward") continue;
    problems.push_back(points_problem(method, "euclidean", Shape::kTenths, 700, 3));
    problems.push_back(points_problem(method, "manhattan", Shape::kTenths, 700, 4));
    problems.push_back(points_problem(method, "chebyshev", Shape::kLattice, 600, 7));
    problems.push_back(points_problem(method, "cosine", Shape::kCopies, 900, 6));
    problems.push_back(points_problem(method, "haversine", Shape::kCopies, 900, 2));
  }
  // Its last clusters have several tiles each.
  problems.push_back(points_problem("complete", "manhattan", Shape::kUniform, 1800, 2));
  // Its large clusters have several tiles each.
  problems.push_back(points_problem("average", "euclidean", Shape::kHubs, 1600, 30));
  // With no memory to spare, the matrix comes as late as it can.
  for (Problem& problem : problems) problem.request.memory_bytes = kLittleMemory;
  return problems;
}

const std::vector<Problem>& problems() {
  static const std::vector<Problem> all = make_problems();
  return all;
}

std::vector<double> tree_of(const Outcome& outcome) { return cells(outcome.outputs.at("tree")); }

void expect_tree(const std::vector<double>& tree, const std::vector<double>& expected) {
  ASSERT_EQ(tree.size(), expected.size());
  for (std::size_t i = 0; i < tree.size(); ++i)
    ASSERT_NEAR(tree[i], expected[i], i % 4 == 2 ? 1e-15 * expected[i] : 0) << "in merge " << i / 4;
  for (std::size_t i = 6; i < tree.size(); i += 4) ASSERT_LE(tree[i - 4], tree[i]);
}

Request with(Request request, const std::string& name, const Scalar& value) {
  request.parameters[name] = {value};
  return request;
}

class Linkage : public OnEachBackend {};
TRIVET_ON_EACH_BACKEND(Linkage);

TEST_P(Linkage, MakesTheMergesOfTheDefinitionWithTheBitsOfOneThreadAndAnyMemory) {
  // The emulator is slow, and leaves given distances to the host.
  const std::size_t step = backend() == kEmulator ? 3 : 1;
  for (std::size_t i = 0; i < problems().size(); i += step) {
    const Problem& problem = problems()[i];
    SCOPED_TRACE(problem.name);
    const std::vector<double> tree = tree_of(run("linkage", problem.request));
    expect_tree(tree, problem.tree);
    Request roomy = problem.request;
    roomy.memory_bytes = Request().memory_bytes;
    EXPECT_TRUE(tree == tree_of(run_on("serial", "linkage", roomy)));
  }
}

TEST_P(Linkage, TakesAnyFewRows) {
  for (const std::string method : kMethods) {
    for (const Index rows : {1, 2, 3, 9, 65}) {
      const Problem problem = points_problem(method, "euclidean", Shape::kLattice, rows, 2);
      expect_tree(tree_of(run("linkage", problem.request)), problem.tree);
    }
  }
}

TEST(Linkages, HaveTheSameBitsOnEverySimdTargetAndNumberOfRanks) {
  for (std::size_t i = 0; i < problems().size(); i += 2) {
    const Problem& problem = problems()[i];
    SCOPED_TRACE(problem.name);
    const std::vector<double> tree = tree_of(run_on("serial", "linkage", problem.request));
    on_each_simd_target([&] { EXPECT_TRUE(tree == tree_of(run_on("serial", "linkage", problem.request))); });
    for (const Outcome& outcome : run_on_ranks(i % 4 == 0 ? 3 : 2, "serial", "linkage", problem.request))
      EXPECT_TRUE(tree == tree_of(outcome));
  }
}

TEST(Linkages, DoNotChangeUnderALargeOffset) {
  for (const std::string method : kMethods) {
    Problem problem = points_problem(method, "euclidean", Shape::kHubs, 800, 4);
    const std::vector<double> tree = tree_of(run_on("serial", "linkage", problem.request));
    for (double& cell : problem.request.inputs.at("points").cells<double>()) cell += 1e11;  // it loses no bit
    EXPECT_TRUE(tree == tree_of(run_on("serial", "linkage", problem.request))) << method;
  }
}

TEST(Linkages, ScaleWithTheirRowsToTheEndsOfTheRange) {
  for (const std::string method : kMethods) {
    for (const double scale : {0x1p-436, 0x1p470}) {
      Problem problem = points_problem(method, "euclidean", Shape::kHubs, 300, 6);
      for (double& cell : problem.request.inputs.at("points").cells<double>()) cell *= scale;
      for (std::size_t i = 2; i < problem.tree.size(); i += 4) problem.tree[i] *= scale;
      problem.request.memory_bytes = kLittleMemory;
      expect_tree(tree_of(run_on("serial", "linkage", problem.request)), problem.tree);
    }
  }
}

TEST(Linkages, HaveTheSameBitsWhereGivenDistancesSpanTooManyForExactSums) {
  Random random(1);
  std::vector<double> condensed(400 * 399 / 2);
  for (double& cell : condensed)
    cell = random.below(100) > 0 ? std::array{0.1, 0.1, 0.7}[random.below(3)]
                                 : std::array{1e-20, 1e-40}[random.below(2)] / 3;
  Value given = column(condensed);
  given.kind = TRIVET_CONDENSED;
  given.rows = given.columns = 400;
  Request request{{{"distances", given}}, {{"method", {"average"}}}};
  const std::vector<double> tree = tree_of(run_on("serial", "linkage", request));
  request.memory_bytes = kLittleMemory;
  EXPECT_TRUE(tree == tree_of(run_on("openmp", "linkage", request)));
  EXPECT_TRUE(tree == tree_of(run_on_ranks(2, "serial", "linkage", request).back()));
}

TEST(Linkages, StopWhereCutDoes) {
  for (std::size_t i = 1; i < problems().size(); i += 2) {
    const Problem& problem = problems()[i];
    SCOPED_TRACE(problem.name);
    const Outcome whole = run_on("serial", "linkage", with(problem.request, "min_clusters", Index{7}));
    const std::vector<double> tree = tree_of(whole);
    expect_tree(tree, problem.tree);
    const Request cut{.inputs = {{"tree", whole.outputs.at("tree")}}};
    const auto labels = [](const Outcome& outcome) { return cells(outcome.outputs.at("labels")); };
    EXPECT_EQ(labels(whole), labels(run_on("serial", "cut", with(cut, "min_clusters", Index{7}))));

    // A limit that a merge meets exactly.
    const double limit = tree[tree.size() / 4 * (i % 5) / 5 * 4 + 2];
    const Outcome stopped = run_on("serial", "linkage", with(problem.request, "max_distance", limit));
    EXPECT_EQ(labels(stopped), labels(run_on("serial", "cut", with(cut, "max_distance", limit))));
    const std::vector<double> low = tree_of(stopped);
    double weight = 0;
    for (std::size_t cell = 2; cell < tree.size(); cell += 4) {
      ASSERT_EQ(low[cell], tree[cell] <= limit ? tree[cell] : kInfinity);
      weight += tree[cell] <= limit ? tree[cell] : 0;
    }
    EXPECT_NEAR(number(stopped, "weight"), weight, 1e-12 * weight);
  }
}

// Pair by pair, these would be twenty billion distances.
TEST(Linkages, CountEqualRowsWithoutMeasuringThem) {
  constexpr Index kRows = 200'000;
  std::vector<double> cells(kRows);
  for (Index row = 0; row < kRows; ++row) cells[row] = std::array{0, 0, 1, 5}[row % 4];
  const std::map<std::string, double> tops{
      {"ward", std::sqrt(kRows * 3.0 / 8) * 14 / 3}, {"average", 14.0 / 3}, {"complete", 5}};
  for (const auto& [method, top] : tops) {
    const std::vector<double> tree =
        tree_of(run_on("serial", "linkage", {{{"points", matrix(1, cells)}}, {{"method", {method}}}}));
    EXPECT_EQ(std::vector(tree.begin(), tree.begin() + 8), (std::vector<double>{0, 1, 0, 2, 4, kRows, 0, 3}));
    EXPECT_EQ(tree[tree.size() - 10], 0);
    EXPECT_DOUBLE_EQ(tree[tree.size() - 2], top);
  }
}

TEST(Linkages, RefuseWardsMethodWithoutEuclideanDistances) {
  const auto refusal = [](const Request& request) {
    const Error error = error_of([&] { run_on("serial", "linkage", request); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    return std::string(error.what());
  };
  const Request points = points_problem("ward", "euclidean", Shape::kUniform, 5, 2).request;
  for (const std::string metric : {"manhattan", "chebyshev", "cosine", "haversine"})
    EXPECT_NE(refusal(with(points, "metric", metric)).find("cannot take \"" + metric), std::string::npos);
  Request given = distances_problem("ward", "", 4, [](Index, Index) { return 1.0; }).request;
  EXPECT_NE(refusal(with(given, "euclidean", false)).find("set euclidean = true"), std::string::npos);
  given.inputs.at("distances").cells<double>()[6] = given.inputs.at("distances").cells<double>()[9] = 1e-170;
  EXPECT_NE(refusal(given).find("1e-170 is too small"), std::string::npos);
}

TEST(Linkages, ReportProgressThatNeverFallsAndStopWhenAsked) {
  Request request = points_problem("average", "euclidean", Shape::kHubs, 900, 21).request;
  request.memory_bytes = kLittleMemory;
  std::map<std::string, double> shares;
  request.progress = [&](const char* stage, double done, double total) {
    if (stage == nullptr) return false;
    EXPECT_LE(done, total) << stage;
    EXPECT_GE(done / total, shares[stage]) << stage;
    shares[stage] = done / total;
    return false;
  };
  run_on("serial", "linkage", request);
  EXPECT_GT(shares["merging"], 0);
  EXPECT_EQ(shares["measuring"], 1);
  request.progress = [](const char* stage, double, double) {
    return stage != nullptr && std::string(stage) == "merging";
  };
  EXPECT_EQ(error_of([&] { run_on("serial", "linkage", request); }).status(), TRIVET_STOPPED);
}

}  // namespace
}  // namespace trivet::tests
