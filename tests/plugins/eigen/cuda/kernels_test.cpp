// The GPU's kernels against the host's, which are tested against plain references.
#include <cmath>

#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/host/cpu_kernels.hpp"
#include "plugins/eigen/preconditioners/chebyshev/host_chebyshev.hpp"
#include "plugins/eigen/preconditioners/ssor/stages.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::eigen {
namespace {

using tests::Value;
using tests::view;

// Runs kernels on one backend, and keeps all their results.
class Trial {
 public:
  explicit Trial(Kernels& backend) : kernels(backend) {}

  Block random_block(Index rows, int columns) {
    const Block block{rooms_.emplace_back(kernels.allocate(rows * columns)).get(), rows, columns};
    kernels.fill_random(block, rooms_.size());
    return block;
  }
  std::vector<double> cells(Block block) {
    std::vector<double> cells(block.cells());
    kernels.download(block, cells.data());
    return cells;
  }
  void keep(std::vector<double> cells) { results.push_back(std::move(cells)); }
  void keep(Block block) { keep(cells(block)); }

  Kernels& kernels;
  std::vector<std::vector<double>> results;

 private:
  std::vector<std::shared_ptr<double>> rooms_;
};

// Relative to the length of `expected`.
double distance(const std::vector<double>& found, const std::vector<double>& expected) {
  double error = 0;
  double length = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error += std::pow(found.at(i) - expected[i], 2);
    length += std::pow(expected[i], 2);
  }
  return std::sqrt(error / length);
}

class CudaKernels : public tests::OnEachBackend {
 protected:
  static Call call() {
    static const tests::BareCall bare(TRIVET_GPU_BACKEND);
    return bare.get();
  }

  static void expect_agreement(double share, const std::function<void(Trial&)>& work) {
    const auto host_kernels = cpu_kernels(Device(tests::device("openmp")));
    cuda::CudaKernels gpu_kernels(call());
    Trial host(*host_kernels);
    Trial gpu(gpu_kernels);
    work(host);
    work(gpu);
    for (std::size_t i = 0; i < host.results.size(); ++i) {
      EXPECT_LT(distance(gpu.results[i], host.results[i]), share) << "result " << i;
    }
  }
};
TRIVET_ON_THE_GPU(CudaKernels);

void try_block_algebra(Trial& trial, Index rows, int width) {
  const std::vector<Block> blocks{trial.random_block(rows, width), trial.random_block(rows, (width + 1) / 2),
                                  trial.random_block(rows, width)};
  const Blocks two = Blocks(blocks).first(2);
  trial.keep(trial.kernels.gram(blocks, two).cells);

  DenseMatrix coefficients(total_columns(blocks), total_columns(two));
  coefficients.cells = trial.cells(trial.random_block(coefficients.rows, coefficients.columns));
  trial.kernels.combine(blocks, coefficients, two);
  for (const Block& block : blocks) trial.keep(block);

  const ResidualSquares squares =
      trial.kernels.residuals(blocks[0], blocks[2], trial.cells(trial.random_block(1, width)));
  trial.keep(squares.residual);
  trial.keep(squares.weighted);
  trial.keep(blocks[0]);

  const Block picked = trial.random_block(rows, 2);
  for (const Block weights : {Block{}, trial.random_block(rows, 1)}) {
    trial.kernels.pick(blocks[0], std::vector<Pick>{{width - 1, 3}, {0, -0.5}}, weights, picked);
    trial.keep(picked);
  }
}

TEST_P(CudaKernels, BlockAlgebraAgreesAtEveryWidth) {
  expect_agreement(1e-12, [](Trial& trial) {
    for (const int width : {1, 2, 3, 12, 13, 22, 33, 50}) try_block_algebra(trial, 61 + width, width);
    // More rows than one round of the thread blocks takes.
    try_block_algebra(trial, 90'001, 3);
  });
}

TEST_P(CudaKernels, SparseProductsAgreeAtEveryWidth) {
  for (const int size : {1, 3, 30}) {
    const Value matrix = tests::random_stiffness(23, size, size);
    expect_agreement(1e-13, [&](Trial& trial) {
      const auto loaded = trial.kernels.load(view(matrix));
      for (const int width : {1, 2, 3, 7, 16, 17, 33, 70}) {
        const Block y = trial.random_block(matrix.rows, width);
        loaded->multiply(trial.random_block(matrix.rows, width), y);
        trial.keep(y);
      }
    });
  }
}

// Learning magnifies the rounding of its first cycle, so only a diffusion's cycles are the same on both.
TEST_P(CudaKernels, CyclesAgreeAtEveryWidth) {
  const Value matrix = tests::poisson(17);
  expect_agreement(1e-4, [&](Trial& trial) {
    const auto cycle = trial.kernels.amg(call(), view(matrix), RowDistribution(matrix.rows));
    for (const int width : {1, 3, 8, 18}) {
      const Block out = trial.random_block(matrix.rows, width);
      cycle->apply(trial.random_block(matrix.rows, width), out, 0);
      trial.keep(out);
    }
  });
}

TEST_P(CudaKernels, ChebyshevPolynomialsAgreeAtEveryWidth) {
  const Value matrix = tests::random_stiffness(101, 2, 3);
  const Device device = call().device();
  const RowScaledMatrix scaled = scaled_matrix(device, view(matrix), diagonal(device, view(matrix)));
  const Polynomial polynomial{.cut = 0.2, .degree = 7, .shifts = {0, 0.2, 0.1, 0, 0, 0, 0, 0, 0.15, 0.05}};
  const RowDistribution rows(matrix.rows);
  expect_agreement(1e-5, [&](Trial& trial) {
    auto recurrence = trial.kernels.chebyshev(scaled, polynomial);
    EXPECT_EQ(recurrence == nullptr, trial.kernels.in_host_memory());
    if (!recurrence) recurrence = host_chebyshev(call(), scaled, polynomial, rows, kInfinity);
    for (const int width : {1, 3, 8, 11}) {
      const Block out = trial.random_block(matrix.rows, width);
      recurrence->apply(trial.random_block(matrix.rows, width), out, 0);
      trial.keep(out);
    }
  });
}

// The host sweeps the same rows in the stages' order, as one block.
TEST_P(CudaKernels, SsorSweepsInTheOrderOfTheStages) {
  const Value matrix = tests::random_stiffness(300, 2, 3);
  const Value mass = tests::random_stiffness(600, 1, 4);
  for (const Index parts : {1, 7}) {
    const BorderedMatrix bordered = bordered_form(call(), view(matrix), view(mass), parts);
    const StagedMatrix staged = in_stages(call().device(), bordered);
    BorderedMatrix in_order{.blocks = {{.lower = staged.lower, .upper = staged.upper}},
                            .border = {.first = matrix.rows},
                            .shift_limit = bordered.shift_limit};
    for (const StagedRow& row : staged.rows) {
      in_order.order.push_back(row.original);
      in_order.diagonal.push_back(row.diagonal);
      in_order.mass_diagonal.push_back(row.mass_diagonal);
    }
    expect_agreement(1e-12, [&](Trial& trial) {
      const auto ssor = trial.kernels.ssor(trial.kernels.in_host_memory() ? in_order : bordered, 1.3);
      for (const int width : {1, 7}) {
        const Block out = trial.random_block(matrix.rows, width);
        ssor->apply(trial.random_block(matrix.rows, width), out, 0.01);
        trial.keep(out);
      }
    });
  }
}

}  // namespace
}  // namespace trivet::eigen
