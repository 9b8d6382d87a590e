// Dendrograms as SciPy's linkage matrix, and the flat clusters that a cut through one leaves.
//
// The leaves are the nodes from 0 to n - 1. Row i of the matrix makes node n + i, and holds its two children,
// its height and its number of leaves. Clusters that were left apart are joined last, at an infinite height.
#pragma once

#include <span>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/hierarchy/edges.hpp"
#include "trivet/declaration.hpp"
#include "trivet/views.hpp"

namespace trivet::hierarchy {

// `merges` is a forest on the leaves, in order: each edge joins the clusters of its two rows at its weight.
// Calls visit(merge, left, right, height, size) for each row of the matrix, which may overwrite that edge.
template <class Visit>
void for_each_merge(std::span<const Edge> merges, Index leaves, const Visit& visit) {
  // Successive merges touch unrelated rows, so their cache lines are fetched this many merges ahead.
  constexpr std::size_t kLookAhead = 16;
  kernels::DisjointSets sets(leaves);
  RawVector<std::uint32_t> node_of_root(leaves);  // of the sets of several rows
  Index made = 0;
  const auto node = [&](std::int32_t root) {
    return sets.size(root) == 1 ? Index{root} : node_of_root[root];
  };
  const auto join = [&](std::int32_t a, std::int32_t b, double height) {
    a = sets.root(a);
    b = sets.root(b);
    if (a == b) return;
    visit(made, std::min(node(a), node(b)), std::max(node(a), node(b)), height, sets.size(a) + sets.size(b));
    node_of_root[sets.join_by_size(a, b)] = static_cast<std::uint32_t>(leaves + made++);
  };
  for (std::size_t i = 0; i < merges.size(); ++i) {
    const Edge& later = merges[std::min(i + kLookAhead, merges.size() - 1)];
    sets.prefetch(later.low);
    sets.prefetch(later.high);
    join(merges[i].low, merges[i].high, merges[i].weight);
  }
  for (std::int32_t row = 1; row < leaves && made < leaves - 1; ++row) join(0, row, kInfinity);
}

// Writes the matrix of the same forest.
void write_linkage(std::span<const Edge> merges, Index leaves, std::span<double> linkage);

// Numbers the trees of a forest by first appearance, and writes each row's number.
void label_components(std::span<const Edge> forest, std::span<Index> labels);

// Throws BadInput, naming a cell of the input `tree`, unless each merge joins two earlier nodes that are
// still apart, and counts their leaves.
void check_linkage(const Array& linkage);

struct Cut {
  Index clusters;
  bool below_top;  // a merge of finite height is left unmade
};

// Makes the merges of finite heights up to `highest`, in order, until `least_clusters` are left. Other
// methods' trees may hold a merge below one of its children, which is made only if they were.
Cut cut_linkage(const Array& linkage, Index least_clusters, double highest, std::span<Index> labels);

}  // namespace trivet::hierarchy
