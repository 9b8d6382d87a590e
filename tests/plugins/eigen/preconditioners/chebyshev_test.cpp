// Chebyshev polynomials: the recurrence against its closed form, and the solves that rest on it.
#include <bit>
#include <cmath>
#include <numbers>
#include <random>

#include "plugins/eigen/host/cpu_kernels.hpp"
#include "plugins/eigen/planning/plan.hpp"
#include "plugins/eigen/preconditioners/chebyshev/host_chebyshev.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

class EigenChebyshev : public Solving {};
TRIVET_ON_EACH_BACKEND(EigenChebyshev);
TRIVET_ON_RANKS(EigenChebyshev, "2", "3");

// A Heisenberg ring of spins in a random field. Each number of spins up is a component.
Value spin_ring(int spins, double field) {
  std::mt19937_64 random(spins);
  Entries entries;
  for (int site = 0; site < spins; ++site) {
    const double strength = field * (static_cast<double>(random()) * 0x1p-64 - 0.5);
    const unsigned bond = 1U << site | 1U << (site + 1) % spins;
    for (unsigned state = 0; state < 1U << spins; ++state) {
      const bool opposed = std::popcount(state & bond) == 1;
      entries.push_back({state, state, (opposed ? -0.25 : 0.25) + strength * ((state >> site & 1U) - 0.5)});
      if (opposed) entries.push_back({state, state ^ bond, 0.5});
    }
  }
  return sparse(Index{1} << spins, entries);
}

// The corners of a cube in many dimensions, plus `shift`. Its values are shift + 2 j, each (dimensions over
// j) times.
Value hypercube(int dimensions, double shift) {
  Entries entries;
  for (Index corner = 0; corner < Index{1} << dimensions; ++corner) {
    entries.push_back({corner, corner, dimensions + shift});
    for (int axis = 0; axis < dimensions; ++axis) entries.push_back({corner, corner ^ Index{1} << axis, -1});
  }
  return sparse(Index{1} << dimensions, entries);
}

// A path's vectors are sines. With a random diagonal similarity, its entries are too many for codes.
TEST(EigenPolynomial, MultipliesEachEigenvectorByItsClosedForm) {
  constexpr Index kRows = 601;
  const BareCall bare("openmp");
  const auto expect_closed_form = [&](bool coded, double spare_bytes, int columns) {
    std::mt19937_64 random(1);
    RawVector<double> masses(kRows, 1);
    for (double& mass : masses) mass += coded ? 0 : static_cast<double>(random()) * 0x1p-62;
    Entries entries;
    for (Index i = 0; i < kRows; ++i) {
      entries.push_back({i, i, -3 * masses[i]});
      const double link = i > 0 ? -std::sqrt(masses[i] * masses[i - 1]) : 0;
      if (i > 0) entries.insert(entries.end(), {{i, i - 1, link}, {i - 1, i, link}});
    }
    const Value matrix = sparse(kRows, entries);
    const eigen::RowScaledMatrix scaled = eigen::scaled_matrix(bare.get().device(), view(matrix), masses);
    eigen::Polynomial polynomial{.cut = -4.5, .degree = 9};
    const auto angle = [&](int j) { return (1 + 47 * j) * std::numbers::pi / (kRows + 1); };
    std::vector<double> block;
    for (Index cell = 0; cell < kRows * columns; ++cell) {
      const Index row = cell / columns;
      block.push_back(std::sqrt(masses[row]) * std::sin(angle(cell % columns) * (row + 1)));
    }
    for (int j = 0; j < columns; ++j) polynomial.shifts.push_back(-4.55 - 0.01 * j);
    std::vector<double> out(block.size());
    const linalg::RowDistribution rows(kRows);
    eigen::host_chebyshev(bare.get(), scaled, polynomial, rows, spare_bytes)
        ->apply({block.data(), kRows, columns}, {out.data(), kRows, columns}, 0);
    const double half = (scaled.spectrum.top - polynomial.cut) / 2;
    const auto chebyshev = [&](double value) {
      const double t = 1 + (polynomial.cut - value) / half;
      return t > 1 ? std::cosh(9 * std::acosh(t)) : std::cos(9 * std::acos(t));
    };
    for (Index cell = 0; cell < kRows * columns; ++cell) {
      const double value = -3 - 2 * std::cos(angle(cell % columns));
      const double shift = polynomial.shifts[cell % columns];
      const double factor =
          half * (1 - chebyshev(value) / chebyshev(shift)) / (value - shift) / scaled.largest_scale;
      ASSERT_NEAR(out[cell], factor * block[cell] / masses[cell / columns], 1e-4 * (factor + 10)) << cell;
    }
  };
  on_each_simd_target([&] {
    for (const int columns : {1, 5, 11}) {
      expect_closed_form(true, kInfinity, columns);
      expect_closed_form(false, kInfinity, columns);
      expect_closed_form(false, 0, columns);
    }
  });
}

TEST(EigenPolynomial, AutoRefusesToCrawlOnlyForLongAndOnlyForWantOfMemory) {
  const BareCall bare("serial");
  const auto kernels = eigen::cpu_kernels(bare.get().device());
  eigen::Context context{
      bare.get(), bare.get().device(), *kernels, {.preconditioner = "auto"}, linalg::lone_rank()};
  const Value cube = poisson(12);
  const eigen::Problem problem{.matrix = view(cube)};
  const eigen::Planner planner(context, problem, problem.matrix);
  const auto crawl = [&](double seconds) {
    planner.refuse_to_crawl(eigen::PreconditionerKind::kPolynomial, seconds);
  };
  EXPECT_NO_THROW(crawl(100));
  context.held_bytes = static_cast<double>(bare.get().memory_bytes()) - 6e5;
  EXPECT_NO_THROW(crawl(2));
  EXPECT_THAT(error_of([&] { crawl(100); }).what(),
              ::testing::ContainsRegex("amg needs .* MB in all.*to chebyshev"));
}

// The second value is a triplet, with one state in each of three components.
TEST_P(EigenChebyshev, AHeisenbergRingNeedsNoFactor) {
  const Job job(spin_ring(12, 0), 4);
  const Outcome outcome = run("eigen", job);
  expect_true_pairs(job, outcome);
  expect_values(outcome, {-5.387390917, -5.031543404, -5.031543404, -5.031543404}, 1e-9);
  EXPECT_EQ(preconditioner_of(outcome), "chebyshev");
}

// The lowest values lie in the small components as well as in the large, which are solved first.
TEST_P(EigenChebyshev, ComponentsAboveTheLowestValuesAreLeftOutAndNoOthers) {
  for (const double tilt : {0.0, 0.9, 2.1}) {
    Entries entries = entries_of(spin_ring(10, 1));
    for (unsigned state = 0; state < 1024; ++state)
      entries.push_back({state, state, tilt * std::popcount(state) - 10});
    for (const Index k : {1, 7}) solve(Job(sparse(1024, entries), k).set("preconditioner", "chebyshev"));
  }
}

// All other values of the second component crowd above the first's lowest, so its random vectors look
// converged.
TEST_P(EigenChebyshev, OneValueBelowACrowdInALaterComponentIsFound) {
  Entries entries = entries_of(hypercube(10, -2));
  for (const auto& [row, column, value] : entries_of(hypercube(9, 0))) {
    entries.push_back(
        {1024 + row, 1024 + column,
         1e-7 * value + (row != column ? 0 : (row == 77 ? -2.001 : (row % 2 == 0 ? -1.999 : 500)))});
  }
  expect_values(run("eigen", Job(sparse(1536, entries), 1).set("preconditioner", "chebyshev")), {-2.001},
                1e-6);
}

TEST_P(EigenChebyshev, AValueMayRepeatMoreOftenThanTheBlockIsWide) {
  for (const Index k : {3, 12}) {
    std::vector<double> expected(10, -3);
    expected.front() = -5;
    expected.insert(expected.end(), 2, -1);
    expect_values(solve(Job(hypercube(9, -5), k).set("preconditioner", "chebyshev")), expected);
  }
}

TEST_P(EigenChebyshev, AutoSeesThatADefiniteMatrixIsNoMesh) {
  if (GetParam() == kEmulator) GTEST_SKIP() << "its input is too large to emulate";
  const Outcome outcome = run("eigen", Job(hypercube(14, 0), 2));
  expect_values(outcome, {0, 2}, 1e-9, 1e-13);
  EXPECT_EQ(preconditioner_of(outcome), "chebyshev");
}

// A long path's lowest values are too close for a polynomial, and its factor costs nothing.
TEST_P(EigenChebyshev, AutoLeavesTheFilterWhereAFactorPays) {
  if (GetParam() == kEmulator) GTEST_SKIP() << "its input is too large to emulate";
  Entries entries;
  for (Index i = 1; i < 8000; ++i) entries.insert(entries.end(), {{i, i - 1, 1}, {i - 1, i, 1}});
  const Outcome outcome = run("eigen", Job(sparse(8000, entries), 1).set("tolerance", 1e-10));
  expect_values(outcome, {-2 * std::cos(std::numbers::pi / 8001)}, 1e-12);
  EXPECT_NE(preconditioner_of(outcome), "chebyshev");

  // Beside a few values of -1e12, no polynomial can part the others.
  entries.resize(2 * 199);
  for (const Index row : {20, 77, 150}) entries.push_back({row, row, -1e12});
  solve(Job(sparse(200, entries), 6).set("max_iterations", Index{1000}));
}

}  // namespace
}  // namespace trivet::tests
