// The host's kernels, orderings and preconditioners, each against a plain reference.
#include <cmath>
#include <numeric>
#include <set>

#include "plugins/eigen/host/cpu_kernels.hpp"
#include "plugins/eigen/preconditioners/ssor/bordered.hpp"
#include "plugins/lib/linalg/factor/cholesky.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::eigen {
namespace {

using tests::Entries;
using tests::Value;
using tests::view;

double& cell(Block block, Index row, int column) { return block.data[row * block.columns + column]; }

// A cell of blocks that stand side by side.
double cell(Blocks blocks, Index row, int column) {
  return column < blocks[0].columns ? cell(blocks[0], row, column)
                                    : cell(blocks.subspan(1), row, column - blocks[0].columns);
}

std::vector<double> cells_of(Block block) { return {block.data, block.data + block.cells()}; }

double largest_difference(const std::vector<double>& one, const std::vector<double>& other) {
  double largest = one.size() == other.size() ? 0 : kInfinity;
  for (std::size_t i = 0; i < std::min(one.size(), other.size()); ++i) {
    const double difference = std::abs(one[i] - other[i]);
    largest = std::isnan(difference) ? kInfinity : std::max(largest, difference);
  }
  return largest;
}

std::vector<double> plain_product(const Entries& matrix, Block x) {
  std::vector<double> y(x.cells());
  for (const auto& [row, column, value] : matrix) {
    for (int j = 0; j < x.columns; ++j) y[row * x.columns + j] += value * cell(x, column, j);
  }
  return y;
}

class EigenParts : public ::testing::Test {
 protected:
  Block random_block(Index rows, int columns) {
    const Block block{rooms_.emplace_back(kernels->allocate(rows * columns)).get(), rows, columns};
    kernels->fill_random(block, rooms_.size());
    return block;
  }

  void check_block_algebra(Index rows, int width) {
    const std::vector<Block> blocks{random_block(rows, width), random_block(rows, (width + 1) / 2)};
    const int total = total_columns(blocks);
    const Blocks first(blocks.data(), 1);
    DenseMatrix gram(total, width);
    for (Index row = 0; row < rows; ++row) {
      for (int at = 0; at < total * width; ++at)
        gram.cells[at] += cell(blocks, row, at / width) * cell(first, row, at % width);
    }
    EXPECT_LT(largest_difference(kernels->gram(blocks, first).cells, gram.cells), 1e-10);

    DenseMatrix weights(total, width);
    weights.cells = cells_of(random_block(total, width));
    std::vector<double> combined(rows * width);
    for (Index at = 0; at < rows * width; ++at) {
      for (int i = 0; i < total; ++i)
        combined[at] += cell(blocks, at / width, i) * weights(i, static_cast<int>(at % width));
    }
    kernels->combine(blocks, weights, first);
    EXPECT_LT(largest_difference(cells_of(blocks[0]), combined), 1e-13);

    const Block bx = random_block(rows, width);
    const std::vector<double> values = cells_of(random_block(1, width));
    std::vector<double> squares(width);
    for (Index at = 0; at < rows * width; ++at) {
      combined[at] -= values[at % width] * bx.data[at];
      squares[at % width] += combined[at] * combined[at];
    }
    EXPECT_LT(largest_difference(kernels->residuals(blocks[0], bx, values).residual, squares), 1e-9);
    EXPECT_LT(largest_difference(cells_of(blocks[0]), combined), 1e-13);
  }

  // How far M A x is from a multiple of x.
  double error_of_inverse(Factor& inverse, const Value& matrix, int width) {
    const Block x = random_block(matrix.rows, width);
    const Block ax = random_block(matrix.rows, width);
    const Block found = random_block(matrix.rows, width);
    std::ranges::copy(plain_product(tests::entries_of(matrix), x), ax.data);
    inverse.solve(ax, found);
    std::vector<double> cells = cells_of(found);
    const double factor = std::inner_product(cells.begin(), cells.end(), x.data, 0.0) /
                          std::inner_product(cells.begin(), cells.end(), cells.begin(), 0.0);
    for (double& one : cells) one *= factor;
    return largest_difference(cells, cells_of(x));
  }

  const tests::BareCall bare{"openmp"};
  const Call call = bare.get();
  std::unique_ptr<Kernels> kernels = cpu_kernels(call.device());

 private:
  std::vector<std::shared_ptr<double>> rooms_;
};

TEST_F(EigenParts, BlockAlgebraIsRightAtEveryWidth) {
  tests::on_each_simd_target([&] {
    for (int width = 1; width <= 26; ++width) check_block_algebra(30 + width, width);
    for (const int width : {1, 3}) check_block_algebra(2 * kRowGrain + 5, width);
  });
}

TEST_F(EigenParts, SparseProductsAreRightAtEveryWidth) {
  for (const int size : {1, 2, 3, 6}) {
    const Value matrix = tests::random_stiffness(41, size, size);
    EXPECT_EQ(node_size(view(matrix)), size);
    const auto loaded = kernels->load(view(matrix));
    for (int width = 1; width <= 19; ++width) {
      const Block x = random_block(matrix.rows, width);
      const std::vector<double> expected = plain_product(tests::entries_of(matrix), x);
      tests::on_each_simd_target([&] {
        const Block y = random_block(matrix.rows, width);
        loaded->multiply(x, y);
        EXPECT_LT(largest_difference(cells_of(y), expected), 1e-11);
      });
    }
  }
}

TEST_F(EigenParts, ThePredictedFillIsThatOfPlainElimination) {
  for (const int size : {1, 3}) {
    const Value matrix = tests::random_stiffness(700, size, 5);
    const SymbolicFactor plan = symbolic_factor(call, view(matrix));
    ASSERT_EQ(std::set(plan.order.begin(), plan.order.end()).size(), plan.nodes());
    std::vector<std::set<Vertex>> later(plan.nodes());
    for (Vertex node = 0; node < plan.nodes(); ++node) {
      for (const Vertex other : plan.graph.of(plan.order[node])) later[node].insert(plan.place[other]);
      later[node].erase(later[node].begin(), later[node].upper_bound(node));
      Index height = plan.width(node);
      for (const Vertex other : later[node]) height += plan.width(other);
      ASSERT_EQ(plan.heights[node], height);
      if (!later[node].empty()) later[*later[node].begin()].insert(later[node].begin(), later[node].end());
    }
  }
}

// The band of this cube holds 3.2 million entries.
TEST_F(EigenParts, DissectionKeepsTheFillLow) {
  const Value cube = tests::poisson(20);
  EXPECT_LT(symbolic_factor(call, view(cube)).entries, 0.9e6);
}

TEST_F(EigenParts, AStarHasNoFillEvenWithoutItsDiagonal) {
  Entries star;
  for (Index leaf = 1; leaf <= 1000; ++leaf) star.insert(star.end(), {{0, leaf, 1}, {leaf, 0, 1}});
  const Value matrix = tests::sparse(1001, star);
  EXPECT_EQ(symbolic_factor(call, view(matrix)).entries, 2001);
}

TEST_F(EigenParts, AFactorInvertsItsMatrix) {
  // The hub's pivot is this weight, less the roundings of 3,000 subtractions.
  Entries star{{0, 0, 30}};
  for (Index leaf = 1; leaf < 3000; ++leaf) tests::link(star, 0, leaf);
  Entries full;
  for (Index at = 0; at < 200 * 200; ++at) full.push_back({at / 200, at % 200, at % 201 == 0 ? 30.0 : 1.0});
  int width = 0;
  const auto check = [&](const Value& matrix) {
    width = (width + 2) % 19 + 1;
    const SymbolicFactor plan = symbolic_factor(call, view(matrix));
    const auto factor = [&](Precision precision) { return cholesky(call, view(matrix), plan, precision); };
    EXPECT_LT(error_of_inverse(*factor(Precision::kSingle), matrix, width), 1e-2);
    EXPECT_LT(error_of_inverse(*factor(Precision::kDouble), matrix, width), 1e-10);
  };
  for (const Value& matrix : {tests::poisson(19), tests::random_stiffness(1500, 3, 1),
                              tests::sparse(3000, star), tests::sparse(200, full)}) {
    check(matrix);
  }
  tests::on_each_simd_target([&] { check(tests::random_stiffness(150, 3, width)); });
}

// Multiplies by M^-1 = (S + omega L) S^-1 (S + omega L') / (omega (2 - omega)), with L below the diagonal in
// the bordered order.
TEST_F(EigenParts, SsorFollowsItsFormula) {
  constexpr double kOmega = 1.3;
  constexpr double kShift = 0.01;
  const Value matrix = tests::random_stiffness(300, 2, 3);
  const Value mass = tests::random_stiffness(600, 1, 4);
  for (const Index parts : {1, 2, 7}) {
    const BorderedMatrix bordered = bordered_form(call, view(matrix), view(mass), parts);
    ASSERT_EQ(std::ssize(bordered.blocks), parts);
    ASSERT_EQ(bordered.shift_for(kShift), kShift);
    EXPECT_EQ(bordered.shift_for(1e3), 0);
    EXPECT_LT(bordered.border.rows(), 60 * parts - 59);
    std::vector<Index> place(600);
    for (Index row = 0; row < 600; ++row) place[bordered.order[row]] = row;
    Entries lower;
    Entries upper;  // S^-1 (S + omega L')
    for (const auto& [row, column, value] : tests::entries_of(matrix)) {
      const double pivot = entry(view(matrix), row, row) - kShift * entry(view(mass), row, row);
      if (place[column] <= place[row])
        lower.push_back({row, column, (row == column ? pivot : kOmega * value) / (kOmega * (2 - kOmega))});
      if (place[column] >= place[row])
        upper.push_back({row, column, row == column ? 1 : kOmega * value / pivot});
    }
    const Block residuals = random_block(600, 7);
    const Block found = random_block(600, 7);
    kernels->ssor(bordered, kOmega)->apply(residuals, found, kShift);
    std::ranges::copy(plain_product(upper, found), found.data);
    EXPECT_LT(largest_difference(plain_product(lower, found), cells_of(residuals)), 1e-12);
  }
}

}  // namespace
}  // namespace trivet::eigen
