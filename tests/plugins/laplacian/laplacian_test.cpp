#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"
#include "trivet/abi.h"

namespace trivet::tests {
namespace {

using Dense = std::vector<std::vector<double>>;

// Stores every cell that is not +0.
Value sparse(const Dense& dense) {
  const auto is_stored = [](double cell) { return cell != 0 || std::signbit(cell); };
  Index entries = 0;
  for (const auto& row : dense) entries += std::ranges::count_if(row, is_stored);
  const Value value = Value::sparse(std::ssize(dense), std::ssize(dense[0]), entries);
  const Sparse view(value.cells_abi());
  Index entry = view.row_offsets[0] = 0;
  for (Index row = 0; row < view.rows; ++row) {
    for (std::int32_t column = 0; column < view.columns; ++column) {
      if (!is_stored(dense[row][column])) continue;
      view.column_indices[entry] = column;
      view.values[entry++] = dense[row][column];
    }
    view.row_offsets[row + 1] = entry;
  }
  return value;
}

Dense dense(const Outcome& outcome) {
  const Sparse view(outcome.outputs.at("matrix").cells_abi());
  Dense result(view.rows, std::vector<double>(view.columns));
  for (Index row = 0; row < view.rows; ++row) {
    for (Index entry = view.row_offsets[row]; entry < view.row_offsets[row + 1]; ++entry) {
      EXPECT_TRUE(entry == view.row_offsets[row] ||
                  view.column_indices[entry - 1] < view.column_indices[entry]);
      result[row][view.column_indices[entry]] = view.values[entry];
    }
  }
  return result;
}

Dense plain_neighbor_graph(const std::vector<double>& cells, Index columns, Index k) {
  const Index rows = std::ssize(cells) / columns;
  Dense weights(rows, std::vector<double>(rows));
  for (Index a = 0; a < rows; ++a) {
    std::vector<std::pair<double, Index>> others;
    for (Index b = 0; b < rows; ++b) {
      double squares = 0;
      for (Index c = 0; c < columns; ++c)
        squares += std::pow(cells[a * columns + c] - cells[b * columns + c], 2);
      if (b != a) others.emplace_back(squares, b);
    }
    std::ranges::sort(others);
    for (Index i = 0; i < k; ++i) weights[a][others[i].second] = weights[others[i].second][a] = 1;
  }
  return weights;
}

// Of a graph with no isolated node.
Dense plain_laplacian(Dense weights, bool normalized) {
  std::vector<double> degrees;
  for (const auto& row : weights) degrees.push_back(std::accumulate(row.begin(), row.end(), 0.0));
  for (std::size_t a = 0; a < weights.size(); ++a) {
    for (std::size_t b = a + 1; b < weights.size(); ++b) {
      const double scaled = weights[a][b] / std::sqrt(degrees[a]) / std::sqrt(degrees[b]);
      weights[a][b] = weights[b][a] = normalized ? -scaled : -weights[a][b];
    }
    weights[a][a] = normalized ? 1 : degrees[a];
  }
  return weights;
}

class Laplacian : public OnEachBackend {
 protected:
  static Outcome of_graph(const Dense& weights, bool normalized = true) {
    return run("laplacian",
               {.inputs = {{"adjacency", sparse(weights)}}, .parameters = {{"normalized", {normalized}}}});
  }
};
TRIVET_ON_EACH_BACKEND(Laplacian);

// Whole coordinates give ties and equal rows.
TEST_P(Laplacian, OfPointsEqualsTheReferenceOnAnyNumberOfRanks) {
  kernels::Random random(1);
  for (const auto& [rows, columns, k] :
       {std::tuple<Index, Index, Index>{2, 1, 1}, {40, 1, 39}, {300, 2, 10}, {300, 25, 3}, {150, 3, 60}}) {
    std::vector<double> cells(rows * columns);
    for (double& cell : cells) cell = static_cast<double>(random.below(12));
    const Dense graph = plain_neighbor_graph(cells, columns, k);
    for (const bool normalized : {false, true}) {
      const Request request{.inputs = {{"points", matrix(columns, cells)}},
                            .parameters = {{"k", {k}}, {"normalized", {normalized}}}};
      const Dense expected = plain_laplacian(graph, normalized);
      EXPECT_EQ(dense(run("laplacian", request)), expected);
      for (const Outcome& outcome : run_on_ranks(3, backend(), "laplacian", request)) {
        EXPECT_EQ(dense(outcome), expected);
      }
    }
  }
}

// Node i belongs to the component i % 7. Each joins an earlier node of that, which is often the first, so
// some rows are long.
TEST_P(Laplacian, OfAWeightedGraphEqualsTheReferenceOnAnyNumberOfRanks) {
  constexpr Index kNodes = 600;
  constexpr Index kComponents = 7;
  kernels::Random random(2);
  Dense graph(kNodes, std::vector<double>(kNodes));
  for (Index node = kComponents; node < kNodes; ++node) {
    for (Index edge = random.below(3); edge >= 0; --edge) {
      const Index other =
          node % kComponents + kComponents * random.below(2) * random.below(node / kComponents);
      graph[node][other] = graph[other][node] = 1 + random.uniform();
    }
  }
  const Request request{.inputs = {{"adjacency", sparse(graph)}}};
  std::vector<Outcome> outcomes = run_on_ranks(5, backend(), "laplacian", request);
  outcomes.push_back(run("laplacian", request));
  for (const Outcome& outcome : outcomes) {
    EXPECT_EQ(dense(outcome), plain_laplacian(graph, true));
    EXPECT_EQ(number(outcome, "components"), kComponents);
  }
}

TEST_P(Laplacian, FollowsTheMetric) {
  Request request{.inputs = {{"points", matrix(2, std::vector<double>{1, 0, 0, 1, 9, 0, 0, 20})}},
                  .parameters = {{"k", {Index{1}}}}};
  EXPECT_EQ(number(run("laplacian", request), "components"), 1);
  request.parameters["metric"] = {"cosine"};
  EXPECT_EQ(number(run("laplacian", request), "components"), 2);
}

// Node 1 has a loop, and node 3 only a stored zero.
TEST_P(Laplacian, IgnoresLoopsAndLeavesAnIsolatedNodeZero) {
  const Dense graph{{0, 9, 0, -0.0}, {9, 5, 16, 0}, {0, 16, 0, 0}, {0, 0, 0, 0}};
  EXPECT_EQ(dense(of_graph(graph, false)),
            (Dense{{9, -9, 0, 0}, {-9, 25, -16, 0}, {0, -16, 16, 0}, {0, 0, 0, 0}}));
  EXPECT_EQ(dense(of_graph(graph)),
            (Dense{{1, -0.6, 0, 0}, {-0.6, 1, -0.8, 0}, {0, -0.8, 1, 0}, {0, 0, 0, 0}}));
  EXPECT_EQ(number(of_graph(graph), "components"), 2);
}

TEST_P(Laplacian, TheUpperTriangleSettlesRounding) {
  EXPECT_EQ(dense(of_graph({{0, 2}, {2 + 1e-9, 0}}, false)), (Dense{{2, -2}, {-2, 2}}));
}

// As in scikit-learn's kneighbors_graph, each row lists a few others. An edge's weight depends on its ends.
TEST_P(Laplacian, JoinsRowsIfEitherListsTheOther) {
  constexpr Index kNodes = 90;
  kernels::Random random(3);
  Dense listed(kNodes, std::vector<double>(kNodes));
  Dense joined = listed;
  for (Index i = 0; i < 4 * kNodes; ++i) {
    const Index node = i / 4;
    const Index other = i % 4 == 0 ? (node + 1) % kNodes : random.below(kNodes);
    listed[node][other] = static_cast<double>(1 + node * other);
    if (node != other) joined[node][other] = joined[other][node] = listed[node][other];
  }
  listed[1][0] = -0.0;
  const Request request{.inputs = {{"adjacency", sparse(listed)}}};
  std::vector<Outcome> outcomes = run_on_ranks(3, backend(), "laplacian", request);
  outcomes.push_back(run("laplacian", request));
  for (const Outcome& outcome : outcomes) EXPECT_EQ(dense(outcome), plain_laplacian(joined, true));
  EXPECT_THAT(outcomes.back().notes, testing::ElementsAre(testing::HasSubstr("either lists the other")));
  EXPECT_THAT(of_graph(joined).notes, testing::IsEmpty());
  // As many edges lie above the diagonal as below it.
  EXPECT_EQ(dense(of_graph({{0, 3, 0}, {0, 0, 0}, {2, 0, 0}}, false)),
            (Dense{{5, -3, -2}, {-3, 3, 0}, {-2, 0, 2}}));
}

TEST_P(Laplacian, NeverTakesTheDistancesOfAGraphForWeights) {
  Value graph = sparse({{0, -0.0, 0}, {-0.0, 0, 0}, {0, 7, 0}});
  graph.role = TRIVET_ROLE_GRAPH;
  EXPECT_EQ(
      dense(run("laplacian", {.inputs = {{"adjacency", graph}}, .parameters = {{"normalized", {false}}}})),
      (Dense{{1, -1, 0}, {-1, 2, -1}, {0, -1, 1}}));
}

TEST_P(Laplacian, RefusesBadInput) {
  const std::map<std::string, Dense> faults{{"square", {{0, 1}}},
                                            {"6 differs from 7", {{0, 6, 1}, {7, 0, 0}, {0, 0, 0}}},
                                            {"4 differs from 5", {{0, 4}, {5, 0}}},
                                            {"-1 is not", {{0, -1}, {-1, 0}}},
                                            {"nan is not", {{0, 1}, {NAN, 0}}}};
  for (const auto& fault : faults) {
    const Error error = error_of([&] { of_graph(fault.second); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_THAT(error.what(), testing::HasSubstr(fault.first));
  }
  const Request few{.inputs = {{"points", matrix(1, std::vector<double>(10))}}};
  EXPECT_EQ(error_of([&] { run("laplacian", few); }).place().subject, "k");
}

}  // namespace
}  // namespace trivet::tests
