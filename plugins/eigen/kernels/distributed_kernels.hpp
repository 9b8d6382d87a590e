// A backend's kernels on blocks whose rows are distributed among ranks. A sparse product first fetches the
// rows of other ranks that it reads (its ghosts), and a sum over rows is added up over the ranks. The solvers
// see no difference.
#pragma once

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"

namespace trivet::eigen {

// This rank's rows, with the numbers of the columns in place of the columns.
struct OwnRows : SparseRows {
  OwnRows(const Device& device, const Csr& matrix, const RowDistribution& distribution);

  // The host reads the values where they lie, and a GPU gets them packed.
  Csr with_values(const Csr& matrix, bool on_host);

  RawVector<Index> value_starts;
};

// A block holds this rank's rows, and has room for ghosts behind them; so load every matrix before allocating
// a block to multiply. Only the ghosts and the sums travel, by the backend's `download` and `upload`.
class DistributedKernels : public BlockKernels {
 public:
  DistributedKernels(const Device& device, BlockKernels& backend, const RowDistribution& distribution)
      : device_(device), backend_(backend), distribution_(distribution) {}

  [[nodiscard]] const RowDistribution& distribution() const { return distribution_; }
  [[nodiscard]] Index rows() const { return distribution_.own_rows(); }
  [[nodiscard]] Index rows_with_ghosts() const { return rows() + most_ghosts_; }

  [[nodiscard]] bool in_host_memory() const override { return backend_.in_host_memory(); }
  std::shared_ptr<double> allocate(Index cells) override;
  void upload(const double* host, Block to) override;
  void download(Block from, double* host) override;
  void fill_random(Block x, std::uint64_t seed) override;

  // Takes the whole matrix, and keeps this rank's rows.
  std::unique_ptr<Operator> load(const Csr& matrix) override;

  DenseMatrix gram(Blocks left, Blocks right) override;
  void combine(Blocks in, const DenseMatrix& coefficients, Blocks out) override;
  ResidualSquares residuals(Block ax, Block bx, std::span<const double> values) override;
  void pick(Block in, std::span<const Pick> picks, Block weights, Block out) override;

 private:
  Device device_;
  BlockKernels& backend_;
  const RowDistribution& distribution_;
  Index most_ghosts_ = 0;
};

}  // namespace trivet::eigen
