// The indefinite factor: its count against spectra that are known in closed form, and its solves against a
// plain product.
#include "plugins/lib/linalg/factor/indefinite.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "plugins/lib/linalg/sparse/structure.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

using linalg::Inertia;

constexpr double kAmpleBytes = 1e9;

Value identity(Index rows) { return diagonal_matrix(std::vector<double>(rows, 1)); }

// Factors of A - shift B, on one analysis.
class Pencil {
 public:
  Pencil(const Value& matrix, const Value& mass, const std::string& backend = "openmp")
      : bare_(backend),
        matrix_(matrix),
        mass_(mass),
        rows_(view(matrix).rows),
        factor_(bare_.get(), analysis()) {}

  std::optional<Inertia> at(double shift, double spare_bytes = kAmpleBytes) {
    shift_ = shift;
    return factor_.factorise(std::array<linalg::ScaledMatrix, 2>{{{view(matrix_)}, {view(mass_), -shift}}},
                             spare_bytes);
  }

  // The largest residual of a solve, beside its row's terms and the largest terms of all scaled rows.
  double backward_error(int columns, const std::vector<double>& units = {}) {
    const auto unit = [&](Index row) { return units.empty() ? 1 : units[row]; };
    std::mt19937_64 random(5);
    std::vector<double> residual(rows_ * columns);
    for (Index cell = 0; cell < std::ssize(residual); ++cell) {
      residual[cell] = std::normal_distribution()(random) * unit(cell / columns);
    }
    std::vector<double> x = residual;
    factor_.solve({x.data(), rows_, columns}, {x.data(), rows_, columns});
    double largest_term = 0;
    for (const auto& [matrix, factor] : {std::pair(matrix_, 1.0), std::pair(mass_, -shift_)}) {
      for (const auto& [row, column, value] : entries_of(matrix)) {
        for (int j = 0; j < columns; ++j) {
          const double term = factor * value * x[column * columns + j];
          residual[row * columns + j] -= term;
          largest_term = std::max(largest_term, std::abs(term) / unit(row));
        }
      }
    }
    double largest = 0;
    for (Index cell = 0; cell < std::ssize(residual); ++cell) {
      EXPECT_TRUE(std::isfinite(residual[cell]));
      largest = std::max(largest, std::abs(residual[cell]) / unit(cell / columns));
    }
    return largest / largest_term;
  }

 private:
  [[nodiscard]] linalg::SymbolicFactor analysis() const {
    std::vector<std::uint8_t> zero_diagonal(rows_);
    for (Index row = 0; row < rows_; ++row) {
      zero_diagonal[row] = entry(view(matrix_), row, row) == 0 && entry(view(mass_), row, row) == 0 ? 1 : 0;
    }
    return symbolic_indefinite_factor(bare_.get(), view(matrix_), zero_diagonal, linalg::lone_rank());
  }

  BareCall bare_;
  Value matrix_, mass_;
  Index rows_;
  linalg::IndefiniteFactor factor_;
  double shift_ = 0;
};

Index count_below(const std::vector<double>& values, double shift) {
  return std::ranges::lower_bound(values, shift) - values.begin();
}

// It is large enough for panels that the threads share. At 6 its diagonal vanishes, so that every pivot is 2
// x 2 or delayed; an even side has no value there.
TEST(IndefiniteFactor, CountsAndSolvesThroughoutACubesSpectrum) {
  constexpr Index kSide = 18;
  const std::vector<double> values = poisson_values(kSide);
  for (const char* backend : {"serial", "openmp"}) {
    Pencil pencil(poisson(kSide), identity(kSide * kSide * kSide), backend);
    for (const double shift : {-1.0, 0.3, 4.1, 6.0, 6 + 1e-9, 13.0}) {
      const std::optional<Inertia> inertia = pencil.at(shift);
      ASSERT_TRUE(inertia) << shift;
      EXPECT_EQ(inertia->perturbed, 0) << shift;
      EXPECT_EQ(inertia->negative, count_below(values, shift)) << shift;
      EXPECT_LT(pencil.backward_error(3), 1e-10 * inertia->coarseness) << shift;
    }
  }
}

TEST(IndefiniteFactor, SolvesBlocksOfAnyWidthOnEverySimdTarget) {
  const std::vector<double> values = poisson_values(7);
  on_each_simd_target([&] {
    Pencil pencil(poisson(7), identity(343));
    EXPECT_EQ(pencil.at(5.05)->negative, count_below(values, 5.05));
    for (const int columns : {1, 2, 5, 8, 13, 16, 35})
      EXPECT_LT(pencil.backward_error(columns), 1e-11) << columns;
  });
}

// [K C'; C 0] has one negative value for each constraint. Here they tie neighbours together in pairs and
// chains.
TEST(IndefiniteFactor, TakesLagrangeMultipliersInAnyUnits) {
  constexpr Index kUnknowns = 1000;
  constexpr Index kConstraints = 400;
  Entries entries = entries_of(poisson(10));
  for (Index i = 0; i < kConstraints; ++i) {
    const Index first = 2 * i - i % 2;
    for (const auto& [column, value] : {std::pair(first, 1.0), std::pair(first + 1, -1.0)}) {
      entries.push_back({kUnknowns + i, column, value});
      entries.push_back({column, kUnknowns + i, value});
    }
  }
  std::mt19937_64 random(3);
  for (const double decades : {0, 12}) {
    std::vector<double> units(kUnknowns + kConstraints);
    for (double& unit : units)
      unit = std::pow(10, decades * std::uniform_real_distribution(-1.0, 1.0)(random));
    Entries scaled_entries = entries;
    for (Entry& entry : scaled_entries) entry.value *= units[entry.row] * units[entry.column];
    Pencil pencil(sparse(std::ssize(units), scaled_entries), sparse(std::ssize(units), {}));
    const Inertia inertia = *pencil.at(0);
    EXPECT_EQ(inertia.negative, kConstraints);
    EXPECT_EQ(inertia.perturbed, 0);
    EXPECT_LT(pencil.backward_error(4, units), 1e-12) << decades;
  }
}

TEST(IndefiniteFactor, TellsWhenAShiftFallsOnAValue) {
  Pencil pencil(diagonal_matrix({1, 2, 2, 3}), identity(4));
  EXPECT_EQ(pencil.at(2)->perturbed, 2);
  EXPECT_EQ(pencil.at(2 + 1e-12)->perturbed, 0);
  EXPECT_EQ(pencil.at(2 + 1e-12)->negative, 3);

  Pencil ring(cycle_laplacian(500), identity(500));
  EXPECT_LT(ring.at(0)->least_pivot, 1e-13);
  EXPECT_GT(ring.at(-1e-3)->least_pivot, 1e-3);
}

// A star's values are 0 and the two roots of its leaves' number. Near 0, every leaf would be delayed to the
// hub.
TEST(IndefiniteFactor, LetsCellsGrowOrGivesUpWhereDelaysWouldSwampAPanel) {
  constexpr Index kLeaves = 5000;
  Entries entries;
  for (Index leaf = 1; leaf <= kLeaves; ++leaf) entries.insert(entries.end(), {{0, leaf, 1}, {leaf, 0, 1}});
  Pencil pencil(sparse(kLeaves + 1, entries), identity(kLeaves + 1));
  EXPECT_EQ(pencil.at(0.5)->coarseness, 1);
  const Inertia inertia = *pencil.at(1e-5);
  EXPECT_GT(inertia.coarseness, 1);
  EXPECT_EQ(inertia.negative, kLeaves);
  EXPECT_EQ(pencil.at(1e-13), std::nullopt);
}

TEST(IndefiniteFactor, KeepsItsDelaysWithinTheSpareBytes) {
  Pencil pencil(poisson(12), identity(1728));
  EXPECT_EQ(pencil.at(6, 0), std::nullopt);
  EXPECT_EQ(pencil.at(6)->negative, 864);
}

}  // namespace
}  // namespace trivet::tests
