// The host's kd-tree on few columns, as a search within a radius reads it.
#pragma once

#include "plugins/lib/search/range/box_kernels.hpp"
#include "plugins/lib/search/range/searchers.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

namespace trivet::kernels {

class BoxTree {
 public:
  BoxTree(const Device& device, const IndexedSites& sites);

  [[nodiscard]] const KdTree& nodes() const { return view_.nodes; }
  [[nodiscard]] Index columns() const { return columns_; }
  [[nodiscard]] Norm norm() const { return norm_; }
  [[nodiscard]] const BoxKernels& kernels() const { return kernels_; }

  [[nodiscard]] double cell(Index site, Index column) const { return view_.column(column)[site]; }
  [[nodiscard]] PointBlock block(const KdNode& leaf) const {
    return {view_.cells + leaf.begin, view_.stride, leaf.size()};
  }
  [[nodiscard]] Box box(Index node) const { return {view_.low(node), view_.high(node)}; }
  // The reduced distance between a box's corners. No two of its sites are farther apart.
  [[nodiscard]] double diagonal(Index node) const { return diagonals_[node]; }
  // The least totals between a box and those of a node's children.
  [[nodiscard]] std::array<double, 2> gaps(Box from, const KdNode& parent) const {
    return {kernels_.gap(from, box(parent.low), columns_), kernels_.gap(from, box(parent.low + 1), columns_)};
  }

  // The greatest total whose reduced distance is at most `limit`.
  [[nodiscard]] double total_within(double limit) const;

 private:
  PointTreeView view_;
  Index columns_;
  Norm norm_;
  BoxKernels kernels_;
  Buffer<double> diagonals_;
};

// SearchIndex::join_sites().
void join_boxes(const Call& call, const BoxTree& tree, const JoinSearch& search, DisjointSets& sets);

}  // namespace trivet::kernels
