// What only several ranks can get wrong. The other suites also run on ranks.
#include <numeric>
#include <random>

#include "plugins/eigen/host/cpu_kernels.hpp"
#include "plugins/eigen/planning/partition.hpp"
#include "plugins/eigen/preconditioners/factor.hpp"
#include "plugins/eigen/preconditioners/hosted.hpp"
#include "tests/plugins/eigen/solving.hpp"
#include "tests/support/thread_ranks.hpp"

namespace trivet::tests {
namespace {

class EigenRanks : public Solving {
 protected:
  // Also compares with one process, and gives the steps taken as a multiple of its.
  static double solve_as_alone(const Job& job) {
    const Outcome alone = run_on("serial", "eigen", job, 1);
    const Outcome distributed = solve(job);
    expect_values(distributed, cells(alone.outputs.at("values")), 1e-6, 1e-12);
    return (number(distributed, "iterations") + 1) / (number(alone, "iterations") + 1);
  }
};
TRIVET_ON_RANKS(EigenRanks, "1", "2", "3", "5");

Value shuffled(const Value& matrix) {
  std::vector<Index> places(matrix.rows);
  std::iota(places.begin(), places.end(), 0);
  std::ranges::shuffle(places, std::mt19937(7));
  Entries entries = entries_of(matrix);
  for (Entry& entry : entries) entry = {places[entry.row], places[entry.column], entry.value};
  return sparse(matrix.rows, entries);
}

TEST_P(EigenRanks, EveryMethodAndPreconditionerAgreesWithOneProcess) {
  const Value stiffness = random_stiffness(150, 3, 2);
  const Value mass = random_stiffness(450, 1, 3);
  for (const std::string preconditioner : {"auto", "ssor", "jacobi", "amg", "cholesky", "none"}) {
    SCOPED_TRACE(preconditioner);
    for (const char* method : {"lobpcg", "cg", "descent"}) {
      solve_as_alone(Job(poisson(6), 1).set("method", method).set("preconditioner", preconditioner));
    }
    if (preconditioner == "none" || preconditioner == "jacobi") continue;
    solve_as_alone(Job(stiffness, 3).input("mass", mass).set("preconditioner", preconditioner));
  }
}

TEST_P(EigenRanks, StepsHardlyGrowInAnyOrderOfTheRows) {
  for (const Value& matrix : {poisson(24), shuffled(poisson(24))}) {
    for (const char* preconditioner : {"amg", "cholesky"}) {
      const Job job = Job(matrix, 1).set("preconditioner", preconditioner);
      const Outcome outcome = run("eigen", job);
      expect_values(outcome, poisson_values(24));
      EXPECT_LE(number(outcome, "iterations"), number(run_on("serial", "eigen", job), "iterations") + 4);
    }
  }
}

TEST_P(EigenRanks, ARankMayHaveNoRows) {
  solve_as_alone(Job(diagonal_matrix({2}), 1));
  solve_as_alone(Job(cycle_laplacian(3), 3));
  // A full matrix is one node, and has no separator.
  Entries full;
  for (Index at = 0; at < 210 * 210; ++at) {
    full.push_back({at / 210, at % 210, at % 211 == 0 ? 3.0 + static_cast<double>(at) : 1.0});
  }
  for (const char* preconditioner : {"ssor", "amg", "cholesky"}) {
    solve_as_alone(Job(sparse(210, full), 2).set("preconditioner", preconditioner));
  }
}

TEST_P(EigenRanks, ComponentsOfAllSizesAreAssignedToRanks) {
  Entries entries;
  Index first = 0;
  for (const Index rows : {3000, 1, 140, 7, 150, 128, 2, 135}) {
    for (const auto& [row, column, value] : entries_of(random_stiffness(rows, 1, rows))) {
      entries.push_back({first + row, first + column, value});
    }
    first += rows;
  }
  solve_as_alone(Job(shuffled(sparse(first, entries)), 20));
}

// The host's kernels, which claim that only they can read their blocks, as a GPU's do.
class DistantKernels : public eigen::DistributedKernels {
 public:
  using DistributedKernels::DistributedKernels;
  [[nodiscard]] bool in_host_memory() const override { return false; }
};

// As after a move from multigrid to a factor, whose rows are divided in another way.
TEST_P(EigenRanks, AFactorInvertsItsMatrixOnAnyDistribution) {
  const Value matrix = poisson(17);
  on_thread_ranks(ranks(), [&](const trivet_communicator& raw) {
    const Communicator all(raw);
    const BareCall bare("openmp");
    const Call call = bare.get();
    const eigen::RowDistribution rows = eigen::even_distribution(call, all, view(matrix));
    const auto backend = eigen::cpu_kernels(call.device());
    const eigen::RowDistribution undistributed(1);
    DistantKernels distant(call.device(), *backend, undistributed);
    eigen::DistributedKernels kernels(call.device(), distant, rows);
    const auto product = kernels.load(view(matrix));
    const eigen::SymbolicFactor plan = eigen::symbolic_factor(call, view(matrix), all);
    EXPECT_EQ(plan.order, eigen::symbolic_factor(call, view(matrix)).order);
    eigen::BlockBuffer x(kernels, kernels.rows());
    eigen::BlockBuffer y = x;
    kernels.fill_random(x.reshape(3), 1);
    product->multiply(x.get(), y.reshape(3));
    hosted(call.device(), kernels, *plan.rows,
           std::make_unique<eigen::FactorPreconditioner>(
               cholesky(call, view(matrix), plan, eigen::Precision::kDouble)))
        ->apply(y.get(), y.get(), 0);
    for (const double square : kernels.residuals(y.get(), x.get(), std::vector(3, 1.0)).residual) {
      EXPECT_LT(square, 1e-20);
    }
  });
}

}  // namespace
}  // namespace trivet::tests
