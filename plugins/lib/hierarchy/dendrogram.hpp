// Dendrograms as SciPy's linkage matrix, and the flat clusters that a cut through one leaves.
//
// The leaves are the nodes from 0 to n - 1. Row i of the matrix makes node n + i, and holds its two children,
// its height and its number of leaves. Clusters that were left apart are joined last, at an infinite height.
#pragma once

#include <span>

#include "plugins/lib/hierarchy/edges.hpp"
#include "trivet/views.hpp"

namespace trivet::hierarchy {

// `merges` is a forest on the leaves, in order: each edge joins the clusters of its two rows at its weight.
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
