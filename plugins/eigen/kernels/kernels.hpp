// All that the eigensolvers ask of a backend. They work on tall blocks of vectors, which stay in its memory:
//
//   Y = A X        the sparse product
//   G = X'Y        a Gram matrix, which is small and comes to the host
//   Y = X C        a combination, with small coefficients from the host
//   R = AX - BX diag(values), with the lengths of its columns
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/lib/base/random.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

struct BorderedMatrix;
struct Polynomial;
struct RowScaledMatrix;

// A sparse matrix where the kernels can read it.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  // y = A x. Both blocks have the same columns and do not overlap. A need not be square.
  virtual void multiply(Block x, Block y) = 0;
};

// Squared lengths, one for each column.
struct ResidualSquares {
  std::vector<double> residual;  // |Ax - value Bx|^2
  std::vector<double> weighted;  // |Bx|^2
};

// One column of a block, times a factor.
struct Pick {
  int column = 0;
  double factor = 1;
};

inline std::vector<Pick> successive_columns(int first, int count) {
  std::vector<Pick> picks(count);
  for (Pick& pick : picks) pick.column = first++;
  return picks;
}

// Cell `cell`, counted row after row, of the random block `seed`. It lies in [-1, 1).
TRIVET_PORTABLE inline double random_cell(std::uint64_t seed, std::uint64_t cell) {
  return 2 * kernels::Random(seed << 48U).skip(cell).uniform() - 1;
}

// Keeps the ranks' random numbers apart. Only the low 16 bits of a seed count, so the step is odd.
inline std::uint64_t seed_on_rank(std::uint64_t seed, int rank) { return seed + std::uint64_t{4099} * rank; }

// Blocks may have any number of columns. Work may still be under way when a function without a host result
// returns, but host arguments have been read. `gram` and `residuals` are the only sums over rows.
class BlockKernels {
 public:
  BlockKernels() = default;
  BlockKernels(const BlockKernels&) = delete;
  BlockKernels& operator=(const BlockKernels&) = delete;
  virtual ~BlockKernels() = default;

  // Whether the host may read and write a block's `data`.
  [[nodiscard]] virtual bool in_host_memory() const = 0;
  // Room for `cells` numbers, not cleared. Throws if there is none.
  virtual std::shared_ptr<double> allocate(std::int64_t cells) = 0;
  virtual void upload(const double* host, Block to) = 0;
  virtual void download(Block from, double* host) = 0;
  // Sets every cell to its `random_cell`.
  virtual void fill_random(Block x, std::uint64_t seed) = 0;

  // `matrix` outlives what this returns.
  virtual std::unique_ptr<Operator> load(const Csr& matrix) = 0;

  // left' right.
  virtual DenseMatrix gram(Blocks left, Blocks right) = 0;
  // out = in coefficients. An `out` block may be an `in` block, with the same data and columns; otherwise
  // they do not overlap.
  virtual void combine(Blocks in, const DenseMatrix& coefficients, Blocks out) = 0;
  // Turns `ax` into ax - bx diag(values).
  virtual ResidualSquares residuals(Block ax, Block bx, std::span<const double> values) = 0;
  // out(i, j) = weights(i) * picks[j].factor * in(i, picks[j].column). `weights` has one column, or no data
  // for ones. `out` may be `in` if all columns are picked in order; otherwise they do not overlap.
  virtual void pick(Block in, std::span<const Pick> picks, Block weights, Block out) = 0;
};

// The arguments outlive the preconditioners.
class Kernels : public BlockKernels {
 public:
  // Smoothed aggregation, for this rank's rows. The diagonal of `matrix` is positive.
  virtual std::unique_ptr<Preconditioner> amg(const Call& call, const Csr& matrix,
                                              const RowDistribution& rows) = 0;
  // The shifted SSOR of an undistributed `matrix`. It takes and gives rows in their order before the
  // permutation.
  virtual std::unique_ptr<Preconditioner> ssor(const BorderedMatrix& matrix, double omega) = 0;
  // Applies `polynomial`, as that is at the time, to an undistributed `matrix`. Null leaves it to the host.
  virtual std::unique_ptr<Preconditioner> chebyshev(const RowScaledMatrix& /*matrix*/,
                                                    const Polynomial& /*polynomial*/) {
    return nullptr;
  }
};

// Room for one block at a time, which grows on demand.
class BlockBuffer {
 public:
  BlockBuffer(BlockKernels& kernels, std::int64_t rows) : kernels_(&kernels), block_{.rows = rows} {}

  [[nodiscard]] Block get() const { return block_; }
  // Makes it a block of so many columns. The cells are kept only if that number stays the same.
  Block reshape(int columns) {
    if (columns > capacity_) {
      cells_.reset();
      cells_ = kernels_->allocate(block_.rows * columns);
      capacity_ = columns;
    }
    block_ = {cells_.get(), block_.rows, columns};
    return block_;
  }

  void release() { *this = BlockBuffer(*kernels_, block_.rows); }

 private:
  BlockKernels* kernels_;
  std::shared_ptr<double> cells_;
  int capacity_ = 0;
  Block block_;
};

}  // namespace trivet::eigen
