// Sorts points into a kd-tree, so that those near in order are near in space.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plugins/kernels/buffer.hpp"
#include "trivet/device.hpp"

namespace trivet::kernels {

template <class T, std::size_t kWidth>
struct KdEntry {
  std::array<T, kWidth> at;
  std::int32_t row;
};

struct KdNode {
  std::int32_t begin;  // its entries
  std::int32_t end;
  std::int32_t low;  // the first of its two adjacent children; 0 in a leaf
  std::int32_t axis;
  double cut;  // on `axis`, the low child's entries are at most this, and the high child's at least

  [[nodiscard]] bool is_leaf() const { return low == 0; }
  [[nodiscard]] std::int32_t size() const { return end - begin; }
};

struct KdRule {
  std::int32_t leaf_size;  // the most entries in a leaf
  // True: every leaf but the last is full. False: cut at the mean, which is quicker, and which parts far
  // clusters and outliers from the rest.
  bool full_leaves = false;
};

// The root is node 0, and children follow their parent. The tree does not depend on the device.
class KdTree {
 public:
  // Reorders the entries, of which there is at least one. Built for double x 2, double x 4 and sketches.
  template <class T, std::size_t kWidth>
  KdTree(const Device& device, std::span<KdEntry<T, kWidth>> entries, KdRule rule);

  [[nodiscard]] Index size() const { return nodes_.size(); }
  const KdNode& operator[](Index node) const { return nodes_[node]; }

  // Finds the leaf whose cell holds each of some points; coordinate(i, axis) describes them.
  template <class Coordinate>
  void find_leaves(const Coordinate& coordinate, std::span<std::int32_t> leaves) const {
    constexpr Index kTogether = 16;  // descents whose cache misses overlap
    std::ranges::fill(leaves, 0);
    for (Index first = 0; first < std::ssize(leaves); first += kTogether) {
      const Index last = std::min(first + kTogether, std::ssize(leaves));
      for (std::int32_t moved = 1; moved != 0;) {
        moved = 0;
        for (Index i = first; i < last; ++i) {
          const KdNode& node = nodes_[leaves[i]];
          const std::int32_t child = node.low + (coordinate(i, node.axis) >= node.cut);
          leaves[i] = std::max(leaves[i], child * (node.low != 0));  // children follow their parent
          moved |= node.low;
        }
      }
    }
  }

  // Calls visit(node) for every node, in parallel, and for a node only after its children.
  template <class Visit>
  void for_each_upward(const Device& device, const Visit& visit) const {
    const auto visit_backward = [&](Index begin, Index end) {
      for (Index node = end - 1; node >= begin; --node) visit(node);
    };
    device.for_each(std::ssize(subtree_starts_) - 1, [&](Index subtree, int /*worker*/) {
      visit_backward(subtree_starts_[subtree], subtree_starts_[subtree + 1]);
    });
    visit_backward(0, subtree_starts_.front());
  }

 private:
  void join(const Device& device, std::span<const KdNode> top, std::span<const std::int32_t> roots,
            std::span<const std::vector<KdNode>> subtrees);

  Buffer<KdNode> nodes_;  // the top of the tree, then the descendants of each of its lowest nodes
  std::vector<Index> subtree_starts_;
};

template <class T, std::size_t kWidth>
Buffer<std::int32_t> rows_in_order(const Device& device, const Buffer<KdEntry<T, kWidth>>& entries) {
  constexpr Index kEntriesPerTask = 1 << 14;
  Buffer<std::int32_t> rows(entries.size());
  device.for_ranges(rows.size(), kEntriesPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) rows[i] = entries[i].row;
  });
  return rows;
}

template <class T, std::size_t kWidth>
struct KdBox {
  std::array<T, kWidth> low;
  std::array<T, kWidth> high;

  void take_in(const KdBox& other) {
    for (std::size_t a = 0; a < kWidth; ++a) {
      low[a] = std::min(low[a], other.low[a]);
      high[a] = std::max(high[a], other.high[a]);
    }
  }
};

// The least box around each node's entries.
template <class T, std::size_t kWidth>
Buffer<KdBox<T, kWidth>> bounding_boxes(const Device& device, const KdTree& tree,
                                        const Buffer<KdEntry<T, kWidth>>& entries) {
  Buffer<KdBox<T, kWidth>> boxes(tree.size());
  tree.for_each_upward(device, [&](Index at) {
    const KdNode& node = tree[at];
    KdBox<T, kWidth> box{entries[node.begin].at, entries[node.begin].at};
    if (node.is_leaf()) {
      for (Index i = node.begin + 1; i < node.end; ++i) box.take_in({entries[i].at, entries[i].at});
    } else {
      box = boxes[node.low];
      box.take_in(boxes[node.low + 1]);
    }
    boxes[at] = box;
  });
  return boxes;
}

}  // namespace trivet::kernels
