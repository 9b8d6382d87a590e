// Builds a kd-tree in place, so that entries near in order are near in space. A node is cut across the axis
// on which a sample of its entries varies most.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "trivet/declaration.hpp"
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
  std::int32_t low = 0;  // the first of its two adjacent children; 0 in a leaf
  std::int32_t axis = 0;
  // On `axis`, the low child's entries are at most this, and the high child's at least.
  double cut = kInfinity;

  [[nodiscard]] bool is_leaf() const { return low == 0; }
  [[nodiscard]] std::int32_t size() const { return end - begin; }
};

// How a node's entries are parted.
enum class KdCuts {
  // At the mean, which is quick, and which parts far clusters and outliers from the rest. Entries that it
  // cannot part are halved.
  kAtMeans,
  // The same, but those entries stay together however many they are. So no entry lies on a cut's wrong side,
  // and find_leaves() leads each to its own leaf.
  kOnlyAtMeans,
  // So that every leaf but the last is full.
  kToFillLeaves
};

// Reorders the entries, of which there is at least one, and returns the nodes. The root is node 0, and
// children follow their parent. Built for 2, 4 and 6 doubles, and for sketches.
template <class T, std::size_t kWidth>
std::vector<KdNode> grow_kd_tree(std::span<KdEntry<T, kWidth>> entries, Index leaf_size, KdCuts cuts);

// Finds the leaf whose cell holds each of some points; coordinate(i, axis) describes them.
template <class Coordinate>
void find_leaves(const KdNode* nodes, const Coordinate& coordinate, std::span<std::int32_t> leaves) {
  constexpr Index kTogether = 32;  // descents whose cache misses overlap
  std::ranges::fill(leaves, 0);
  for (Index first = 0; first < std::ssize(leaves); first += kTogether) {
    const Index last = std::min(first + kTogether, std::ssize(leaves));
    for (std::int32_t moved = 1; moved != 0;) {
      moved = 0;
      for (Index i = first; i < last; ++i) {
        const KdNode& node = nodes[leaves[i]];
        const std::int32_t child = node.low + (coordinate(i, node.axis) >= node.cut);
        leaves[i] = std::max(leaves[i], child);  // a leaf's "child" is 0, since its cut is infinite
        __builtin_prefetch(&nodes[leaves[i]]);
        moved |= node.low;
      }
    }
  }
}

// A tree that was joined from a top and the subtrees below it.
struct KdTree {
  Buffer<KdNode> nodes;
  std::vector<Index> subtree_starts;  // and the end of the last; the top comes before the first

  [[nodiscard]] Index size() const { return nodes.size(); }
  const KdNode& operator[](Index node) const { return nodes[node]; }

  // Calls visit(node) for every node, in parallel, and for a node only after its children.
  template <class Visit>
  void for_each_upward(const Device& device, const Visit& visit) const {
    const auto visit_backward = [&](Index begin, Index end) {
      for (Index node = end - 1; node >= begin; --node) visit(node);
    };
    device.for_each(std::ssize(subtree_starts) - 1, [&](Index subtree, int /*worker*/) {
      visit_backward(subtree_starts[subtree], subtree_starts[subtree + 1]);
    });
    visit_backward(0, subtree_starts.front());
  }
};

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

}  // namespace trivet::kernels
