// The eigensolvers' kernels on an NVIDIA GPU. Blocks stay in its memory; only small matrices come back.
#pragma once

#include <memory>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/lib/base/cuda/gpu.hpp"

namespace trivet::eigen::cuda {

using kernels::cuda::Gpu;

class CudaKernels : public Kernels {
 public:
  explicit CudaKernels(const Call& call);

  [[nodiscard]] bool in_host_memory() const override { return false; }
  std::shared_ptr<double> allocate(Index cells) override;
  void upload(const double* host, Block to) override;
  void download(Block from, double* host) override;
  void fill_random(Block x, std::uint64_t seed) override;

  std::unique_ptr<Operator> load(const Csr& matrix) override;
  std::unique_ptr<Preconditioner> amg(const Call& call, const Csr& matrix,
                                      const RowDistribution& rows) override;
  std::unique_ptr<Preconditioner> ssor(const BorderedMatrix& matrix, double omega) override;
  std::unique_ptr<Preconditioner> chebyshev(const RowScaledMatrix& scaled,
                                            const Polynomial& polynomial) override;

  DenseMatrix gram(Blocks left, Blocks right) override;
  void combine(Blocks in, const DenseMatrix& coefficients, Blocks out) override;
  ResidualSquares residuals(Block ax, Block bx, std::span<const double> values) override;
  void pick(Block in, std::span<const Pick> picks, Block weights, Block out) override;

 private:
  Call call_;
  Gpu gpu_;
};

}  // namespace trivet::eigen::cuda
