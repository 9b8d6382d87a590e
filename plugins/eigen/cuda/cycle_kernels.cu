// The multigrid cycle's kernels on the GPU.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/cuda/sparse.cuh"
#include "plugins/eigen/preconditioners/amg/amg.hpp"

namespace trivet::eigen::cuda {
namespace {

struct FinishUpdate {
  amg::Update update;
  int lanes;

  __device__ void operator()(Index row, int lane, float sum) const {
    const Index cell = row * lanes + lane;
    sum *= update.x.factor;
    if (update.u.vector) sum += update.u.factor * update.u.vector[cell];
    if (update.v.vector) sum += update.v.factor * update.v.vector[cell];
    update.out[cell] = sum;
  }
};

class CudaCycleMatrix : public amg::CycleMatrix {
 public:
  CudaCycleMatrix(const Gpu& gpu, const amg::BlockMatrix& matrix)
      : matrix_(gpu, matrix.offsets, matrix.indices.data(), matrix.values.data(), matrix.height,
                matrix.width) {}

  void multiply(int lanes, const amg::Update& update) const override {
    matrix_.multiply(matrix_.rows(), update.x.vector, lanes, FinishUpdate{update, lanes});
  }

 private:
  SparseMatrix<float> matrix_;
};

class CudaCycleKernels : public amg::CycleKernels {
 public:
  explicit CudaCycleKernels(const Gpu& gpu) : gpu_(gpu) {}

  std::shared_ptr<float> allocate(Index cells) override { return shared_cells<float>(gpu_, cells); }
  void upload(std::span<const float> host, float* to) override {
    gpu_.upload(to, host.data(), host.size_bytes());
  }
  void download(const float* from, std::span<float> host) override {
    gpu_.download(host.data(), from, host.size_bytes());
  }

  std::unique_ptr<amg::CycleMatrix> load(std::shared_ptr<const amg::BlockMatrix> matrix) override {
    return std::make_unique<CudaCycleMatrix>(gpu_, *matrix);
  }

  void narrow(Block from, int first, int lanes, float* to) override {
    for_each(gpu_, from.rows * lanes, [=] __device__(Index cell) {
      const Index column = first + cell % lanes;
      to[cell] =
          column < from.columns ? static_cast<float>(from.data[cell / lanes * from.columns + column]) : 0;
    });
  }

  void widen(const float* from, int lanes, Block to, int first) override {
    for_each(gpu_, to.rows * lanes, [=] __device__(Index cell) {
      const Index column = first + cell % lanes;
      if (column < to.columns) to.data[cell / lanes * to.columns + column] = from[cell];
    });
  }

 private:
  Gpu gpu_;
};

}  // namespace

std::unique_ptr<Preconditioner> CudaKernels::amg(const Call& call, const Csr& matrix,
                                                 const RowDistribution& rows) {
  return amg::on_kernels(call, matrix, rows, std::make_unique<CudaCycleKernels>(gpu_));
}

}  // namespace trivet::eigen::cuda
