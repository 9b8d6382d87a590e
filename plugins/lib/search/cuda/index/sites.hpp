// Merges equal rows into sites, and numbers those in the order of a kd-tree.
#pragma once

#include "plugins/lib/search/cuda/index/kd_tree.hpp"

namespace trivet::kernels::cuda {

// What kernels see of the sites.
struct SiteTable {
  Rows points;
  TreeShape shape;
  const Int* site_rows;  // each site's lowest row
  const Int* row_sites;  // each row's site
  const Int* next_rows;  // each row's next equal row, or -1
};

class Sites {
 public:
  // The tree is cut along `coordinates`, which have a row for each of the `rows` points.
  Sites(const Gpu& gpu, const Rows& points, Index rows, const Rows& coordinates, int leaf_bits);

  [[nodiscard]] SiteTable table() const {
    return {points_, tree_.shape(), site_rows_.data(), row_sites_.data(), next_rows_.data()};
  }
  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] const Buffer<Int>& site_rows() const { return site_rows_; }
  [[nodiscard]] const Buffer<Int>& row_sites() const { return row_sites_; }

 private:
  Sites(const Gpu& gpu, const Rows& points, const Buffer<Int>& lowest, const Rows& coordinates,
        int leaf_bits);

  Rows points_;
  Buffer<Int> next_rows_;
  Buffer<Int> site_rows_;
  KdTree tree_;
  Buffer<Int> row_sites_;
};

}  // namespace trivet::kernels::cuda
