// A kd-tree that is only an order: each node is a run of sites whose length is a power of two.
#pragma once

#include <bit>

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/search/cuda/index/rows.hpp"

namespace trivet::kernels::cuda {

// The root is node 1, and node i has the children 2 i and 2 i + 1. Nodes at the end may be short or empty.
struct TreeShape {
  Int sites = 0;
  int leaf_bits = 0;  // a leaf holds 2^leaf_bits sites
  int depth = 0;

  static TreeShape of(Int sites, int leaf_bits) {
    return {sites, leaf_bits,
            static_cast<int>(std::bit_width(static_cast<unsigned>(sites - 1) >> leaf_bits))};
  }

  [[nodiscard]] TRIVET_PORTABLE Int first_leaf() const { return Int{1} << depth; }
  [[nodiscard]] TRIVET_PORTABLE Int filled_leaves() const { return ((sites - 1) >> leaf_bits) + 1; }
  // The sites under node `number` of a level, counted from 0.
  [[nodiscard]] TRIVET_PORTABLE Range sites_of(int level, Index number) const {
    const int bits = leaf_bits + depth - level;
    return {std::min<Index>(number << bits, sites), std::min<Index>((number + 1) << bits, sites)};
  }
};

// Where a node was cut. It only guides a query to a good start, so it need not be exact.
struct Cut {
  double value;  // the right child lies from here on; infinity if it is empty
  int axis;
};

class KdTree {
 public:
  // Puts `rows`, which are numbers of rows of `coordinates`, into the tree's order.
  KdTree(const Gpu& gpu, const Rows& coordinates, Buffer<Int>& rows, int leaf_bits);

  [[nodiscard]] const TreeShape& shape() const { return shape_; }
  // For each of the first `count` rows of `coordinates`, the first site of the leaf that it falls into.
  [[nodiscard]] Buffer<Int> homes(const Gpu& gpu, const Rows& coordinates, Index count) const;

 private:
  TreeShape shape_;
  Buffer<Cut> cuts_;
};

}  // namespace trivet::kernels::cuda
