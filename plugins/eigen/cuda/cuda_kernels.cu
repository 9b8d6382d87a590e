// Memory, transfers and the sparse product.
#include "plugins/eigen/cuda/cuda_kernels.hpp"
#include "plugins/eigen/cuda/sparse.cuh"

namespace trivet::eigen::cuda {
namespace {

struct Store {
  Block to;
  __device__ void operator()(Index row, int column, double sum) const {
    to.data[row * to.columns + column] = sum;
  }
};

class CudaOperator : public Operator {
 public:
  CudaOperator(const Gpu& gpu, const Csr& matrix)
      : matrix_(gpu, std::span(matrix.offsets, matrix.rows + 1), matrix.columns, matrix.values) {}

  void multiply(Block x, Block y) override { matrix_.multiply(matrix_.rows(), x.data, x.columns, Store{y}); }

 private:
  SparseMatrix<double> matrix_;
};

}  // namespace

CudaKernels::CudaKernels(const Call& call) : call_(call), gpu_(call.device()) {
  const Phase start(call, "start");
  kernels::cuda::load_kernels();
}

std::shared_ptr<double> CudaKernels::allocate(Index cells) { return shared_cells<double>(gpu_, cells); }

void CudaKernels::upload(const double* host, Block to) {
  const kernels::cuda::Transfer transfer(call_, gpu_);
  gpu_.upload(to.data, host, to.cells() * Index{sizeof(double)});
}

void CudaKernels::download(Block from, double* host) {
  const kernels::cuda::Transfer transfer(call_, gpu_);
  gpu_.download(host, from.data, from.cells() * Index{sizeof(double)});
}

void CudaKernels::fill_random(Block x, std::uint64_t seed) {
  for_each(gpu_, x.cells(), [=] __device__(Index cell) { x.data[cell] = random_cell(seed, cell); });
}

std::unique_ptr<Operator> CudaKernels::load(const Csr& matrix) {
  const kernels::cuda::Transfer transfer(call_, gpu_);
  return std::make_unique<CudaOperator>(gpu_, matrix);
}

}  // namespace trivet::eigen::cuda
