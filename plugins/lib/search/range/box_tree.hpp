// The host's kd-tree as a search within a radius reads it: the sites column by column, so that a leaf fills
// SIMD lanes, and the least box around each node's sites.
#pragma once

#include "plugins/lib/search/range/box_kernels.hpp"
#include "plugins/lib/search/range/searchers.hpp"

namespace trivet::kernels {

class BoxTree {
 public:
  BoxTree(const Device& device, const IndexedSites& sites);

  [[nodiscard]] const KdTree& nodes() const { return nodes_; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Norm norm() const { return norm_; }
  [[nodiscard]] const BoxKernels& kernels() const { return kernels_; }

  [[nodiscard]] double cell(Index site, Index column) const { return cells_[column * stride_ + site]; }
  [[nodiscard]] PointBlock block(const KdNode& leaf) const {
    return {&cells_[leaf.begin], stride_, leaf.size()};
  }
  [[nodiscard]] const double* box(Index node) const { return &boxes_[2 * columns_ * node]; }
  // The reduced distance between a box's corners. No two of its sites are farther apart.
  [[nodiscard]] double diagonal(Index node) const { return diagonals_[node]; }

  // The greatest total whose reduced distance is at most `limit`.
  [[nodiscard]] double total_within(double limit) const;

 private:
  void lay_box(Index node);

  const KdTree& nodes_;
  Index columns_;
  Norm norm_;
  BoxKernels kernels_;
  Index stride_;
  Buffer<double> cells_;
  Buffer<double> boxes_;
  Buffer<double> diagonals_;
};

// SearchIndex::join_sites().
void join_boxes(const Call& call, const BoxTree& tree, const JoinSearch& search, DisjointSets& sets);

}  // namespace trivet::kernels
