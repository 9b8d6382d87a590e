// With default settings: public matrices, and inputs on which other solvers go wrong.
#include <cmath>
#include <fstream>
#include <numbers>

#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

class EigenCases : public Solving {};
TRIVET_ON_EACH_BACKEND(EigenCases);
TRIVET_ON_RANKS(EigenCases, "3");

std::vector<double> cycle_values(Index rows, double factor = 1) {
  std::vector<double> values;
  for (Index j = 1; j <= rows; ++j) {
    const Index waves = j / 2;
    values.push_back(factor * (2 - 2 * std::cos(2 * std::numbers::pi * static_cast<double>(waves) /
                                                static_cast<double>(rows))));
  }
  return values;
}

// Unit springs from the ground to the last row, but for one stiff link in the middle.
Value chain(Index rows, double stiff_link) {
  Entries entries{{0, 0, 1}};
  for (Index i = 1; i < rows; ++i) link(entries, i - 1, i, i == rows / 2 ? stiff_link : 1);
  return sparse(rows, entries);
}

TEST_P(EigenCases, CyclesGiveEachValueTwiceAtAnyScale) {
  for (const Index rows : {20, 400}) {
    for (const double factor : {1.0, 1e12, 1e-12}) {
      const Outcome outcome = solve(Job(scaled(cycle_laplacian(rows), factor), 5));
      expect_values(outcome, cycle_values(rows, factor), 1e-9, 1e-14 * factor);
      EXPECT_THAT(outcome.notes, Contains(HasSubstr("1 of the 5 values is a zero mode")));
    }
  }
}

TEST_P(EigenCases, ScalesWhoseSquaresOverflowChangeNothing) {
  for (const double factor : {1e200, 1e-200}) {
    expect_values(run("eigen", Job(scaled(cycle_laplacian(400), factor), 5)), cycle_values(400, factor), 1e-9,
                  1e-14 * factor);
    const Outcome outcome =
        run("eigen", Job(poisson(6), 1).input("mass", diagonal_matrix(std::vector(216, factor))));
    expect_values(outcome, {poisson_values(6)[0] / factor});
    double length = 0;
    for (const double cell : cells(outcome.outputs.at("vectors"))) length += cell * factor * cell;
    EXPECT_NEAR(length, 1, 1e-12);
  }
}

TEST_P(EigenCases, IdentityAndZeroAreExact) {
  for (const double value : {1.0, 1e12, 1e-12, 0.0}) {
    expect_values(solve(Job(diagonal_matrix(std::vector(100, value)), 7)), std::vector(7, value), 0);
  }
}

TEST_P(EigenCases, SmallMatricesGiveAllTheirPairs) {
  for (Index rows = 1; rows <= 9; ++rows) {
    for (const double factor : {1.0, 1e12, 1e-12})
      solve(Job(scaled(random_stiffness(rows, 1, rows), factor), rows));
    solve(Job(random_stiffness(rows, 1, rows), rows).input("mass", random_stiffness(rows, 1, rows + 9)));
  }
  expect_values(solve(Job(poisson(6), 216)), poisson_values(6));
}

TEST_P(EigenCases, KMayCutThroughARepeatedValue) {
  for (const double factor : {1.0, 1e12, 1e-12}) {
    std::vector<double> expected = poisson_values(11);
    for (double& value : expected) value *= factor;
    expect_values(solve(Job(scaled(poisson(11), factor), 3)), expected);
  }
}

TEST_P(EigenCases, ATinyToleranceEndsAtRounding) {
  for (const double tolerance : {1e-30, 0.0}) {
    const Outcome outcome = solve(Job(poisson(9), 4).set("tolerance", tolerance));
    expect_values(outcome, poisson_values(9), 1e-14);
    EXPECT_THAT(outcome.notes, Contains(HasSubstr("4 of 4 pairs ended at the rounding level")));
  }
}

// Any smooth vector's residual is far below the rounding in the two stiff rows.
TEST_P(EigenCases, OneStiffLinkHidesNoError) {
  for (const Index rows : {100, 300}) {
    const Outcome nearly_rigid = solve(Job(chain(rows, 1e5), 1));
    const Outcome outcome = solve(Job(chain(rows, 1e12), 1));
    expect_values(outcome, cells(nearly_rigid.outputs.at("values")), 1e-3);
    EXPECT_THAT(cells(outcome.outputs.at("vectors")),
                ::testing::Pointwise(::testing::DoubleNear(2e-3), cells(nearly_rigid.outputs.at("vectors"))));
  }
  // A diagonal cannot move the link, and stalls at a wrong vector whose residual is as small.
  expect_error(Job(chain(300, 1e12), 1).set("preconditioner", "jacobi").set("max_iterations", Index{1500}),
               TRIVET_FAILED, "no convergence");
}

// As Gaussian weights give to outliers.
TEST_P(EigenCases, VanishingWeightsOverflowNothing) {
  Entries entries = entries_of(cycle_laplacian(300));
  for (Index outlier = 0; outlier < 12; ++outlier) {
    link(entries, 300 + outlier, 7 * outlier, std::pow(1e-20, outlier + 1));
  }
  expect_values(solve(Job(sparse(312, entries), 3)), {0, 0, 0}, 0, 1e-14);
}

// A random vector's residual is already within the tolerance.
TEST_P(EigenCases, OneValueBelowALargeClusterIsFound) {
  Entries entries{{77, 77, -5e-5}};
  for (Index i = 0; i < 20000; ++i) entries.push_back({i, i, 1});
  for (Index i = 1; i < 20000; ++i) link(entries, i - 1, i, 1e-8);
  for (const char* method : {"lobpcg", "cg"}) {
    expect_values(run("eigen", Job(sparse(20000, entries), 1).set("method", method)), {0.99995}, 1e-6);
  }
}

TEST_P(EigenCases, AMassIsRefusedThoughItsNegativeModesAreRough) {
  Entries entries{{0, 0, 1}};
  for (Index i = 1; i < 1000; ++i)
    entries.insert(entries.end(), {{i, i, 1}, {i - 1, i, 0.6}, {i, i - 1, 0.6}});
  expect_error(Job(chain(1000, 1), 2).input("mass", sparse(1000, entries)), TRIVET_BAD_INPUT,
               "mass is not positive semidefinite");
}

TEST_P(EigenCases, PenaltySupportsCostNoAccuracy) {
  for (const Index side : {4, 8}) {
    Entries entries = entries_of(poisson(side));
    for (Index row = 0; row < side * side; ++row) entries.push_back({row, row, 1e30});

    const auto line = [](Index rows) {
      return 2 - 2 * std::cos(std::numbers::pi / static_cast<double>(rows + 1));
    };
    for (const char* method : {"lobpcg", "cg"}) {
      for (const char* preconditioner : {"cholesky", "amg", "ssor"}) {
        const Outcome outcome = solve(Job(sparse(side * side * side, entries), 3)
                                          .set("method", method)
                                          .set("preconditioner", preconditioner));
        EXPECT_NEAR(number(outcome, "smallest"), 2 * line(side) + line(side - 1), 1e-10);
      }
    }
  }
}

TEST_P(EigenCases, ComponentsAreSolvedApartAndStoredZerosJoinNothing) {
  Entries entries{{0, 1, 0}, {1, 0, 0}};
  for (Index i = 0; i < 900; ++i) link(entries, i, (i + 3) % 900);
  const Outcome outcome = solve(Job(sparse(902, entries), 12));
  const std::vector<double> cycle = cycle_values(300);
  std::vector<double> expected(5, 0);
  expected.insert(expected.end(), 6, cycle[1]);
  expected.push_back(cycle[3]);
  expect_values(outcome, expected, 1e-9, 1e-14);
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("5 connected components")));
}

TEST_P(EigenCases, AMassMayCoupleWhatTheMatrixDoesNot) {
  solve(Job(sparse(217, entries_of(poisson(6))), 3).input("mass", random_stiffness(217, 1, 1)));
}

TEST_P(EigenCases, TrianglesMayDifferByRounding) {
  Entries entries = entries_of(cycle_laplacian(200));
  entries.insert(entries.end(), {{3, 4, 1e-15}, {7, 90, 0}});
  expect_values(run("eigen", Job(sparse(200, entries), 3)), cycle_values(200), 1e-9, 1e-14);
}

TEST_P(EigenCases, BadInputIsRefusedWithItsCause) {
  const auto refused = [](const Job& job, const std::string& words) {
    expect_error(job, TRIVET_BAD_INPUT, words);
  };
  refused(Job(sparse(2, {{0, 0, 2}, {0, 1, 1}, {1, 1, 2}}), 1),
          "not symmetric: entry (1, 2) is 1 and (2, 1) is 0");
  refused(Job(sparse(2, {{0, 0, 1}}, 3), 1), "not square: it has 2 rows and 3 columns");
  refused(Job(diagonal_matrix({1, std::nan(""), 2}), 1), "not finite: entry (2, 2)");
  refused(Job(diagonal_matrix({kInfinity, 1}), 1), "not finite: entry (1, 1)");
  refused(Job(sparse(0, {}), 1), "no rows");
  refused(Job(poisson(2), 9), "k is 9, but the matrix has only 8 rows");
  refused(Job(poisson(2), 1).set("omega", 2.0), "omega");
  refused(Job(poisson(2), 1).input("start", matrix(1, {1, 2})), "start has 2 rows");
  refused(Job(poisson(2), 1).input("mass", poisson(3)), "the mass has 27 rows");
}

TEST_P(EigenCases, IndefiniteMatricesAreFoundOutAndSolved) {
  expect_values(solve(Job(diagonal_matrix({1, -1}), 2)), {-1, 1});
  expect_values(solve(Job(sparse(2, {{0, 1, 1}, {1, 0, 1}}), 2)), {-1, 1});
  const Outcome unstable = solve(Job(sparse(2, {{0, 0, 1}, {0, 1, 2}, {1, 0, 2}, {1, 1, 1}}), 1));
  EXPECT_TRUE(std::isnan(unstable.outputs.at("frequencies")(0)));
  Entries entries = entries_of(poisson(8));
  for (Index row = 0; row < 512; ++row) entries.push_back({row, row, -0.5});
  for (const char* preconditioner : {"auto", "amg", "jacobi"}) {
    expect_values(solve(Job(sparse(512, entries), 1).set("preconditioner", preconditioner)),
                  {poisson_values(8)[0] - 0.5});
  }
  expect_error(Job(poisson(8), 1).input("mass", sparse(512, entries)), TRIVET_BAD_INPUT,
               "mass is not positive semidefinite");
}

// The factor's last block is shifted, and the lowest positive modes lie far from it.
TEST_P(EigenCases, ANegativeValueInTheLastRowsIsFound) {
  constexpr Index kRows = 300;
  Entries entries{{0, 0, 1}, {kRows - 2, kRows - 2, -3}, {kRows - 1, kRows - 1, -2}};
  for (Index row = 0; row < kRows; ++row) {
    entries.push_back({row, row, row < 120 && row % 30 == 20 ? -1.4 + 1e-4 * static_cast<double>(row) : 2});
    if (row > 0) link(entries, row - 1, row);
  }
  EXPECT_LT(number(solve(Job(sparse(kRows, entries), 4)), "smallest"), 0);
}

TEST_P(EigenCases, ARunThatHasNotConvergedFails) {
  for (const char* method : {"lobpcg", "cg"}) {
    expect_error(Job(poisson(10), 2).set("max_iterations", Index{2}).set("method", method), TRIVET_FAILED,
                 "no convergence after 2 iterations");
  }
}

TEST_P(EigenCases, AFailureNamesTheConditionThatWasNotMet) {
  const auto expect_condition = [](Job job, Index steps, const std::string& words) {
    expect_error(job.set("preconditioner", "jacobi").set("max_iterations", steps), TRIVET_FAILED, words);
  };
  expect_condition(Job(poisson(10), 1), 20, "above the tolerance of 1e-06. Raise");
  expect_condition(Job(cycle_laplacian(400), 1), 150, "If it is a zero mode");
  // Every vector's residual is within the tolerance.
  Entries entries = entries_of(scaled(poisson(10), 1e-7));
  for (Index row = 0; row < 1000; ++row) entries.push_back({row, row, 1});
  expect_condition(Job(sparse(1000, entries), 1), 3,
                   "which meets the tolerance. But a smaller value is ruled out only after 10 steps");
  expect_condition(Job(sparse(1000, entries), 100).set("method", "cg"), 1,
                   "above the 5e-08 that each vector needs");
}

TEST_P(EigenCases, PublicMatricesGiveTheirSmallestValues) {
  if (backend() == kEmulator) GTEST_SKIP() << "its inputs are too large to emulate";
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, double> published{
      {"1138_bus", 3.516860e-3}, {"bcsstk07", 460.6246}, {"bcsstk18", 0.1241388},  {"crystm01", 2.323834e-14},
      {"nos2", 30.84227},        {"nos7", 4.154132e-3},  {"s3rmt3m3", 3.998353e-7}};
  for (const std::string name :
       {"1138_bus", "bcsstk07", "bcsstk16", "bcsstk18", "bcsstm07", "crystm01", "minsurfo", "nos2", "nos7",
        "s3rmt3m3", "NM1A", "NM1B", "Erdos971", "bcspwr10"}) {
    SCOPED_TRACE(name);
    const bool graph = name == "Erdos971" || name == "bcspwr10";
    const Value stored = graph ? laplacian_of(public_matrix(name)) : public_matrix(name);
    const Outcome ten = solve(Job(stored, 10));
    expect_values(run("eigen", Job(stored, 1)), cells(ten.outputs.at("values")), 1e-6, graph ? 1e-13 : 0);
    if (published.contains(name)) {
      EXPECT_NEAR(number(ten, "smallest") / published.at(name), 1, 1e-6);
    }
  }
  solve(Job(public_matrix("bcsstk07"), 10).input("mass", public_matrix("bcsstm07")));
}

TEST_P(EigenCases, AFreeBodyHasSixZeroModes) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  std::ifstream file(shared_data("matrices/NM1AB_eigenvalues.dat"));
  std::vector<double> expected(12);
  for (double& value : expected) file >> value;
  expected.erase(expected.begin());  // the file's count
  const Outcome outcome = solve(Job(public_matrix("NM1A"), 11).input("mass", public_matrix("NM1B")));
  expect_values(outcome, expected, 1e-9, 1e-15);
  EXPECT_LT(number(outcome, "smallest"), 0);
  EXPECT_THAT(outcome.notes, Contains(HasSubstr("6 of the 11 values are zero modes")));
}

TEST_P(EigenCases, DecoupledRowsHideNoValue) {
  if (backend() == kEmulator) GTEST_SKIP() << "its inputs are too large to emulate";
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  std::vector<double> expected(74, 1);
  expected.push_back(1589470.88);
  expect_values(solve(Job(public_matrix("bcsstk16"), 75)), expected, 1e-8);

  expected.assign(42, 0);
  expected.insert(expected.end(), {0.0548879, 0.169399, 0.219457});
  expect_values(solve(Job(laplacian_of(public_matrix("Erdos971")), 45)), expected, 3e-6, 1e-13);
}

TEST_P(EigenCases, AnExactStartThatIsNotTheSmallestMisleadsNoMethod) {
  if (backend() == kEmulator) GTEST_SKIP() << "its inputs are too large to emulate";
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const Value bus = public_matrix("1138_bus");
  const Value two = run("eigen", Job(bus, 2).set("tolerance", 1e-12)).outputs.at("vectors");
  std::vector<double> second(bus.rows);
  for (Index row = 0; row < bus.rows; ++row) second[row] = two(row, 1);
  for (const char* method : {"lobpcg", "cg"}) {
    for (const char* preconditioner : {"auto", "ssor"}) {
      const Job job = Job(bus, 1)
                          .input("start", matrix(1, second))
                          .set("method", method)
                          .set("preconditioner", preconditioner);
      expect_values(solve(job), {3.516860e-3}, 1e-6);
    }
  }
}

}  // namespace
}  // namespace trivet::tests
