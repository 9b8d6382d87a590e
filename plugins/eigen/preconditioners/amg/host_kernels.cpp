// The multigrid cycle's kernels on the CPU.
#include <cstdlib>

#include "plugins/eigen/preconditioners/amg/amg.hpp"
#include "plugins/eigen/preconditioners/amg/host_product.hpp"

namespace trivet::eigen::amg {
namespace {

class HostMatrix : public CycleMatrix {
 public:
  HostMatrix(const Device& device, std::shared_ptr<const BlockMatrix> matrix)
      : device_(device), matrix_(std::move(matrix)) {}

  void multiply(int lanes, const Update& update) const override {
    multiply_on_host(device_, *matrix_, lanes, update);
  }

 private:
  Device device_;
  std::shared_ptr<const BlockMatrix> matrix_;
};

class HostKernels : public CycleKernels {
 public:
  explicit HostKernels(const Device& device) : device_(device) {}

  std::shared_ptr<float> allocate(Index cells) override {
    return {static_cast<float*>(allocate_aligned(cells * sizeof(float))), std::free};
  }
  void upload(std::span<const float> host, float* to) override { copy(host.data(), std::ssize(host), to); }
  void download(const float* from, std::span<float> host) override {
    copy(from, std::ssize(host), host.data());
  }

  std::unique_ptr<CycleMatrix> load(std::shared_ptr<const BlockMatrix> matrix) override {
    return std::make_unique<HostMatrix>(device_, std::move(matrix));
  }

  void narrow(Block from, int first, int lanes, float* to) override {
    const int used = std::min(lanes, from.columns - first);
    device_.for_ranges(from.rows, kRowsInPiece, [=](Range rows, int /*worker*/) {
      if (used < lanes) std::fill(to + rows.begin * lanes, to + rows.end * lanes, 0.0F);
      for (Index row = rows.begin; row < rows.end; ++row) {
        std::copy_n(from.data + row * from.columns + first, used, to + row * lanes);
      }
    });
  }

  void widen(const float* from, int lanes, Block to, int first) override {
    const int used = std::min(lanes, to.columns - first);
    device_.for_ranges(to.rows, kRowsInPiece, [=](Range rows, int /*worker*/) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        std::copy_n(from + row * lanes, used, to.data + row * to.columns + first);
      }
    });
  }

 private:
  static constexpr Index kRowsInPiece = 4096;  // so that a piece stays in the second-level cache

  void copy(const float* from, Index cells, float* to) const {
    device_.for_ranges(cells, piece_length(cells), [=](Range range, int /*worker*/) {
      std::copy(from + range.begin, from + range.end, to + range.begin);
    });
  }

  Device device_;
};

}  // namespace

std::unique_ptr<Preconditioner> on_host(const Call& call, const Csr& matrix, const RowDistribution& rows) {
  // Wide cycles save reading the matrix again. With short rows their vectors take more memory than all the
  // levels, so they are kept to about 60 MB.
  constexpr Index kShortRow = 10;
  constexpr Index kMostCells = 1 << 22;
  int most_lanes = kLaneCounts.back();
  while (matrix.entries() < kShortRow * matrix.rows && most_lanes > kLaneCounts[1] &&
         most_lanes * matrix.rows > kMostCells) {
    most_lanes /= 2;
  }
  return on_kernels(call, matrix, rows, std::make_unique<HostKernels>(call.device()), most_lanes);
}

}  // namespace trivet::eigen::amg
