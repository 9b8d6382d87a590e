// What all steps that take a metric or given distances must agree on.
#include <gmock/gmock.h>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Parameters = decltype(Request::parameters);

Value square_of(Value cells) {
  cells.kind = TRIVET_SQUARE;
  return cells;
}

class EveryStep : public OnEachBackend {
 protected:
  static Outcome by_cosine(const std::string& algorithm, Request request) {
    request.parameters["metric"] = {"cosine"};
    return run(algorithm, request);
  }

  // Both requests name the rows to cluster. Every output and figure must be the same.
  static void expect_alike(const Request& one, const Request& other, Index rows) {
    std::vector<double> thirds(rows);
    for (Index row = 0; row < rows; ++row) thirds[row] = static_cast<double>(row % 3);
    const auto outcome_of = [&](Request request, const std::string& algorithm, const Parameters& more) {
      request.parameters.insert(more.begin(), more.end());
      if (algorithm == "silhouette") request.inputs["labels"] = number_labels(thirds);
      return run(algorithm, request);
    };
    for (const auto& [algorithm, more] :
         std::vector<std::pair<std::string, Parameters>>{{"single-linkage", {}},
                                                         {"single-linkage", {{"max_size", {Index{4}}}}},
                                                         {"single-linkage", {{"max_diameter", {1.0}}}},
                                                         {"kmedoids", {{"k", {Index{3}}}}},
                                                         {"silhouette", {}}}) {
      SCOPED_TRACE(algorithm);
      const Outcome first = outcome_of(one, algorithm, more);
      const Outcome second = outcome_of(other, algorithm, more);
      for (const auto& [name, output] : first.outputs)
        EXPECT_EQ(cells(output), cells(second.outputs.at(name))) << name;
      EXPECT_EQ(first.figures, second.figures);
    }
  }
};
TRIVET_ON_EACH_BACKEND(EveryStep);

// Every seventh row is zeros. The others' cells are mostly positive, so that they lie on both sides of 1.
Value documents(Index rows, Index columns) {
  kernels::Random random(columns);
  std::vector<float> words(rows * columns);
  for (Index i = 0; i < rows * columns; ++i)
    words[i] = i / columns % 7 == 3 ? 0 : static_cast<float>(random.uniform() - 0.4);
  return matrix(columns, words);
}

TEST_P(EveryStep, PutsAZeroRowAtOneFromOthersAndAtZeroFromItsLike) {
  constexpr Index kRows = 150;
  for (const Index columns : {2, 4, 40}) {
    const Value points = documents(kRows, columns);
    const Value square = by_cosine("distances", {.inputs = {{"points", points}}}).outputs.at("distances");
    for (Index zero = 3; zero < kRows; zero += 7) {
      for (Index row = 0; row < kRows; ++row) ASSERT_EQ(square(row, zero), row % 7 == 3 ? 0 : 1);
    }
    expect_alike({{{"points", points}}, {{"metric", {"cosine"}}}}, {.inputs = {{"distances", square}}},
                 kRows);
  }
}

TEST_P(EveryStep, TakesAnEmptyDocument) {
  const Request request{.inputs = {{"points", matrix(2, {0, 0, 1.0, 0})}}};
  const Request nearest{request.inputs, {{"k", {Index{1}}}}};
  EXPECT_THAT(cells(by_cosine("neighbors", nearest).outputs.at("distances")), ElementsAre(1, 1));
  EXPECT_EQ(number(by_cosine("laplacian", nearest), "components"), 1);
  EXPECT_EQ(number(by_cosine("kmedoids", nearest), "loss"), 1);
  EXPECT_EQ(number(by_cosine("single-linkage", {request.inputs, {{"max_distance", {1.0}}}}), "weight"), 1);
  Request vote = nearest;
  vote.inputs["labels"] = number_labels({5, 6});
  EXPECT_THAT(cells(by_cosine("knn", vote).outputs.at("labels")), ElementsAre(6, 5));
}

TEST_P(EveryStep, ForgivesRoundingInOneMinusCorrelation) {
  const Value given =
      square_of(matrix(3, {0, 0.061916848035313943, 0.63436378793643478,  //
                           0.061916848035313943, 0, 0.34830537645846626,  //
                           0.63436378793643478, 0.34830537645846638, 2.2204460492503131e-16}));
  const Value tree = run("single-linkage", {.inputs = {{"distances", given}}}).outputs.at("tree");
  EXPECT_THAT(tree(0, 2), DoubleNear(0.0619168, 1e-7));
  EXPECT_THAT(tree(1, 2), DoubleNear(0.3483054, 1e-7));
}

// Rows that are 70 apart are the same place, and rounding leaves their distance up to three units from 0.
template <class T>
std::vector<T> places_on_a_line(Index rows, double unit) {
  std::vector<T> cells(rows * rows);
  kernels::Random random(3);
  for (Index i = 0; i < rows * rows; ++i) {
    const Index a = i / rows;
    const Index b = i % rows;
    const auto error = static_cast<double>(a < b ? -random.below(4) : random.below(7) - 3) * unit;
    cells[i] = static_cast<T>(a % 70 == b % 70 ? error : std::abs(std::sqrt(a % 70) - std::sqrt(b % 70)) / 5);
  }
  return cells;
}

TEST_P(EveryStep, ReadsRoundingBelowZeroAndOnTheDiagonalAsZero) {
  constexpr Index kRows = 200;
  const auto request = [](const auto& cells) {
    return Request{.inputs = {{"distances", square_of(matrix(kRows, cells))}}};
  };
  expect_alike(request(places_on_a_line<float>(kRows, 0x1p-24)), request(places_on_a_line<float>(kRows, 0)),
               kRows);
  // The second unit is that of float32, as a text file has it.
  for (const double unit : {0x1p-53, 5.96046e-08})
    expect_alike(request(places_on_a_line<double>(kRows, unit)), request(places_on_a_line<double>(kRows, 0)),
                 kRows);
}

TEST_P(EveryStep, StillRefusesARealFault) {
  const std::vector<std::pair<std::string, Value>> faults{
      {"not negative", matrix(2, {0, -1e-6, -1e-6, 0})},
      {"not negative", matrix<float>(3, {0, -1e-4, 1, -1e-4, 0, 1, 1, 1, 0})},
      {"not negative", matrix(2, {0, -1e-20, -1e-20, 0})},
      {"diagonal", matrix(2, {1e-9, 1, 1, 0})},
      {"diagonal", matrix<float>(2, {1, 0.5, 0.5, 1})},
      {"diagonal", matrix<Index>(2, {1, 1000000000000000000, 1000000000000000000, 0})}};
  for (const auto& fault : faults) {
    const Request request{.inputs = {{"distances", square_of(fault.second)}}};
    EXPECT_THAT(error_of([&] { run("single-linkage", request); }).what(), HasSubstr(fault.first));
  }
}

// `trivet check` asks only for the estimate.
TEST_P(EveryStep, RefusesTooLargeAKFromShapesAlone) {
  for (const std::string algorithm : {"neighbors", "knn", "laplacian"}) {
    Request request{{{"points", matrix(1, {1.0, 2, 3})}}, {{"k", {Index{2}}}}};
    if (algorithm == "knn") request.inputs["labels"] = number_labels({1, 2, 1});
    EXPECT_GT(core::estimate(plugin(algorithm, backend()), request, 1).bytes, 0);
    request.parameters["k"] = {Index{3}};
    EXPECT_EQ(error_of([&] { core::estimate(plugin(algorithm, backend()), request, 1); }).place().subject,
              "k");
  }
}

}  // namespace
}  // namespace trivet::tests
