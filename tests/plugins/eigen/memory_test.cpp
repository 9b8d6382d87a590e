// The memory that `eigen` takes, against its estimate and against `--memory`.
#include <cmath>
#include <random>

#include "tests/plugins/eigen/solving.hpp"
#include "tests/support/memory/step_memory.hpp"

namespace trivet::tests {
namespace {

Value square_grid(Index side) {
  Entries entries;
  for (Index row = 0; row < side * side; ++row) {
    entries.push_back({row, row, 4});
    if (row % side > 0) entries.insert(entries.end(), {{row, row - 1, -1}, {row - 1, row, -1}});
    if (row >= side) entries.insert(entries.end(), {{row, row - side, -1}, {row - side, row, -1}});
  }
  return sparse(side * side, entries);
}

// The peak comes with the first steps.
Job briefly(const Value& matrix, Index k) { return Job(matrix, k).set("tolerance", 0.1); }

// What only the run can know may be refused, with the total that it needs. That total must then do.
void expect_within_memory_or_refusal(const Job& job) {
  Request request = job;
  request.memory_bytes = 1;
  Index limit = core::estimate(plugin("eigen", "openmp"), request, kThreads).bytes;
  for (int refusals = 0; refusals < 4; ++refusals) {
    try {
      expect_within_limit("eigen", job, limit);
      return;
    } catch (const Error& error) {
      const std::string message = error.what();
      ASSERT_THAT(message, ::testing::HasSubstr("MB in all"));
      const auto total = static_cast<Index>(1.001e6 * std::stod(message.substr(message.find("needs ") + 6)));
      ASSERT_GT(total, limit);
      limit = total;
    }
  }
  ADD_FAILURE() << "it is still refused at " << limit;
}

TEST(EigenMemory, ASearchByShiftsKeepsToTheTotalThatItAsksFor) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  const Value solid = random_stiffness(500, 3, 1);
  expect_within_memory_or_refusal(Job(poisson(16), 12).set("near", 3.1).set("check_count", true));
  expect_within_memory_or_refusal(Job(square_grid(60)).between(1, 1.2));
  expect_within_memory_or_refusal(
      Job(solid, 20).input("mass", random_stiffness(1500, 1, 2)).set("near", 1.0));
}

TEST(EigenMemory, EachMethodAndPreconditionerStaysWithinItsEstimate) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  const std::vector<Job> jobs{
      briefly(poisson(16), 1), briefly(square_grid(32), 8),
      briefly(random_stiffness(700, 3, 1), 4).input("mass", random_stiffness(2100, 1, 2))};
  for (const std::string method : {"lobpcg", "cg", "descent"}) {
    for (const std::string preconditioner :
         {"auto", "ssor", "jacobi", "amg", "cholesky", "chebyshev", "none"}) {
      for (Job job : std::span(jobs).first(method == "descent" ? 1 : 3)) {
        SCOPED_TRACE(method + " with " + preconditioner + " on " +
                     std::to_string(job.inputs.at("matrix").rows) + " rows");
        job.set("method", method).set("preconditioner", preconditioner);
        if (preconditioner == "cholesky") {
          expect_within_memory_or_refusal(job);
        } else {
          const MemoryUse use = expect_within_memory("eigen", job);
          EXPECT_LT(use.need, 4 * use.peak + (preconditioner == "amg" ? 4e6 : 0));
        }
      }
    }
  }
}

// The dense problems then outweigh the vectors. The wider limits admit a factor, and then Lanczos.
TEST(EigenMemory, ManyPairsStayWithinEveryLimit) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  const Job job = briefly(square_grid(30), 60);
  const Index need = expect_within_memory("eigen", job).need;
  for (const double factor : {1.2, 1.5, 2.0})
    expect_within_limit("eigen", job, static_cast<Index>(factor * need));
  EXPECT_GT(core::estimate(plugin("eigen", "serial"), Job(square_grid(60), 200), 1).bytes, 40'000'000);
}

TEST(EigenMemory, DenseSolvesAndStartsStayWithinTheirEstimates) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  expect_within_memory("eigen", Job(square_grid(15), 60));
  expect_within_memory(
      "eigen",
      Job(random_stiffness(200, 1, 1), 200).set("tolerance", 0.0).input("mass", random_stiffness(200, 1, 2)));
  std::vector<double> start(2500 * 40);
  for (std::size_t cell = 0; cell < start.size(); ++cell)
    start[cell] = static_cast<double>(cell * cell % 101);
  expect_within_memory("eigen", briefly(square_grid(50), 6).input("start", matrix(40, start)));
}

// Links of either sign between far rows make multigrid learn its vectors, and its coarse nodes grow.
TEST(EigenMemory, MultigridLevelsThatFillInAreRefusedOrPassedOver) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  constexpr Index kRows = 12000;
  std::mt19937_64 random(1);
  Entries entries;
  for (Index row = 0; row < kRows; ++row) {
    entries.push_back({row, row, 1});
    for (int edge = 0; edge < 3 && row > 0; ++edge) {
      const Index other = std::max<Index>(0, row - 1 - static_cast<Index>(random() % 2000));
      const double weight = std::ldexp(1.0, -static_cast<int>(random() % 16));
      entries.insert(
          entries.end(),
          {{row, row, weight}, {other, other, weight}, {row, other, weight}, {other, row, weight}});
    }
  }
  Job job = briefly(sparse(kRows, entries), 1).set("preconditioner", "amg");
  const Index need = core::estimate(plugin("eigen", "openmp"), job, kThreads).bytes;
  EXPECT_THAT(error_of([&] { expect_within_limit("eigen", job, need); }).what(),
              ::testing::HasSubstr("levels of amg fill in"));
  expect_within_limit("eigen", job.set("preconditioner", "auto"), need + need / 4);
}

// The wider limits admit more vectors, and then a compact copy of the matrix.
TEST(EigenMemory, TheFilterStaysWithinEveryLimit) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  const Job job = briefly(poisson(20), 1).set("which", "largest");
  const Index need = expect_within_memory("eigen", job).need;
  for (const double factor : {1.5, 2.0, 2.5, 3.0})
    expect_within_limit("eigen", job, static_cast<Index>(factor * need));
}

TEST(EigenMemory, ComponentsAndCopiesOfTheMatrixAreCounted) {
  TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED();
  expect_within_memory_or_refusal(Job(diagonal_matrix(std::vector(20000, 2.0)), 2));
  Entries entries = entries_of(random_stiffness(500, 6, 1));
  expect_within_memory_or_refusal(briefly(sparse(3001, entries), 2));
  entries.push_back({0, 1, 1e-12});
  expect_within_memory_or_refusal(briefly(sparse(3000, entries), 1));
}

}  // namespace
}  // namespace trivet::tests
