// `dbscan` against its definition, worked out from all pairs.
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/radius/cases.hpp"
#include "tests/support/memory/step_memory.hpp"
#include "tests/support/plain_distances.hpp"

namespace trivet::tests {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class PlainDbscan {
 public:
  // Weights are multiples of 2^-80, so that 128 bits add them exactly.
  PlainDbscan(const RadiusCase& given, Index min_samples, const std::vector<double>& weights = {}) {
    const std::vector<Nearest> within = plain_within(given.metric, given.points, given.points, given.radius);
    for (const Nearest& near : within) {
      __int128_t sum = 0;
      for (const Index row : near.rows)
        sum += weights.empty() ? __int128_t{1} << 80 : static_cast<__int128_t>(weights[row] * 0x1p80);
      core_.push_back(Index{static_cast<double>(sum) * 0x1p-80 >= static_cast<double>(min_samples)});
    }
    first_cores_.assign(within.size(), -1);
    for (Index row = 0; row < std::ssize(within); ++row) spread_from(row, within);
    for (const Nearest& near : within) labels_.push_back(label_of(near));
    for (const Nearest& near : plain_within(given.metric, given.points, given.queries, given.radius))
      predicted_.push_back(label_of(near));
  }

  void check(const Outcome& outcome) const {
    EXPECT_EQ(cells<Index>(outcome.outputs.at("core")), core_);
    EXPECT_EQ(cells<Index>(outcome.outputs.at("labels")), labels_);
    EXPECT_EQ(number(outcome, "clusters"), numbers_.size());
    EXPECT_EQ(number(outcome, "noise"), std::ranges::count(labels_, -1));
    if (!outcome.outputs.contains("predicted")) return;
    EXPECT_EQ(cells<Index>(outcome.outputs.at("predicted")), predicted_);
  }

 private:
  void spread_from(Index first, const std::vector<Nearest>& within) {
    for (std::vector<Index> waiting{first}; !waiting.empty();) {
      const Index row = waiting.back();
      waiting.pop_back();
      if (core_[row] == 0 || first_cores_[row] >= 0) continue;
      first_cores_[row] = first;
      waiting.insert(waiting.end(), within[row].rows.begin(), within[row].rows.end());
    }
  }

  Index label_of(const Nearest& near) {
    const auto core = std::ranges::find_if(near.rows, [&](Index row) { return core_[row] != 0; });
    if (core == near.rows.end()) return -1;
    return numbers_.try_emplace(first_cores_[*core], std::ssize(numbers_)).first->second;
  }

  std::vector<Index> core_;
  std::vector<Index> first_cores_;  // of each core's cluster
  std::map<Index, Index> numbers_;
  std::vector<Index> labels_;
  std::vector<Index> predicted_;
};

Request with_min_samples(Request request, Index min_samples) {
  request.parameters["min_samples"] = {min_samples};
  return request;
}

Request on_line(const std::vector<double>& places, double radius, Index min_samples) {
  return with_min_samples({.inputs = {{"points", matrix(1, places)}}, .parameters = {{"radius", {radius}}}},
                          min_samples);
}

std::vector<Index> output(const Outcome& outcome, const std::string& name) {
  return cells<Index>(outcome.outputs.at(name));
}

class Dbscan : public OnEachBackend {};
TRIVET_ON_EACH_BACKEND(Dbscan);

TEST_P(Dbscan, EqualsItsDefinitionOnHardClouds) {
  Index turn = std::ssize(backend());
  for (const RadiusCase& given : hard_radius_cases()) {
    SCOPED_TRACE(given.name());
    const Index min_samples = std::array<Index, 4>{5, 1, 4, 7}[++turn % 4];
    PlainDbscan(given, min_samples).check(run("dbscan", with_min_samples(given.request(true), min_samples)));
  }
}

TEST_P(Dbscan, IsTheSameOnSeveralRanksAndWhenPrepared) {
  for (const auto& [given, min_samples] : {std::pair{RadiusCase("noise", "euclidean", 2200, 4, 3), 3},
                                           {RadiusCase("noise", "manhattan", 2200, 4, 90), 100},
                                           {RadiusCase("scales", "euclidean", 1100, 13, 4), 4}}) {
    const PlainDbscan expected(given, min_samples);
    Request request = with_min_samples(given.request(true), min_samples);
    for (const Outcome& outcome : run_on_ranks(2 + min_samples % 2, backend(), "dbscan", request))
      expected.check(outcome);
    if (min_samples != 3) continue;
    request.prepared = core::prepare(plugin("dbscan", backend()), request, device(backend()));
    expected.check(run("dbscan", request));
  }
}

// Eight heaps in a row, which one pair of rows links or just fails to. No heap holds most rows, and a sample
// of them would miss the links.
TEST_P(Dbscan, JoinsHeapsByASinglePair) {
  constexpr Index kHeapRows = 150;
  for (const Index columns : {4, 12}) {
    RadiusCase given("noise", "euclidean", 8 * kHeapRows, columns, 1);
    given.radius = 100;
    for (Index row = 0; row < given.points.rows(); ++row) {
      const Index heap = row / kHeapRows;
      double* cells = &given.points.cells[row * columns];
      if (row % kHeapRows < 2) {
        std::fill_n(cells, columns, 0);
        cells[0] = row % kHeapRows == 0 ? -50 : heap % 3 == 0 ? 49.999 : 50;
      }
      cells[0] += 200 * static_cast<double>(heap);
    }
    const Outcome outcome = run("dbscan", given.request());
    EXPECT_EQ(number(outcome, "clusters"), 4);
    PlainDbscan(given, 5).check(outcome);
  }
}

// Sums of these often lie within rounding of a whole number.
TEST_P(Dbscan, AddsWeightsExactly) {
  const std::vector<std::vector<double>> choices{
      {0.1, 0.2, 0.3, 0.7}, {1.0 / 3, 2.0 / 3, 0x1p-70}, {0, 1, 2}, {0.1, 0.9, 1e6, -1e6, -0.1}};
  kernels::Random random(1);
  for (const Index columns : {2, 11}) {
    const RadiusCase given("noise", "euclidean", 300, columns, 5);
    for (const std::vector<double>& choice : choices) {
      std::vector<double> weights(given.points.rows());
      for (double& weight : weights) weight = choice[random.below(std::ssize(choice))];
      Request request = with_min_samples(given.request(), 2);
      request.inputs["weights"] = column(weights);
      const PlainDbscan expected(given, 2, weights);
      for (const Outcome& outcome : run_on_ranks(choice.size() == 4 ? 2 : 1, backend(), "dbscan", request))
        expected.check(outcome);
    }
  }
  // In float64, ten times 0.1 adds up to less than 1, and these three in order to 1.
  Request request = on_line({0, 1, 2, 3, 4, 5, 6, 7, 8, 8}, 9, 1);
  request.inputs["weights"] = column(std::vector(10, 0.1));
  EXPECT_THAT(output(run("dbscan", request), "core"), Each(1));
  request = on_line({0, 0, 0}, 1, 1);
  request.inputs["weights"] = column({1, -0x1p-54, -0x1p-54});
  EXPECT_THAT(output(run("dbscan", request), "core"), Each(0));
}

TEST_P(Dbscan, TakesGivenDistances) {
  for (const std::string kind : {"ties", "noise"}) {
    const RadiusCase given(kind, "manhattan", 330, 6, 3);
    const std::vector<double> all = all_pairs(given.points.cells, 6, given.metric).distances;
    Value square = Value::distances(TRIVET_SQUARE, TRIVET_FLOAT64, 330);
    std::ranges::copy(all, square.cells<double>().begin());
    Value condensed = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 330);
    for (Index a = 0, cell = 0; a < 330; ++a) {
      for (Index b = a + 1; b < 330; ++b)
        condensed.cells<double>()[cell++] =
            all[a * 330 + b] > 2 * given.radius ? kInfinity : all[a * 330 + b];
    }
    std::vector<double> weights;
    for (int row = 0; row < 330; ++row) weights.push_back(0.4 * (row % 5));
    Request request{.inputs = {{"distances", square}}, .parameters = {{"radius", {given.radius}}}};
    PlainDbscan(given, 5).check(run("dbscan", request));
    request.inputs = {{"distances", condensed}, {"weights", column(weights)}};
    const PlainDbscan expected(given, 4, weights);
    for (const Outcome& outcome : run_on_ranks(3, backend(), "dbscan", with_min_samples(request, 4)))
      expected.check(outcome);
  }
}

// Row 0 lies 2 from a core of each cluster, as does the second query.
TEST_P(Dbscan, GivesABorderRowToItsNearestCoreAndTheLowestOnATie) {
  Request request = on_line({0, -3, -3, 2, 3, 3, -2, 9}, 2, 4);
  request.inputs["queries"] = matrix(1, {-0.5, 0, 4, 4.5});
  const Outcome outcome = run("dbscan", request);
  EXPECT_THAT(output(outcome, "core"), ElementsAre(0, 0, 0, 1, 0, 0, 1, 0));
  EXPECT_THAT(output(outcome, "labels"), ElementsAre(0, 1, 1, 0, 0, 0, 1, -1));
  EXPECT_THAT(output(outcome, "predicted"), ElementsAre(1, 0, 0, -1));
}

TEST_P(Dbscan, CallsAllNoiseIfNoRowIsACore) {
  Request request = on_line({1, 2, 3}, 0.5, 4);
  request.inputs["weights"] = column({1, 1, 2});
  request.inputs["queries"] = matrix(1, {2});
  const Outcome outcome = run("dbscan", request);
  EXPECT_THAT(output(outcome, "labels"), Each(-1));
  EXPECT_THAT(output(outcome, "predicted"), ElementsAre(-1));
  EXPECT_THAT(output(run("dbscan", on_line({7}, 0, 1)), "labels"), ElementsAre(0));
}

TEST_P(Dbscan, RefusesWhatMakesNoSense) {
  const auto expect_refusal = [](const Request& request, const std::string& cause) {
    expect_error([&] { run("dbscan", request); }, TRIVET_BAD_INPUT, cause);
  };
  for (const double radius : {-1.0, kInfinity, std::nan("")})
    expect_refusal(on_line({1, 2}, radius, 1), "must be finite and not negative");
  expect_refusal(on_line({}, 1, 1), "no rows");
  expect_refusal(on_line({1, 2}, 1, 0), "at least 1");
  expect_refusal(on_line({1, 2}, 1, 3), "together count only 2");
  Request request = on_line({1, 2}, 1, 1);
  request.inputs["weights"] = column({0.25, 0.5});
  expect_refusal(request, "together count only 0.75");
  request.inputs["weights"] = column({1});
  expect_refusal(request, "1 weights for 2 rows");
  request.inputs["weights"] = column({1, 1e300});
  expect_refusal(request, "is not a weight");
  request.inputs = {{"distances", Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 1)},
                    {"queries", matrix(1, {1})}};
  expect_refusal(request, "there are only distances");
}

TEST(DbscanOnTheHost, IsTheSameOnEachSimdTarget) {
  for (const RadiusCase& given :
       {RadiusCase("noise", "euclidean", 900, 2, 4), RadiusCase("noise", "euclidean", 1500, 3, 40),
        RadiusCase("offset", "chebyshev", 900, 4, 4)}) {
    const PlainDbscan expected(given, 5);
    on_each_simd_target([&] { expected.check(run_on("serial", "dbscan", given.request())); });
  }
}

// Lists of all pairs would take 14 GB.
TEST(DbscanOnTheHost, TakesTheSameMemoryForAnyRadius) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  for (const Index columns : {2, 12}) {
    Request request = RadiusCase("noise", "euclidean", 30'000, columns, 4).request(true);
    const Index small = expect_within_memory("dbscan", request).peak;
    request.parameters["radius"] = {1e9};
    const Index limit = core::estimate(plugin("dbscan", "serial"), request, 1).bytes;
    EXPECT_LT(expect_within_limit("dbscan", request, limit, 1), 2 * small);
    EXPECT_THAT(output(run_on("openmp", "dbscan", request), "labels"), Each(0));
  }
}

}  // namespace
}  // namespace trivet::tests
