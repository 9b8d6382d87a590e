// Each method with each preconditioner, and the choice among preconditioners.
#include <array>
#include <cmath>
#include <numbers>

#include "tests/plugins/eigen/solving.hpp"

namespace trivet::tests {
namespace {

class EigenMethods : public Solving {};
TRIVET_ON_EACH_BACKEND(EigenMethods);
TRIVET_ON_RANKS(EigenMethods, "2");

TEST_P(EigenMethods, AllCombinationsFindThePairs) {
  std::uint64_t seed = 0;
  for (const std::string method : {"lobpcg", "cg", "descent"}) {
    for (const std::string preconditioner : {"ssor", "jacobi", "amg", "cholesky", "chebyshev", "none"}) {
      SCOPED_TRACE(method + " with " + preconditioner);
      const auto with_choices = [&](Job job) {
        return job.set("method", method).set("preconditioner", preconditioner);
      };
      // The methods differ only on the host, so the slow emulator leaves out the pairings that take most
      // steps.
      if (backend() == kEmulator && method == "descent" && preconditioner != "amg") continue;
      const Outcome outcome = solve(with_choices(Job(poisson(6), 4)));
      expect_values(outcome, poisson_values(6));
      EXPECT_EQ(preconditioner_of(outcome), preconditioner);
      if (method == "descent") continue;  // it takes thousands of steps on what follows
      const bool diagonal = preconditioner == "jacobi" || preconditioner == "none";
      if (backend() == kEmulator && (diagonal || (method == "cg" && preconditioner != "amg"))) continue;
      solve(with_choices(Job(cycle_laplacian(140), 3)));
      ++seed;
      solve(
          with_choices(Job(random_stiffness(60, 3, seed), 3).input("mass", random_stiffness(180, 1, seed))));
    }
  }
}

TEST_P(EigenMethods, RandomProblemsOfAnyBlockWidthAreSolved) {
  for (int seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    const int node_size = std::array{1, 2, 3, 6}[seed % 4];
    const Index nodes = (200 + 70 * seed) / node_size;
    Job job(random_stiffness(nodes, node_size, seed), seed * seed / 4 + 1);
    if (seed % 3 == 0) job.input("mass", random_stiffness(nodes * node_size, 1, seed));
    solve(job);
  }
}

// With a factor these go by Lanczos, in fewer steps than pairs; the last is dense.
TEST_P(EigenMethods, ManyPairsAreFound) {
  const Index side = backend() == kEmulator ? 7 : 10;
  expect_values(solve(Job(poisson(side), 7 * side)), poisson_values(side));
  solve(Job(cycle_laplacian(600), 41));
  solve(Job(random_stiffness(300, 3, 1), 30).input("mass", random_stiffness(900, 1, 2)));
  solve(Job(random_stiffness(100, 3, 1), 150).input("mass", random_stiffness(300, 1, 2)));
}

// Equal paths on one hub repeat a value once for each path but one: more often than a block of Lanczos is
// wide.
TEST_P(EigenMethods, AValueMayRepeatMoreOftenThanABlockIsWide) {
  for (const Index paths : {6, 12}) {
    Entries entries{{0, 0, 1}};
    for (Index row = 1; row <= 100 * paths; ++row) link(entries, row % 100 == 1 ? 0 : row - 1, row);
    solve(Job(sparse(100 * paths + 1, entries), paths + 8));
  }
}

// Ten cliques whose first rows form a star. Their second value is `ground` + `weight` / 20, eight times.
Value star_of_cliques(double weight, double ground) {
  constexpr Index kSide = 20;
  Entries entries;
  for (Index row = 0; row < 10 * kSide; ++row) {
    entries.push_back({row, row, ground});
    for (Index other = row / kSide * kSide; other < row; ++other) link(entries, other, row);
    if (row > 0 && row % kSide == 0) link(entries, 0, row, weight);
  }
  return sparse(10 * kSide, entries);
}

TEST_P(EigenMethods, ValuesFarBelowAllOthersKeepTheirRepeatsAndOrthonormalVectors) {
  expect_values(solve(Job(star_of_cliques(1e-6, 0), 8)), {0, 5e-8, 5e-8, 5e-8, 5e-8, 5e-8, 5e-8, 5e-8}, 1e-5,
                1e-13);
  solve(Job(star_of_cliques(1e-7, 5e-9), 11));
  solve(Job(star_of_cliques(1e-9, 5e-11), 6));
  for (const Index k : {9, 16}) solve(Job(star_of_cliques(1e-12, 0), k));
}

TEST_P(EigenMethods, AValueJustBelowTheLastKeepsItsRepeats) {
  Entries entries;
  for (Index row = 0; row < 200; ++row) {
    entries.push_back({row, row, row < 8 ? 1 : (row < 12 ? 1 + 2e-5 : 20 + static_cast<double>(row) / 200)});
    if (row > 0) link(entries, row - 1, row, 1e-15);
  }
  expect_values(solve(Job(sparse(200, entries), 6)), std::vector(6, 1.0));
}

TEST_P(EigenMethods, LanczosLooksPastAFirstBlockThatPasses) {
  constexpr Index kRows = 1000;
  Entries entries{{77, 77, -3e-6}};
  for (Index row = 0; row < kRows; ++row) {
    entries.push_back({row, row, 1});
    if (row > 0) link(entries, row - 1, row, 1e-9);
  }
  expect_values(solve(Job(sparse(kRows, entries), 4)), {1 - 3e-6, 1, 1, 1}, 1e-6);
}

// Thousands of values lie within the tolerance of each other and the rest far above, so the residual falls
// steeply while the smallest is still a hundredth of the vector.
TEST_P(EigenMethods, AValueAFewTolerancesBelowACrowdIsFound) {
  constexpr Index kRows = 3000;
  for (const double depth : {2e-6, 4e-6, 1e-5}) {
    Entries entries{{77, 77, -depth}};
    for (Index row = 0; row < kRows; ++row) {
      entries.push_back({row, row, row % 3 == 0 ? 3 + static_cast<double>(row) / kRows : 1});
      if (row > 0) link(entries, row - 1, row, 1e-10);
    }
    for (const char* preconditioner : {"auto", "jacobi"}) {
      SCOPED_TRACE(preconditioner);
      expect_values(run("eigen", Job(sparse(kRows, entries), 1).set("preconditioner", preconditioner)),
                    {1 - depth}, 1e-6);
    }
  }
}

// The clique's roundings in float32 outweigh the path, so the coarsest level is indefinite. With the last,
// multigrid stalls, and a factor takes over.
TEST_P(EigenMethods, MultigridCopesWithACliqueOnALongPath) {
  for (const auto& [clique, path] :
       {std::pair<Index, Index>{130, 900}, {150, 900}, {170, 900}, {300, 2000}}) {
    const Index rows = clique + path;
    Entries entries;
    for (Index row = 1; row < rows; ++row) {
      link(entries, row - 1, row);
      for (Index other = 0; row < clique && other + 1 < row; ++other) link(entries, other, row);
    }
    solve(Job(sparse(rows, entries), 2).set("preconditioner", "amg").set("max_iterations", Index{200}));
  }
}

TEST_P(EigenMethods, SsorWorksInAnyNumberOfParts) {
  for (const Index parts : {1, 2, 5, 64, 100000}) {
    const Job job = Job(poisson(9), 1).set("method", "cg").set("preconditioner", "ssor").set("parts", parts);
    expect_values(solve(job), poisson_values(9));
  }
}

TEST_P(EigenMethods, ConjugateDirectionsHalveTheStepsOfDescent) {
  const auto steps = [](const char* method, Index restart) {
    const Job job = Job(poisson(backend() == kEmulator ? 16 : 24), 1)
                        .set("method", method)
                        .set("preconditioner", "ssor")
                        .set("restart", restart);
    return number(run("eigen", job), "iterations");
  };
  const double descent = steps("descent", 100);
  EXPECT_LE(2 * steps("cg", 100), descent);
  EXPECT_EQ(steps("cg", 1), descent);
}

TEST_P(EigenMethods, TheHistoryEndsAtTheResidualReached) {
  const Outcome outcome = solve(Job(poisson(8), 2));
  const Value& history = outcome.outputs.at("history");
  EXPECT_EQ(history(0, 0), 0);
  EXPECT_EQ(history(history.rows - 1, 0), number(outcome, "iterations"));
  EXPECT_NEAR(history(history.rows - 1, 1) / std::ranges::max(cells(outcome.outputs.at("residuals"))), 1,
              1e-9);
  EXPECT_GT(history(0, 1), 1000 * history(history.rows - 1, 1));
}

// The fourth difference has a condition of 3e12 here: beyond multigrid, and beyond a factor in float.
TEST_P(EigenMethods, AStallLeadsToADoublePrecisionFactor) {
  constexpr Index kRows = 2000;
  Entries entries;
  for (Index centre = 0; centre < kRows; ++centre) {
    for (Index i = std::max<Index>(centre - 1, 0); i <= std::min(centre + 1, kRows - 1); ++i) {
      for (Index j = std::max<Index>(centre - 1, 0); j <= std::min(centre + 1, kRows - 1); ++j) {
        entries.push_back({i, j, (i == centre ? 2.0 : -1.0) * (j == centre ? 2 : -1)});
      }
    }
  }
  const Outcome outcome = solve(Job(sparse(kRows, entries), 2).set("max_iterations", Index{80}));
  const double second_difference = 2 - 2 * std::cos(std::numbers::pi / (kRows + 1));
  EXPECT_NEAR(number(outcome, "smallest") / (second_difference * second_difference), 1, 1e-5);
}

// Unshifted, even an exact inverse gains little a step here.
TEST_P(EigenMethods, CrowdedValuesLeadToAShiftedFactor) {
  Entries entries = entries_of(poisson(10));
  for (Index row = 0; row < 1000; ++row) entries.push_back({row, row, 1000});
  std::vector<double> expected = poisson_values(10);
  for (double& value : expected) value += 1000;
  const Job job = Job(sparse(1000, entries), 4).set("tolerance", 1e-13).set("max_iterations", Index{40});
  expect_values(solve(job), expected, 1e-13);
}

TEST_P(EigenMethods, AutoKeepsWithinMemory) {
  Job job(poisson(12), 1);
  EXPECT_EQ(preconditioner_of(solve(job)), "cholesky");
  job.memory_bytes = 600000;
  const Outcome tight = solve(job);
  EXPECT_EQ(preconditioner_of(tight), "chebyshev");
  EXPECT_LT(3 * number(tight, "iterations"),
            number(solve(Job(job).set("preconditioner", "jacobi")), "iterations"));
  expect_error(job.set("preconditioner", "cholesky"), TRIVET_FAILED,
               "MB in all, and this run may use 0.6 MB");
}

TEST_P(EigenMethods, ARunStopsInAnyStage) {
  for (const std::string stage : {"ordering", "factoring", "iterating"}) {
    Job job = Job(poisson(12), 1).set("preconditioner", "cholesky");
    job.progress = [&](const char* now, double, double) { return now != nullptr && now == stage; };
    expect_error(job, TRIVET_STOPPED, "");
  }
}

}  // namespace
}  // namespace trivet::tests
