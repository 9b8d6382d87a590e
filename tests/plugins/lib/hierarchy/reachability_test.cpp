// The spanning tree under mutual reachability, against Prim's method on all pairs of rows.
#include "plugins/lib/hierarchy/reachability.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "plugins/lib/distance/given_distances.hpp"
#include "tests/plugins/lib/search/index_checks.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

using PlainEdge = std::tuple<double, Index, Index>;

struct PlainTree {
  std::vector<double> core;
  std::vector<PlainEdge> edges;  // in order
};

std::vector<double> plain_matrix(const std::string& metric, const Cloud& cloud) {
  std::vector<double> matrix;
  for (Index pair = 0, rows = cloud.rows(); pair < rows * rows; ++pair)
    matrix.push_back(plain_distance(metric, cloud[pair / rows], cloud[pair % rows], cloud.columns));
  return matrix;
}

PlainTree plain_tree(const std::vector<double>& matrix, Index rows, Index min_samples) {
  PlainTree tree;
  for (Index row = 0; row < rows; ++row) {
    std::vector<double> line(&matrix[row * rows], &matrix[row * rows] + rows);
    std::nth_element(line.begin(), line.begin() + min_samples - 1, line.end());
    tree.core.push_back(line[min_samples - 1]);
  }
  std::vector<PlainEdge> least(rows, {kInfinity, rows, rows});
  std::vector<char> inside(rows);
  for (Index newest = 0, joined = 1; joined < rows; ++joined) {
    inside[newest] = 1;
    Index next = -1;
    for (Index row = 0; row < rows; ++row) {
      if (inside[row] != 0) continue;
      const double weight = std::max({matrix[newest * rows + row], tree.core[newest], tree.core[row]});
      least[row] = std::min(least[row], {weight, std::min(row, newest), std::max(row, newest)});
      if (next < 0 || least[row] < least[next]) next = row;
    }
    if (std::get<0>(least[next]) < kInfinity) tree.edges.push_back(least[next]);
    newest = next;
  }
  std::ranges::sort(tree.edges);
  return tree;
}

void expect_tree(const kernels::PairDistances& pairs, Index min_samples, int ranks,
                 const PlainTree& expected) {
  on_thread_ranks(ranks, [&](const trivet_communicator& communicator) {
    const trivet_call raw = call_on(ranks == 1 ? device("openmp") : device("serial", 1), communicator);
    const Call call(raw);
    const hierarchy::ReachabilityTree tree =
        reachability_tree(call, hierarchy::Sites(call, pairs, kernels::cpu_search()), min_samples);
    std::vector<PlainEdge> edges;
    for (const hierarchy::Edge& edge : tree.edges) edges.emplace_back(edge.weight, edge.low, edge.high);
    std::ranges::sort(edges);
    EXPECT_EQ(std::vector(tree.core.begin(), tree.core.end()), expected.core);
    EXPECT_EQ(edges, expected.edges);
  });
}

kernels::PairDistances given(std::vector<double>& matrix, Index rows) {
  return kernels::PairDistances(Distances(Array(matrix.data(), rows, rows).raw()));
}

class ReachabilityTree : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Clouds, ReachabilityTree, ::testing::ValuesIn(cloud_kinds()),
                         [](const auto& kind) { return kind.param; });

TEST_P(ReachabilityTree, IsThatOfAllPairs) {
  kernels::Random random(1);
  for (const Index columns : {1, 2, 3, 5, 8, 20}) {
    const Index rows = (columns == 20 ? 600 : 150) + random.below(200);
    const std::string& metric = kNorms[random.below(3)];
    const Cloud cloud = make_cloud(GetParam(), rows, columns, random.next());
    std::vector<double> matrix = plain_matrix(metric, cloud);
    for (const Index min_samples :
         {1 + random.below(4), 5 + random.below(28), 33 + random.below(rows - 32)}) {
      const int ranks = 1 + static_cast<int>(random.below(3));
      SCOPED_TRACE(::testing::Message()
                   << metric << ", " << columns << " columns, min_samples " << min_samples);
      const PlainTree expected = plain_tree(matrix, rows, min_samples);
      expect_tree(kernels::PairDistances(points_of(cloud, metric)), min_samples, ranks, expected);
      if (columns <= 3) expect_tree(given(matrix, rows), min_samples, ranks, expected);
    }
  }
}

// Clouds of this size send scouts, whose bounds then spare most of their sites a search.
TEST(ReachabilityTrees, JoinCloudsThatLieApart) {
  constexpr Index kRows = 1500;
  kernels::Random random(4);
  for (const Index columns : {1, 2, 3, 5, 10}) {
    const Index steps = columns == 1 ? 512 : 16;  // of a grid, on which bounds are met exactly
    Cloud cloud{columns, {}};
    const Cloud centres = make_cloud("noise", 6, columns, random.next());
    for (Index cell = 0; cell < kRows * columns; ++cell) {
      const double offset = static_cast<double>(random.below(steps)) / static_cast<double>(steps);
      cloud.cells.push_back(std::round(8 * centres[cell / columns % 6][cell % columns]) + offset);
    }
    const std::string& metric = kNorms[columns % 3];
    const std::vector<double> matrix = plain_matrix(metric, cloud);
    for (const Index min_samples : {1, 7}) {
      SCOPED_TRACE(::testing::Message() << columns << " columns, min_samples " << min_samples);
      expect_tree(kernels::PairDistances(points_of(cloud, metric)), min_samples, min_samples == 1 ? 2 : 1,
                  plain_tree(matrix, kRows, min_samples));
    }
  }
}

// Rows with a fill value in the same columns form a cluster, and all pairs between two of those tie.
TEST(ReachabilityTrees, JoinTheLowestRowsWhereFillValuesSwampTheRest) {
  constexpr Index kRows = 900;
  kernels::Random random(5);
  for (const Index columns : {2, 3, 5}) {
    Cloud cloud = make_cloud("noise", kRows, columns, random.next());
    for (double& cell : cloud.cells) cell = random.below(6) == 0 ? 1e30 : cell;
    const std::string& metric = kNorms[random.below(3)];
    const std::vector<double> matrix = plain_matrix(metric, cloud);
    for (const Index min_samples : {1, 5}) {
      const PlainTree expected = plain_tree(matrix, kRows, min_samples);
      on_each_simd_target(
          [&] { expect_tree(kernels::PairDistances(points_of(cloud, metric)), min_samples, 1, expected); });
    }
  }
}

TEST(ReachabilityTrees, TakeAsManySamplesAsRows) {
  for (const Index rows : {1, 2, 3, 32, 33}) {
    const Cloud cloud = make_cloud("ties", rows, 2, 2);
    const PlainTree expected = plain_tree(plain_matrix("euclidean", cloud), rows, rows);
    for (const int ranks : {1, 3})
      expect_tree(kernels::PairDistances(points_of(cloud, "euclidean")), rows, ranks, expected);
  }
}

TEST(ReachabilityTrees, AreForestsWhereGivenDistancesAreInfinite) {
  constexpr Index kRows = 200;
  std::vector<double> matrix = plain_matrix("manhattan", make_cloud("noise", kRows, 2, 3));
  std::ranges::replace_if(
      matrix, [](double distance) { return distance > 0.4; }, kInfinity);
  const auto survey = [&](bool takes_infinity) {
    kernels::survey_distances(*given(matrix, kRows).distances(), Device(device("serial", 1)), "distances",
                              takes_infinity);
  };
  EXPECT_NO_THROW(survey(true));
  EXPECT_THROW(survey(false), BadInput);
  for (const Index min_samples : {1, 6, 40}) {
    const PlainTree expected = plain_tree(matrix, kRows, min_samples);
    expect_tree(given(matrix, kRows), min_samples, 2, expected);
    if (min_samples > 1) {
      EXPECT_LT(std::ssize(expected.edges), kRows - 1);
    }
  }
}

}  // namespace
}  // namespace trivet::tests
