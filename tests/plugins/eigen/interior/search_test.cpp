// The search by shifts, called directly: what it does when its iteration is misled, and where its counts are
// delicate.
#include "plugins/eigen/interior/interior.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "plugins/eigen/host/cpu_kernels.hpp"
#include "tests/plugins/eigen/solving.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

using eigen::Block;
using eigen::Blocks;
using eigen::SelectedPairs;
using eigen::Selection;
using Kind = Selection::Kind;

// The host's kernels, whose first random blocks are zero in the last row. If no entry links that row to
// another, no vector of those runs ever has a part in it.
class BlindKernels : public eigen::Kernels {
 public:
  BlindKernels(const Device& device, int blind_runs)
      : host_(eigen::cpu_kernels(device)), blind_runs_(blind_runs) {}

  void fill_random(Block x, std::uint64_t seed) override {
    host_->fill_random(x, seed);
    if (blind_runs_-- > 0) std::fill_n(x.data + x.cells() - x.columns, x.columns, 0);
  }

  [[nodiscard]] bool in_host_memory() const override { return true; }
  std::shared_ptr<double> allocate(Index cells) override { return host_->allocate(cells); }
  void upload(const double* host, Block to) override { host_->upload(host, to); }
  void download(Block from, double* host) override { host_->download(from, host); }
  std::unique_ptr<eigen::Operator> load(const eigen::Csr& matrix) override { return host_->load(matrix); }
  eigen::DenseMatrix gram(Blocks left, Blocks right) override { return host_->gram(left, right); }
  void combine(Blocks in, const eigen::DenseMatrix& coefficients, Blocks out) override {
    host_->combine(in, coefficients, out);
  }
  eigen::ResidualSquares residuals(Block ax, Block bx, std::span<const double> values) override {
    return host_->residuals(ax, bx, values);
  }
  void pick(Block in, std::span<const eigen::Pick> picks, Block weights, Block out) override {
    host_->pick(in, picks, weights, out);
  }
  std::unique_ptr<eigen::Preconditioner> amg(const Call& call, const eigen::Csr& matrix,
                                             const eigen::RowDistribution& rows) override {
    return host_->amg(call, matrix, rows);
  }
  std::unique_ptr<eigen::Preconditioner> ssor(const eigen::BorderedMatrix& matrix, double omega) override {
    return host_->ssor(matrix, omega);
  }

 private:
  std::unique_ptr<eigen::Kernels> host_;
  int blind_runs_;
};

struct Search {
  Value matrix;
  std::optional<Value> mass;
  Selection selection;
  int k = 1;
  double tolerance = 1e-6;
  int blind_runs = 0;

  [[nodiscard]] SelectedPairs run(const Communicator& ranks = linalg::lone_rank()) const {
    const BareCall bare("serial");
    const Call call = bare.get();
    BlindKernels kernels(call.device(), blind_runs);
    eigen::Problem problem{.matrix = view(matrix), .target = {k, tolerance}};
    if (mass) problem.mass = view(*mass);
    problem.definite_mass = !mass;
    return solve_by_shifts({call, call.device(), kernels, {.max_iterations = 20000}, ranks}, problem,
                           selection);
  }

  // The values, each within its error bound, and orthonormal vectors.
  void expect(const SelectedPairs& found, const std::vector<double>& values) const {
    const std::size_t count = values.size();
    ASSERT_EQ(found.errors.size(), count);
    for (std::size_t j = 0; j < count; ++j) {
      EXPECT_NEAR(found.pairs.ritz_values[j].value, values[j], found.errors[j] + 4e-15) << j;
      EXPECT_LT(found.errors[j], 1e-8 * std::abs(values[j]) + 1e-11) << j;
    }
    const Entries weights =
        entries_of(mass.value_or(diagonal_matrix(std::vector<double>(view(matrix).rows, 1))));
    const double* x = found.pairs.vectors.data();
    for (std::size_t i = 0; i < count; i += 1 + count / 16) {
      std::vector<double> products(count);
      for (const auto& [row, column, weight] : weights) {
        for (std::size_t j = 0; j < count; ++j)
          products[j] += x[row * count + i] * weight * x[column * count + j];
      }
      for (std::size_t j = 0; j < count; ++j)
        EXPECT_NEAR(products[j], i == j ? 1 : 0, 1e-8) << i << ", " << j;
    }
  }
  void expect(const std::vector<double>& values) const { expect(run(), values); }
};

Selection interval(double lower, double upper) {
  return {.kind = Kind::kInterval, .lower = lower, .upper = upper};
}

std::vector<double> between(std::vector<double> values, double lower, double upper) {
  std::erase_if(values, [&](double value) { return value < lower - 1e-13 || value > upper + 1e-13; });
  std::ranges::sort(values);
  return values;
}

// Unit springs between two walls.
Entries chain(Index rows) {
  Entries entries{{0, 0, 1}, {rows - 1, rows - 1, 1}};
  for (Index row = 1; row < rows; ++row) link(entries, row - 1, row);
  return entries;
}

std::vector<double> chain_values(Index rows, double factor = 1) {
  std::vector<double> values;
  for (Index j = 1; j <= rows; ++j) {
    values.push_back(4 * factor *
                     std::pow(std::sin(std::numbers::pi * static_cast<double>(j) / (2.0 * rows + 2)), 2));
  }
  return values;
}

class HiddenValue : public ::testing::Test {
 protected:
  static constexpr Index kRows = 400;
  static constexpr double kHidden = 1.003;

  static Value matrix() {
    Entries entries = chain(kRows);
    entries.push_back({kRows, kRows, kHidden});
    return sparse(kRows + 1, entries);
  }
  static std::vector<double> values(double lower, double upper) {
    std::vector<double> all = chain_values(kRows);
    all.push_back(kHidden);
    return between(all, lower, upper);
  }
};

TEST_F(HiddenValue, AnIntervalSearchesOnUntilItIsFound) {
  const Search search{matrix(), {}, interval(0.9, 1.1), 1, 1e-6, /*blind_runs=*/3};
  const SelectedPairs found = search.run();
  search.expect(found, values(0.9, 1.1));
  EXPECT_EQ(found.counted, std::ssize(values(0.9, 1.1)));
}

TEST_F(HiddenValue, OnlyTheCountShowsItAmongTheNearest) {
  const std::vector<double> nearest = values(0.96, 1.04);
  Search search{matrix(), {}, {.kind = Kind::kNearest, .shift = 1}, static_cast<int>(nearest.size()),
                1e-6,     1};
  for (const eigen::RitzValue& ritz : search.run().pairs.ritz_values)
    EXPECT_GT(std::abs(ritz.value - kHidden), 1e-4);
  search.selection.check_count = true;
  search.expect(nearest);
}

TEST_F(HiddenValue, IfItNeverShowsTheRunFailsWithTheCount) {
  const Error error =
      error_of([] { (void)Search{matrix(), {}, interval(0.9, 1.1), 1, 1e-6, 1 << 30}.run(); });
  EXPECT_EQ(error.status(), TRIVET_FAILED);
  EXPECT_THAT(error.what(), ::testing::HasSubstr("the factors count"));
}

// More than a run seeks, with repeats that are wider than a block, and a repeated value on each end.
TEST(EigenInterior, RanksShareTheSlicesOfAWideInterval) {
  const std::vector<double> all = poisson_values(9);
  const Search search{poisson(9), {}, interval(all[250], all[420])};
  const std::vector<double> values = between(all, all[250], all[420]);
  ASSERT_GT(values.size(), 171);
  for (const int ranks : {1, 2, 3}) {
    on_thread_ranks(ranks, [&](const trivet_communicator& raw) {
      const SelectedPairs found = search.run(Communicator(raw));
      EXPECT_EQ(found.counted, std::ssize(values));
      EXPECT_EQ(found.pairs.vectors.empty(), raw.rank > 0);
      if (raw.rank == 0) search.expect(found, values);
    });
  }
}

TEST(EigenInterior, ARepeatBeyondKNeedNotBeFoundWhole) {
  std::vector<double> cells(3000, 2);
  cells[7] = 1;
  cells[8] = 5;
  const Search search{diagonal_matrix(cells), {}, {.check_count = true}, 4};
  const SelectedPairs found = search.run();
  search.expect(found, {1, 2, 2, 2});
  EXPECT_LT(found.pairs.history.size(), 20);
}

TEST(EigenInterior, AClusterIsFoundInAnIntervalThatIsFarWider) {
  Entries entries = chain(120);
  for (Entry& entry : entries) entry.value *= 1e-7;
  std::vector<double> values = chain_values(120, 1e-7);
  for (Index row = 0; row < 120; ++row) entries.push_back({row, row, 3});
  entries.insert(entries.end(), {{120, 120, -1e9}, {121, 121, 1e9}});
  for (double& value : values) value += 3;
  Search{sparse(122, entries), {}, interval(-1e8, 1e7)}.expect(values);
}

// With a mass on every second row of a chain, the rows between them only halve the springs. The rows' units
// and a rotation of each pair change no value, but leave the mass singular with a positive diagonal.
TEST(EigenInterior, ASingularMassGivesOnlyItsFiniteValuesInAnyBasis) {
  constexpr Index kMasses = 60;
  constexpr Index kRows = 2 * kMasses + 1;
  std::mt19937_64 random(9);
  std::vector<Entries> basis(kRows);  // of each old unknown, in the new ones
  basis.back() = {{0, kRows - 1, 1}};
  for (Index row = 0; row + 1 < kRows; row += 2) {
    const double angle = std::uniform_real_distribution(0.2, 1.3)(random);
    const double unit = std::pow(10, std::uniform_real_distribution(-3.0, 3.0)(random));
    basis[row] = {{0, row, unit * std::cos(angle)}, {0, row + 1, std::sin(angle)}};
    basis[row + 1] = {{0, row, -unit * std::sin(angle)}, {0, row + 1, std::cos(angle)}};
  }
  const auto transformed = [&](const Entries& entries) {
    Entries result;
    for (const auto& [row, column, value] : entries) {
      for (const Entry& left : basis[row]) {
        for (const Entry& right : basis[column])
          result.push_back({left.column, right.column, value * (left.value * right.value)});
      }
    }
    return sparse(kRows, result);
  };
  Entries masses;
  for (Index row = 1; row < kRows; row += 2) masses.push_back({row, row, 1});
  const std::vector<double> values = chain_values(kMasses, 0.5);
  Search search{transformed(chain(kRows)), transformed(masses), {}, kMasses + 5};
  search.expect(values);
  search.selection = interval(-1e30, 1e30);
  search.expect(values);
  search.selection = {.kind = Kind::kLargest};
  search.k = 2;
  search.expect({values.end() - 2, values.end()});
}

TEST(EigenInterior, ZeroModesFoundAfterOtherPairsStillReachTheRoundingLevel) {
  Entries entries;
  std::vector<double> values;
  for (Index first = 0; first < 160; first += 8) {  // 20 free chains, each with its own stiffness
    const double weight = 1 + static_cast<double>(first) / 100;
    for (Index j = 0; j < 8; ++j) {
      if (j > 0) link(entries, first + j - 1, first + j, weight);
      values.push_back(4 * weight * std::pow(std::sin(std::numbers::pi * static_cast<double>(j) / 16), 2));
    }
  }
  for (const double tolerance : {1e-6, 0.0}) {
    Search{sparse(160, entries), {}, interval(-0.1, 0.9), 1, tolerance}.expect(between(values, -0.1, 0.9));
  }
}

// Two rows move together with no stiffness but for its rounding, and with a millionth of their mass.
TEST(EigenInterior, AValueThatIsAQuotientOfRoundingsIsLeftOut) {
  Entries stiffness = chain(50);
  stiffness.insert(stiffness.end(),
                   {{50, 50, 1e6}, {51, 51, 1e6}, {50, 51, -1e6 - 1e-8}, {51, 50, -1e6 - 1e-8}});
  Entries mass{{50, 51, -1 + 1e-7}, {51, 50, -1 + 1e-7}};
  for (Index row = 0; row < 52; ++row) mass.push_back({row, row, 1});
  const std::vector<double> values = chain_values(50);
  Search{sparse(52, stiffness), sparse(52, mass), {.check_count = true}, 3}.expect(
      {values.begin(), values.begin() + 3});
}

// Four free chains, printed with so few digits that two of their zero modes are negative.
TEST(EigenInterior, ABandFromZeroHoldsTheZeroModesOfACoarseSource) {
  const auto spectrum = [](double noise) {
    Entries entries;
    for (Index row = 0; row < 40; ++row) {
      if (row % 10 > 0) link(entries, row - 1, row);
      entries.push_back({row, row, noise * (std::floor(static_cast<double>(row) / 10) - 1.5)});
    }
    return Search{sparse(40, entries), {}, interval(0, 0.2)}.run().pairs.ritz_values;
  };
  EXPECT_EQ(spectrum(1e-8).size(), 8);
  EXPECT_NEAR(spectrum(1e-8).front().value, -1.5e-8, 1e-14);
  EXPECT_EQ(spectrum(1e-3).size(), 6);  // no rounding, but an indefinite matrix
}

// A free chain whose lowest value is -1e-8. Only a source with so few digits can have meant it as 0.
TEST(EigenInterior, ABandFromZeroLeavesOutAnUnstableMotion) {
  Entries entries;
  for (Index row = 0; row < 10; ++row) {
    if (row > 0) link(entries, row - 1, row);
    entries.push_back({row, row, -1e-8});
  }
  Search search{sparse(10, entries), {}, interval(0, 0.2)};
  search.expect({2 - 2 * std::cos(std::numbers::pi / 10) - 1e-8});
  search.selection.precision = 5e-8;
  EXPECT_EQ(search.run().errors.size(), 2);
}

// Its factors near 0 are coarse, since the leaves' pivots would all be delayed.
TEST(EigenInterior, AStarsCountsKeepClearOfItsRepeatedValue) {
  Entries entries;
  for (Index leaf = 1; leaf <= 625; ++leaf) entries.insert(entries.end(), {{0, leaf, 1}, {leaf, 0, 1}});
  Search{sparse(626, entries), {}, {.check_count = true}, 3}.expect({-25, 0, 0});
}

TEST(EigenInterior, TheRoundingOfANullVectorIsNoValue) {
  for (const double noise : {3e-14, -3e-14}) {
    const Value mass = sparse(2, {{0, 0, 1}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1 + noise}});
    const SelectedPairs found = Search{diagonal_matrix({1, 1}), mass, {.kind = Kind::kNearest}, 2}.run();
    ASSERT_EQ(found.errors.size(), 1);
    EXPECT_NEAR(found.pairs.ritz_values[0].value, 0.5, 1e-13);
  }
}

// Pairs of rows share one mass, to seven digits. A last row has only rounding for its mass.
TEST(EigenInterior, TheLargestValueIsNoNullVectorOfACoarseMass) {
  Entries stiffness{{20, 20, 1}};
  Entries mass{{20, 20, 1e-30}};
  for (Index row = 0; row < 20; row += 2) {
    const auto spring = static_cast<double>(row + 2);
    stiffness.insert(stiffness.end(), {{row, row, spring}, {row + 1, row + 1, spring}});
    mass.insert(mass.end(), {{row, row, 1},
                             {row, row + 1, 1},
                             {row + 1, row, 1},
                             {row + 1, row + 1, row % 4 == 0 ? 1 + 1e-7 : 1 - 1e-7}});
  }
  const SelectedPairs found = Search{sparse(21, stiffness), sparse(21, mass), {.kind = Kind::kLargest}}.run();
  EXPECT_NEAR(found.pairs.ritz_values.at(0).value, 10, 1e-5);
}

TEST(EigenInterior, ASoftPartInTensionHidesNoBucklingValue) {
  const Search search{
      diagonal_matrix({1e-14, 1, 50, 7e3}), diagonal_matrix({-1, 1, 1, 1}), {.kind = Kind::kBuckling}, 4};
  const std::vector<eigen::RitzValue> found = search.run().pairs.ritz_values;
  ASSERT_EQ(found.size(), 3);
  EXPECT_NEAR(found.back().value, 7e3, 1e-8);
}

TEST(EigenInterior, ARepeatedConstraintIsACommonNullVector) {
  Entries stiffness = chain(300);
  for (const Index row : {300, 301}) {
    const double unit = row == 300 ? 0.3 : 70;
    stiffness.insert(stiffness.end(),
                     {{row, 20, unit}, {20, row, unit}, {row, 250, -unit}, {250, row, -unit}});
  }
  std::vector<double> masses(302, 1);
  masses[300] = masses[301] = 0;
  const Error error = error_of([&] { (void)Search{sparse(302, stiffness), diagonal_matrix(masses)}.run(); });
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
  EXPECT_THAT(error.what(), ::testing::HasSubstr("common null vector"));
  EXPECT_THAT(error.what(), ::testing::HasSubstr("row 301"));
}

}  // namespace
}  // namespace trivet::tests
