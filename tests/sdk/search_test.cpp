// The extension "search", through the SDK's example and directly, against a plain search.
#include "trivet/search.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "tests/core/cli/command.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

// Few different values, so that rows tie and repeat.
Value random_rows(Index rows, Index columns) {
  std::mt19937 random(rows);
  const Value value = Value::matrix(TRIVET_FLOAT64, rows, columns);
  for (double& cell : value.cells<double>()) cell = 0.1 * static_cast<double>(random() % 12);
  return value;
}

std::vector<double> plain_scores(const Value& points, Index k) {
  std::vector<double> scores;
  for (Index row = 0; row < points.rows; ++row) {
    std::vector<double> distances;
    for (Index other = 0; other < points.rows; ++other) {
      double sum = 0;
      for (Index c = 0; c < points.columns; ++c)
        sum += (points(row, c) - points(other, c)) * (points(row, c) - points(other, c));
      if (other != row) distances.push_back(std::sqrt(sum));
    }
    std::sort(distances.begin(), distances.end());
    double sum = 0;
    for (Index i = 0; i < k; ++i) sum += distances[i];
    scores.push_back(sum / static_cast<double>(k));
  }
  return scores;
}

class SearchExtension : public OnEachBackend {
 protected:
  static Request with_search(Request request) {
    request.extension = [](const char* name) {
      const char* folder = backend() == "emulator" ? "emulator" : "lib/trivet";
      const char* pair = device(backend()).ordinal >= 0 ? ".cuda.so" : ".serial.so";
      return core::load_extension(build_folder() / folder / ("extension." + std::string(name) + pair));
    };
    return request;
  }

  static std::vector<double> scores(const Value& points, Index k, int threads = kThreads,
                                    const trivet_communicator& ranks = core::lone_communicator()) {
    static const auto kOutliers =
        core::load_algorithm(build_folder() / "test_plugins/sdk/outliers.serial.so");
    const Request request =
        with_search({.inputs = {{"points", points}}, .parameters = {{"k", {k}}}, .communicator = &ranks});
    EXPECT_GE(core::estimate(kOutliers, request, threads).bytes, 16 * points.rows * k);
    return cells(core::run(kOutliers, request, device(backend(), threads)).outputs.at("scores"));
  }

  // Searches rows that are no input of the call.
  void nearest(const Value& points, const Value& queries, const char* metric, Index k) {
    const trivet_value own_points = points.cells_abi();
    const trivet_value own_queries = queries.cells_abi();
    request_ = {sizeof request_, &own_points, &own_queries, metric, k};
    rows_.resize(queries.rows * k);
    distances_.resize(queries.rows * k);
    core::AlgorithmPlugin caller{};
    caller.abi.run = [](const trivet_call* call) {
      auto& test = *static_cast<SearchExtension*>(call->prepared);
      const auto* search = static_cast<const trivet_search*>(call->extension(call->self, TRIVET_SEARCH));
      return search->nearest(call, &test.request_, test.rows_.data(), test.distances_.data());
    };
    core::run(caller, with_search({.prepared = {this, [](void*) {}}}), device(backend()));
  }

  trivet_search_request request_{};
  std::vector<Index> rows_;
  std::vector<double> distances_;
};
TRIVET_ON_EACH_BACKEND(SearchExtension);

TEST_P(SearchExtension, GivesTheExampleThePlainScoresBitForBit) {
  for (const auto& [rows, columns, k] : {std::array<Index, 3>{2, 1, 1}, {900, 2, 7}, {500, 24, 3}}) {
    const Value points = random_rows(rows, columns);
    EXPECT_EQ(scores(points, k), plain_scores(points, k)) << rows << " x " << columns;
  }
}

TEST_P(SearchExtension, GivesEveryRankTheWholeAnswer) {
  const Value points = random_rows(301, 3);
  on_thread_ranks(3, [&](const trivet_communicator& ranks) {
    EXPECT_EQ(scores(points, 4, 1, ranks), plain_scores(points, 4));
  });
}

TEST_P(SearchExtension, TakesQueriesAndAMetricAndPutsTheLowerRowFirst) {
  nearest(matrix(2, {0, 0, 3, 4, 4, 3, 9, 9}), matrix<float>(2, {4, 4, 0, 1}), "manhattan", 2);
  EXPECT_EQ(rows_, (std::vector<Index>{1, 2, 0, 1}));
  EXPECT_EQ(distances_, (std::vector<double>{1, 1, 1, 6}));
}

TEST_P(SearchExtension, RefusesABadRequestWithItsCause) {
  const Value points = matrix<float>(1, {1, 2, 3});
  const auto refusal = [&](const Value& queries, const char* metric, Index k) -> std::string {
    return error_of([&] { nearest(points, queries, metric, k); }).what();
  };
  EXPECT_TRUE(holds(refusal(points, nullptr, 4), "k is 4"));
  EXPECT_TRUE(holds(refusal(points, nullptr, 0), "k is 0"));
  EXPECT_TRUE(holds(refusal(points, "near", 1), "no metric \"near\""));
  EXPECT_TRUE(holds(refusal(matrix(2, {1, 2}), nullptr, 1), "the queries have 2 columns"));
  EXPECT_TRUE(holds(refusal(matrix<float>(1, {1, NAN}), nullptr, 1), "queries whose row 1 is not finite"));
  EXPECT_TRUE(holds(refusal(Value::sparse(1, 1, 0), nullptr, 1), "other than a dense matrix"));
}

TEST_F(Command, FindsAnExtensionByItsFileAndNamesABrokenOne) {
  write("p.csv", "x\n0\n1\n3\n30\n");
  const std::string step = "outliers --plugin-dir \"$ODD/../sdk\" --points p.csv ";
  trivet(step + "--k 2 --backend tbb --save scores=s.csv");
  EXPECT_EQ(read("s.csv"), "scores\n2\n1.5\n2.5\n28\n");
  expect_failure(step + "--k 4", 2, {"--k: k is 4"});
  EXPECT_FALSE(holds(trivet("list"), "extension"));
  EXPECT_TRUE(holds(trivet("verify \"$ODD/../sdk/outliers.serial.so\""), "7 passed"));
  EXPECT_TRUE(holds(trivet("verify extension.search.serial"), "2 passed"));
  write("broken/extension.search.serial.so", "not a library");
  expect_failure(step + "--k 2 --plugin-dir broken", 2,
                 {"broken/extension.search.serial.so: cannot be loaded"});
}

}  // namespace
}  // namespace trivet::tests
