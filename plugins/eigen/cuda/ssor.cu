// The shifted SSOR on the GPU: a triangular solve is one kernel for each stage.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/cuda/sparse.cuh"
#include "plugins/eigen/preconditioners/ssor/stages.hpp"

namespace trivet::eigen::cuda {
namespace {

// With S = diagonal - shift * mass_diagonal. Both solves work in `y`, whose rows are in the stages' order.
struct Sweep {
  const StagedRow* rows;
  double omega;
  double shift;
  double* y;

  [[nodiscard]] __device__ double pivot(Index row) const {
    return rows[row].diagonal - shift * rows[row].mass_diagonal;
  }
  [[nodiscard]] __device__ double& callers_cell(Block block, Index row, int column) const {
    return block.data[Index{rows[row].original} * block.columns + column];
  }
};

// (S + omega L) y = r
struct Forward : Sweep {
  Block residuals;

  __device__ void operator()(Index row, int column, double sum) const {
    y[row * residuals.columns + column] = (callers_cell(residuals, row, column) - omega * sum) / pivot(row);
  }
};

// (S + omega L') z = S y, in place
struct Backward : Sweep {
  Block out;

  __device__ void operator()(Index row, int column, double sum) const {
    const double z = y[row * out.columns + column] -= omega * sum / pivot(row);
    callers_cell(out, row, column) = omega * (2 - omega) * z;
  }
};

class CudaSsor : public Preconditioner {
 public:
  CudaSsor(const Gpu& gpu, Kernels& kernels, const BorderedMatrix& matrix, const StagedMatrix& staged,
           double omega)
      : matrix_(matrix),
        omega_(omega),
        stages_(staged.stages),
        rows_(gpu, std::span(staged.rows)),
        lower_(gpu, staged.lower.offsets, staged.lower.columns.data(), staged.lower.values.data()),
        upper_(gpu, staged.upper.offsets, staged.upper.columns.data(), staged.upper.values.data()),
        y_(kernels, rows_.size()) {}

  void apply(Block residuals, Block out, double shift) override {
    const Sweep sweep{rows_.data(), omega_, matrix_.shift_for(shift), y_.reshape(out.columns).data};
    for (const Range stage : stages_) lower_.multiply(stage, sweep.y, out.columns, Forward{sweep, residuals});
    for (auto stage = stages_.rbegin(); stage != stages_.rend(); ++stage) {
      upper_.multiply(*stage, sweep.y, out.columns, Backward{sweep, out});
    }
  }

 private:
  const BorderedMatrix& matrix_;
  double omega_;
  std::vector<Range> stages_;
  Buffer<StagedRow> rows_;
  SparseMatrix<double> lower_;
  SparseMatrix<double> upper_;
  BlockBuffer y_;
};

}  // namespace

std::unique_ptr<Preconditioner> CudaKernels::ssor(const BorderedMatrix& matrix, double omega) {
  return std::make_unique<CudaSsor>(gpu_, *this, matrix, in_stages(gpu_.device(), matrix), omega);
}

}  // namespace trivet::eigen::cuda
