// All that the multigrid cycle asks of a backend. Its vectors are float32, `lanes` of them side by side.
#pragma once

#include <array>
#include <memory>
#include <span>

#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

namespace trivet::eigen::amg {

// Whole SIMD registers, and one lane for a single vector.
inline constexpr std::array kLaneCounts{1, 4, 8, 16};

// A factor and a vector; absent where `vector` is null.
struct Term {
  float factor = 0;
  const float* vector = nullptr;
};

// out = x.factor M x.vector + u.factor u.vector + v.factor v.vector. `out` may be u or v, but not x.
struct Update {
  float* out = nullptr;
  Term x;
  Term u{};
  Term v{};
};

class CycleMatrix {
 public:
  virtual ~CycleMatrix() = default;
  virtual void multiply(int lanes, const Update& update) const = 0;
};

class CycleKernels {
 public:
  virtual ~CycleKernels() = default;

  // Room for `cells` numbers, not cleared.
  virtual std::shared_ptr<float> allocate(Index cells) = 0;
  virtual void upload(std::span<const float> host, float* to) = 0;
  virtual void download(const float* from, std::span<float> host) = 0;
  virtual std::unique_ptr<CycleMatrix> load(std::shared_ptr<const BlockMatrix> matrix) = 0;

  // Lane j is column first + j of the block, or zero where the block has no such column.
  virtual void narrow(Block from, int first, int lanes, float* to) = 0;
  // The reverse; lanes past the block's last column are dropped.
  virtual void widen(const float* from, int lanes, Block to, int first) = 0;
};

}  // namespace trivet::eigen::amg
