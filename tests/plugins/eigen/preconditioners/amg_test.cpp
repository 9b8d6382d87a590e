// Multigrid: its parts against plain references, and the steps that it takes on each kind of matrix.
#include "plugins/eigen/preconditioners/amg/amg.hpp"

#include <cmath>
#include <numeric>
#include <random>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/eigen/preconditioners/amg/hierarchy.hpp"
#include "plugins/eigen/preconditioners/amg/host_product.hpp"
#include "plugins/eigen/preconditioners/amg/nodes.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::eigen::amg {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;
using tests::Entries;
using tests::Value;
using tests::view;
using Vector = std::vector<double>;

Call host() {
  static const tests::BareCall bare("openmp");
  return bare.get();
}

template <class Cells = Vector>
Cells random_cells(Index count, std::uint64_t seed) {
  Cells cells(count);
  for (Index i = 0; i < count; ++i) cells[i] = static_cast<float>(random_cell(seed, i));
  return cells;
}

template <class Cells>
Vector plain_product(const BlockMatrix& matrix, const Cells& x, int lanes = 1) {
  Vector y(matrix.unknowns() * lanes);
  for (Index row = 0; row < matrix.unknowns(); ++row) {
    const Index node = row / matrix.height;
    for (Index at = matrix.offsets[node]; at < matrix.offsets[node + 1]; ++at) {
      for (int j = 0; j < matrix.width * lanes; ++j) {
        y[row * lanes + j % lanes] +=
            double{matrix.block(at)[j / lanes * matrix.height + row % matrix.height]} *
            x[Index{matrix.indices[at]} * matrix.width * lanes + j];
      }
    }
  }
  return y;
}

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Levels whose nodes grow, as they do after learning.
Hierarchy grown_hierarchy(int node_size) {
  const Value matrix = tests::random_stiffness(node_size < 3 ? 2000 : 700, node_size, node_size);
  Hierarchy hierarchy = Hierarchy::begin(host(), view(matrix), RowDistribution(matrix.rows));
  hierarchy.coarsen(
      {kMostCandidates, node_size, random_cells<RawVector<float>>(matrix.rows * kMostCandidates, 1)}, 0);
  return hierarchy;
}

TEST(AmgParts, EachLevelIsTheGalerkinProductOfTheOneAbove) {
  for (const int size : {1, 2, 3, 6}) {
    const Hierarchy hierarchy = grown_hierarchy(size);
    const std::vector<Level>& levels = hierarchy.levels();
    ASSERT_TRUE(levels[1].matrix) << size;
    for (std::size_t depth = 1; levels[depth].matrix; ++depth) {
      const Level& level = levels[depth];
      EXPECT_EQ(level.matrix->height, grown_size(levels[depth - 1].matrix->height));
      // Rows of R that are zero have a 1 on the diagonal, so x is taken from its range.
      const Vector x = plain_product(*level.restriction, random_cells(level.prolongation->unknowns(), depth));
      const Vector fine = plain_product(*level.prolongation, x);
      const Vector product = plain_product(*levels[depth - 1].matrix, fine);
      EXPECT_THAT(plain_product(*level.restriction, product),
                  Pointwise(DoubleNear(1e-4 * std::sqrt(dot(x, x))), plain_product(*level.matrix, x)));
      EXPECT_NEAR(dot(x, plain_product(*level.restriction, product)) / dot(fine, product), 1, 1e-5);
    }
  }
}

void check_product(const BlockMatrix& matrix, int lanes) {
  const auto x = random_cells<RawVector<float>>(matrix.columns * matrix.width * lanes, 1);
  const auto u = random_cells<RawVector<float>>(matrix.unknowns() * lanes, 2);
  const auto v = random_cells<RawVector<float>>(matrix.unknowns() * lanes, 3);
  Vector expected = plain_product(matrix, x, lanes);
  const double margin = 1e-5 * std::ranges::max(expected);
  for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = 0.5 * expected[i] + 2 * u[i] - v[i];
  tests::on_each_simd_target([&] {
    RawVector<float> out = v;
    multiply_on_host(host().device(), matrix, lanes,
                     {out.data(), {0.5F, x.data()}, {2, u.data()}, {-1, out.data()}});
    EXPECT_TRUE(
        std::ranges::equal(out, expected, [&](double a, double b) { return std::abs(a - b) < margin; }))
        << matrix.height << " x " << matrix.width << " blocks, " << lanes << " lanes";
  });
}

TEST(AmgParts, ProductsAreRightForEveryShapeOfBlock) {
  for (const int size : {1, 2, 3, 6}) {
    const Hierarchy hierarchy = grown_hierarchy(size);
    for (const int lanes : kLaneCounts) {
      check_product(*hierarchy.levels()[0].matrix, lanes);
      check_product(*hierarchy.levels()[1].restriction, lanes);
      check_product(*hierarchy.levels()[1].prolongation, lanes);
    }
  }
}

// The second aggregate has fewer unknowns than a coarse node, and the last node is in none.
TEST(AmgParts, TheTentativeBasisHoldsTheCandidates) {
  const Aggregates aggregates{{0, 4, 6}, {0, 2, 3, 5, 1, 4}};
  const Candidates candidates{7, 3, random_cells<RawVector<float>>(7 * 3 * 7, 1)};
  const Tentative fit = fit_candidates(host().device(), {7, 7, 3, 3}, aggregates, candidates, 9);
  Vector expected(candidates.values.begin(), candidates.values.end());
  std::fill(expected.end() - 3 * 7, expected.end(), 0);
  EXPECT_THAT(plain_product(transposed(host().device(), fit.restriction), fit.coarse.values, 7),
              Pointwise(DoubleNear(1e-6), expected));
  const float* basis = fit.restriction.values.data();
  EXPECT_NEAR(std::inner_product(basis, basis + fit.restriction.values.size(), basis, 0.0), 7 + 6, 1e-5);
}

Vector applied(Preconditioner& cycle, Vector x, int columns = 1) {
  Vector y(x.size());
  const Index rows = std::ssize(x) / columns;
  cycle.apply({x.data(), rows, columns}, {y.data(), rows, columns}, 0);
  return y;
}

TEST(AmgParts, TheCycleIsSymmetricAndPositiveAtAnyWidthOnAnyThreads) {
  for (const int size : {1, 3}) {
    const Value matrix = tests::random_stiffness(1500, size, 7);
    const auto cycle = on_host(host(), view(matrix), RowDistribution(matrix.rows));
    const Vector x = random_cells(matrix.rows, 1);
    const Vector y = random_cells(matrix.rows, 2);
    const Vector mx = applied(*cycle, x);
    EXPECT_GT(dot(x, mx), 0);
    EXPECT_NEAR(dot(y, mx), dot(x, applied(*cycle, y)), 1e-4 * dot(x, mx));
    EXPECT_EQ(
        applied(*on_host(tests::BareCall("serial").get(), view(matrix), RowDistribution(matrix.rows)), x),
        mx);
    for (const int columns : {3, 8, 21}) {
      Vector wide = random_cells(matrix.rows * columns, 3);
      for (Index row = 0; row < matrix.rows; ++row) wide[(row + 1) * columns - 1] = x[row];
      wide = applied(*cycle, wide, columns);
      Vector last(matrix.rows);
      for (Index row = 0; row < matrix.rows; ++row) last[row] = wide[(row + 1) * columns - 1];
      EXPECT_THAT(last, Pointwise(DoubleNear(1e-5 * std::sqrt(dot(mx, mx))), mx));
    }
  }
}

// Each node is linked to three others: among the `reach` before it, or, with no reach, mostly among the
// first.
Value graph_laplacian(Index nodes, Index reach) {
  std::mt19937_64 random(reach);
  Entries entries;
  for (Index edge = 3; edge < 3 * nodes; ++edge) {
    const Index node = edge / 3;
    const auto draw =
        static_cast<Index>(random() % (reach > 0 ? std::min(node, reach) : random() % node + 1));
    tests::link(entries, node, reach > 0 ? node - 1 - draw : draw * draw / node);
  }
  return tests::sparse(nodes, entries);
}

TEST(AmgParts, HubsDoNotFillTheCoarseLevels) {
  const auto blocks_for_node = [](const Value& matrix) {
    Hierarchy hierarchy = Hierarchy::begin(host(), view(matrix), RowDistribution(matrix.rows));
    hierarchy.coarsen(hierarchy.constants(), 0);
    return static_cast<double>(hierarchy.levels()[1].prolongation->blocks()) / matrix.rows;
  };
  EXPECT_EQ(blocks_for_node(graph_laplacian(20'000, 0)), 1);
  EXPECT_GT(blocks_for_node(tests::poisson(20)), 2);
}

// A rod of side x side nodes in section, each tied to its neighbours by bars, which do not resist a rotation.
Value truss(int length, int side, bool clamped) {
  using Point = std::array<int, 3>;
  const int nodes = length * side * side;
  const auto place = [=](int node) { return Point{node / side / side, node / side % side, node % side}; };
  Entries entries;
  for (int a = 0; a < nodes; ++a) {
    for (int b = a + 1; b < std::min(nodes, a + 2 * side * side); ++b) {
      Point bar{};
      std::ranges::transform(place(b), place(a), bar.begin(), std::minus());
      if (std::ranges::any_of(bar, [](int step) { return std::abs(step) > 1; })) continue;
      for (int cell = 0; cell < 36; ++cell) {
        const int i = cell / 6;
        const int j = cell % 6;
        entries.push_back({(i < 3 ? a : b) * 3 + i % 3, (j < 3 ? a : b) * 3 + j % 3,
                           (i / 3 == j / 3 ? 1.0 : -1.0) * bar[i % 3] * bar[j % 3]});
      }
    }
  }
  for (int row = 0; clamped && row < 3 * side * side; ++row) entries.push_back({row, row, 10});
  return tests::sparse(Index{3} * nodes, entries);
}

// The unknowns that a rod 4 nodes wide keeps when one side rests on rollers, which hold it along y.
std::vector<Index> unknowns_left_by_rollers(Index rows) {
  std::vector<Index> kept;
  for (Index row = 0; row < rows; ++row) {
    if (row / 12 % 4 != 0 || row % 3 != 1) kept.push_back(row);
  }
  return kept;
}

Value on_rollers(const Value& rod) {
  const std::vector<Index> kept = unknowns_left_by_rollers(rod.rows);
  std::vector<Index> places(rod.rows, -1);
  for (Index place = 0; place < std::ssize(kept); ++place) places[kept[place]] = place;
  Entries entries;
  for (const auto& [row, column, value] : tests::entries_of(rod)) {
    if (places[row] >= 0 && places[column] >= 0) entries.push_back({places[row], places[column], value});
  }
  return tests::sparse(std::ssize(kept), entries);
}

TEST(AmgParts, NodesOnRollersKeepTheirAxes) {
  const Value rod = truss(9, 4, true);
  const Nodes nodes = find_nodes(host().device(), view(on_rollers(rod)));
  const std::vector<Index> kept = unknowns_left_by_rollers(rod.rows);
  for (std::size_t row = 0; row < kept.size(); ++row) {
    // On an edge of the rod, bars pull as hard along y as along z, so only the node is certain.
    const Index certain = kept[row] / 3 % 4 == 0 ? 3 : 1;
    EXPECT_EQ(nodes.slots.at(row) / certain, kept[row] / certain);
  }
  EXPECT_FALSE(find_nodes(host().device(), view(rod)).has_empty_slots());
}

class AmgSteps : public tests::Solving {
 protected:
  static double steps(const Value& matrix, Index k) {
    return tests::number(solve(tests::Job(matrix, k).set("preconditioner", std::string("amg"))),
                         "iterations");
  }
};
TRIVET_ON_EACH_BACKEND(AmgSteps);
TRIVET_ON_RANKS(AmgSteps, "2", "5");

TEST_P(AmgSteps, ARodsRotationsAreLearnt) {
  EXPECT_LE(steps(truss(100, 3, true), 3), 16);
  EXPECT_LE(steps(on_rollers(truss(50, 4, true)), 2), 20);
  EXPECT_LE(steps(truss(60, 3, false), 8), 30);
}

TEST_P(AmgSteps, SingularLaplaciansTakeFewSteps) {
  const Value plain = graph_laplacian(4000, 12);
  EXPECT_LE(steps(plain, 4), 20);
  Entries normalised = tests::entries_of(plain);
  Vector degrees(plain.rows);
  for (const auto& [row, column, value] : normalised) degrees[row] = std::max(degrees[row], value);
  for (auto& [row, column, value] : normalised) value /= std::sqrt(degrees[row] * degrees[column]);
  EXPECT_LE(steps(tests::sparse(plain.rows, normalised), 4), 24);
}

TEST_P(AmgSteps, NeitherScaleNorNodeSizeMatters) {
  for (const double factor : {1e-28, 1e28})
    EXPECT_LE(steps(tests::scaled(tests::poisson(10), factor), 1), 14);
  for (const int size : {2, 6}) EXPECT_LE(steps(tests::random_stiffness(400, size, 9), 2), 40);
}

}  // namespace
}  // namespace trivet::eigen::amg
