// The block Lanczos recurrence, with full reorthogonalisation (Golub and Underwood 1977).
//
// For an operator M that is symmetric in the inner product x'Wy, the blocks Q(0), Q(1), ... are a
// W-orthonormal basis in which M is a block tridiagonal matrix T. The values of T approach the outermost of
// M.
#pragma once

#include <functional>

#include "plugins/eigen/kernels/distributed_kernels.hpp"
#include "plugins/eigen/methods/rayleigh_ritz.hpp"

namespace trivet::eigen {

// Vectors in host memory, with the inner product x'Wy.
struct InnerProductSpace {
  Call call;
  DistributedKernels& kernels;
  std::function<Block(Block)> weigh;  // W x, which lasts until the next call
  // A direction is dropped if orthogonalisation leaves less than this share of its length, as where W is
  // singular or the space is used up. At 0, what rounding has left is enlarged instead.
  double least_share = 0;

  // Makes `block` orthonormal, and orthogonal to `all`, of which `recent` hold all but rounding errors. It
  // may lose columns, and loses all if that fails.
  void orthonormalise(Block& block, Blocks recent, Blocks all) const;
};

class BlockLanczos {
 public:
  using Operation = std::function<void(Block in, Block out)>;  // the two may be the same block

  // The basis is kept orthogonal to `locked`, and has room for `most` vectors. The first block is the image
  // of random vectors, whose own roundings, as large in stiff rows as in soft ones, must not enter the basis.
  BlockLanczos(const InnerProductSpace& space, Operation operation, std::vector<Block> locked, int width,
               int most, std::uint64_t seed);

  // Whether the last block has no columns, so that no step can follow.
  [[nodiscard]] bool exhausted() const { return basis_.back().columns == 0; }
  // Adds a block to the basis, and a column of blocks to T.
  void step();

  // The order of T. The basis has one block more.
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] std::vector<Block> basis() const;

  // All values of T, descending, and the vectors of the first `count`.
  [[nodiscard]] RitzStep ritz_pairs(int count) const;
  // |M x - value x| / |value| for the Ritz vector x of a pair.
  [[nodiscard]] double relative_residual(const RitzStep& ritz, int pair) const;
  // The coefficients of M x / value in the basis, for some pairs. The last block's part is x's residual. With
  // it the vector is free of what the inverse of M would magnify, and of the null vectors of W.
  [[nodiscard]] DenseMatrix images(const RitzStep& ritz, std::span<const int> pairs) const;

 private:
  void orthonormalise_last();
  [[nodiscard]] std::vector<double> residual(const RitzStep& ritz, int pair) const;

  const InnerProductSpace& space_;
  Operation operation_;
  std::vector<Block> locked_;
  Index padding_;                  // rows after each block
  std::shared_ptr<double> cells_;  // one allocation gets huge pages sooner, and its unused end costs nothing
  BlockBuffer image_;
  std::vector<Block> basis_;
  std::vector<DenseMatrix> columns_;  // of T: a diagonal block, and the one below it
  int size_ = 0;
};

}  // namespace trivet::eigen
