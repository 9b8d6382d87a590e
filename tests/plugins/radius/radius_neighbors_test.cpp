// `radius-neighbors`, and the graph of `neighbors`, against all pairs.
#include <numeric>

#include "tests/plugins/radius/cases.hpp"
#include "tests/support/memory/step_memory.hpp"

namespace trivet::tests {
namespace {

using Entries = std::vector<std::tuple<Index, Index, double>>;  // query, row and distance

Entries entries_of(const Value& graph) {
  const Sparse sparse(graph.cells_abi());
  Entries entries;
  for (Index query = 0; query < sparse.rows; ++query) {
    for (Index i = sparse.row_offsets[query]; i < sparse.row_offsets[query + 1]; ++i)
      entries.emplace_back(query, sparse.column_indices[i], sparse.values[i]);
  }
  return entries;
}

struct Expected {
  Expected(const RadiusCase& given, bool with_queries) {
    const auto within =
        plain_within(given.metric, given.points, with_queries ? given.queries : given.points, given.radius);
    counts.resize(within.size());
    for (Index query = 0; query < std::ssize(within); ++query) {
      for (std::size_t i = 0; i < within[query].rows.size(); ++i) {
        if (!with_queries && within[query].rows[i] == query) continue;
        graph.emplace_back(query, within[query].rows[i], within[query].distances[i]);
        ++counts[query];
      }
    }
    std::ranges::sort(graph, {}, [](const auto& pair) {
      return std::tie(std::get<0>(pair), std::get<2>(pair), std::get<1>(pair));
    });
    for (const auto& [query, row, distance] : graph)
      pairs.insert(pairs.end(), {static_cast<double>(query), static_cast<double>(row), distance});
    std::ranges::sort(graph);
  }

  void check(const Outcome& outcome) const {
    EXPECT_EQ(cells<Index>(outcome.outputs.at("counts")), counts);
    EXPECT_EQ(number(outcome, "found"), graph.size());
    if (!outcome.outputs.contains("pairs")) return;
    EXPECT_TRUE(cells(outcome.outputs.at("pairs")) == pairs);
    EXPECT_TRUE(entries_of(outcome.outputs.at("graph")) == graph);
  }

  std::vector<Index> counts;
  std::vector<double> pairs;
  Entries graph;
};

class RadiusNeighbors : public OnEachBackend {
 protected:
  // A few queries get a scan, unless the step was prepared; and counts alone have their own search.
  static void expect_all_pairs(const RadiusCase& given, bool with_queries) {
    SCOPED_TRACE(given.name());
    const Expected expected(given, with_queries);
    Request request = given.request(with_queries);
    for (int prepared = 0; prepared <= int{with_queries}; ++prepared) {
      if (prepared != 0)
        request.prepared = core::prepare(plugin("radius-neighbors", backend()), request, device(backend()));
      request.wanted.reset();
      expected.check(run("radius-neighbors", request));
      request.wanted = {{"counts"}};
      expected.check(run("radius-neighbors", request));
    }
  }
};
TRIVET_ON_EACH_BACKEND(RadiusNeighbors);

TEST_P(RadiusNeighbors, EqualAllPairsOnHardClouds) {
  int turn = static_cast<int>(backend().size());
  for (const RadiusCase& given : hard_radius_cases())
    expect_all_pairs(given, ++turn % 3 != 0 || given.kind == "uneven");
}

TEST_P(RadiusNeighbors, TakeARadiusOfZeroAndOneThatCoversAll) {
  for (const Index columns : {2, 12}) {
    RadiusCase given("duplicates", "euclidean", 280, columns, 1);
    for (const double radius : {0.0, 1e300}) {
      given.radius = radius;
      expect_all_pairs(given, false);
    }
  }
}

TEST_P(RadiusNeighbors, ReachARowOfZerosAtExactlyOneUnderCosine) {
  for (const Index columns : {3, 12}) {
    for (const bool among_points : {false, true}) {
      RadiusCase given("noise", "cosine", 40, columns, 1);
      std::fill_n(&given.queries.cells[2 * columns], columns, 0);
      if (among_points) std::fill_n(&given.points.cells[5 * columns], 2 * columns, 0);
      for (const double radius : {0.0, std::nextafter(1.0, 0.0), 1.0}) {
        given.radius = radius;
        expect_all_pairs(given, true);
      }
      expect_all_pairs(given, false);
    }
  }
}

TEST_P(RadiusNeighbors, LeaveOutAQueryWhoseDifferencesUnderflowWhenSquared) {
  Request request{.inputs = {{"points", matrix(2, {1, 0, 2, 0})}, {"queries", matrix(2, {1, 1e-200, 2, 0})}},
                  .parameters = {{"radius", {0.0}}},
                  .wanted = {{"counts"}}};
  EXPECT_EQ(cells(run("radius-neighbors", request).outputs.at("counts")), (std::vector<double>{0, 1}));
  request.parameters["radius"] = {1e-200};
  request.wanted.reset();
  EXPECT_EQ(cells(run("radius-neighbors", request).outputs.at("pairs")),
            (std::vector<double>{0, 0, 1e-200, 1, 1, 0}));
}

// The second radius gives too many pairs to hold, so they are counted first.
TEST_P(RadiusNeighbors, AreTheSameOnSeveralRanks) {
  for (const auto& [columns, neighbors] : {std::pair{3, 5}, {12, 299}, {14, 5}}) {
    const RadiusCase given("noise", "euclidean", 320, columns, neighbors);
    const bool with_queries = columns == 3;
    const Expected expected(given, with_queries);
    for (const Outcome& outcome :
         run_on_ranks(2 + columns % 2, backend(), "radius-neighbors", given.request(with_queries)))
      expected.check(outcome);
  }
  const Request lone{.inputs = {{"points", matrix(1, {4})}}, .parameters = {{"radius", {1.0}}}};
  for (const Outcome& outcome : run_on_ranks(3, backend(), "radius-neighbors", lone))
    EXPECT_EQ(outcome.outputs.at("pairs").rows, 0);
}

// Samples choose the way here: a scan for the small radius, and an index for the large one.
TEST_P(RadiusNeighbors, TakeFewQueriesAmongManyPoints) {
  for (const Index neighbors : {3, 500}) {
    const RadiusCase given("noise", "euclidean", 2100, 9, neighbors);
    const Expected expected(given, true);
    for (const Outcome& outcome : run_on_ranks(2, backend(), "radius-neighbors", given.request(true)))
      expected.check(outcome);
  }
}

TEST_P(RadiusNeighbors, RefuseABadRadius) {
  for (const double radius : {-1.0, kInfinity, std::nan("")}) {
    expect_error(
        [&] {
          run("radius-neighbors",
              {.inputs = {{"points", matrix(1, {1, 2})}}, .parameters = {{"radius", {radius}}}});
        },
        TRIVET_BAD_INPUT, "must be finite and not negative");
  }
}

TEST_P(RadiusNeighbors, RefusePairsThatWouldNotFitWithTheirCount) {
  Request request{.inputs = {{"points", matrix(2, make_cloud("noise", 20'000, 2, 1).cells)}},
                  .parameters = {{"radius", {9.0}}},
                  .memory_bytes = 200'000'000};
  expect_error([&] { run("radius-neighbors", request); }, TRIVET_FAILED, "there are 399,980,000 pairs");
  request.wanted = {{"counts"}};
  EXPECT_EQ(number(run("radius-neighbors", request), "found"), 399'980'000);
  // So many are not even counted.
  request.inputs["points"] = matrix(1, make_cloud("noise", 50'000, 1, 1).cells);
  request.wanted = {{"graph"}};
  expect_error([&] { run("radius-neighbors", request); }, TRIVET_FAILED,
               "there are about 2,499,950,000 pairs");
}

TEST_P(RadiusNeighbors, HaveTheGraphThatNeighborsHas) {
  const Cloud points = make_cloud("duplicates", 300, 3, 1);
  for (const Index k : {1, 7, 40}) {
    const Nearest nearest = plain_nearest("euclidean", points, nullptr, k, points.rows());
    Entries expected;
    for (Index i = 0; i < std::ssize(nearest.rows); ++i)
      expected.emplace_back(i / k, nearest.rows[i], nearest.distances[i]);
    std::ranges::sort(expected);
    const Request request{.inputs = {{"points", matrix(3, points.cells)}}, .parameters = {{"k", {k}}}};
    for (const Outcome& outcome : run_on_ranks(k == 7 ? 3 : 1, backend(), "neighbors", request))
      EXPECT_TRUE(entries_of(outcome.outputs.at("graph")) == expected);
  }
}

TEST(RadiusNeighborsOnTheHost, AreTheSameOnEachSimdTarget) {
  for (const RadiusCase& given :
       {RadiusCase("noise", "euclidean", 500, 2, 9), RadiusCase("ties", "manhattan", 500, 4, 30),
        RadiusCase("offset", "euclidean", 600, 19, 9)}) {
    const Expected expected(given, false);
    on_each_simd_target([&] {
      Request request = given.request();
      request.prepared = core::prepare(plugin("radius-neighbors", "serial"), request, device("serial"));
      expected.check(run_on("serial", "radius-neighbors", request));
      request.wanted = {{"counts"}};
      expected.check(run_on("serial", "radius-neighbors", request));
    });
  }
}

// From the least limit that they accept, where the pairs are counted first, to one where they are held.
TEST(RadiusNeighborsOnTheHost, KeepToTheirMemory) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  for (const Index columns : {3, 20}) {
    Request request = RadiusCase("noise", "euclidean", 6000, columns, 20).request();
    request.wanted = {{"counts"}};
    Index limit = expect_within_memory("radius-neighbors", request).need;
    request.wanted.reset();
    const Index outputs =
        36 * static_cast<Index>(number(run_on("serial", "radius-neighbors", request), "found"));
    expect_error([&] { expect_within_limit("radius-neighbors", request, limit + outputs / 2, 1); },
                 TRIVET_FAILED, "pairs within");
    for (const Index times : {2, 4})
      expect_within_limit("radius-neighbors", request, limit + times * outputs, 1);
  }
}

}  // namespace
}  // namespace trivet::tests
