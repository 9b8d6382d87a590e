#include "plugins/lib/hierarchy/dendrogram.hpp"

#include <fmt/core.h>

#include <cmath>

namespace trivet::hierarchy {
namespace {

using kernels::DisjointSets;

enum LinkageColumn { kLeft, kRight, kHeight, kSize, kColumns };

}  // namespace

void write_linkage(std::span<const Edge> merges, Index leaves, std::span<double> linkage) {
  for_each_merge(merges, leaves, [&](Index merge, Index left, Index right, double height, std::int32_t size) {
    double* cells = &linkage[kColumns * merge];
    cells[kLeft] = static_cast<double>(left);
    cells[kRight] = static_cast<double>(right);
    cells[kHeight] = height;
    cells[kSize] = size;
  });
}

void label_components(std::span<const Edge> forest, std::span<Index> labels) {
  if (forest.size() + 1 == labels.size()) {
    std::ranges::fill(labels, 0);
    return;
  }
  DisjointSets sets(std::ssize(labels));
  for (const Edge& edge : forest) sets.join_by_size(edge.low, edge.high);
  sets.label(labels);
}

void check_linkage(const Array& linkage) {
  if (linkage.columns() != kColumns) {
    throw BadInput(
        fmt::format("a tree has four columns (left, right, height, size), not {}", linkage.columns()),
        {"tree"});
  }
  if (linkage.rows() >= INT32_MAX) throw BadInput("there are more than 2,147,483,647 leaves", {"tree"});
  const Index leaves = linkage.rows() + 1;
  std::vector<bool> merged(2 * leaves);
  for (Index merge = 0; merge < linkage.rows(); ++merge) {
    const auto fault = [&](Index column, const std::string& cause) {
      return BadInput(fmt::format("{} {}", linkage(merge, column), cause), {"tree", merge, column});
    };
    double size = 0;
    for (const Index side : {kLeft, kRight}) {
      const double cell = linkage(merge, side);
      if (!(cell >= 0 && cell < static_cast<double>(leaves + merge) && cell == std::floor(cell))) {
        throw fault(side, fmt::format("is not a leaf or an earlier merge, which count from 0 to {} here",
                                      leaves + merge - 1));
      }
      const auto node = static_cast<Index>(cell);
      if (merged[node]) throw fault(side, "is merged a second time");
      merged[node] = true;
      size += node < leaves ? 1 : linkage(node - leaves, kSize);
    }
    if (!(linkage(merge, kHeight) >= 0)) throw fault(kHeight, "is not a height, which is 0 or more");
    if (linkage(merge, kSize) != size)
      throw fault(kSize, fmt::format("is not the size of this merge, {}", size));
  }
}

Cut cut_linkage(const Array& linkage, Index least_clusters, double highest, std::span<Index> labels) {
  constexpr std::int32_t kUnmade = -1;
  const Index leaves = linkage.rows() + 1;
  Cut cut{.clusters = leaves, .below_top = false};
  DisjointSets sets(leaves);
  std::vector<std::int32_t> leaf_of_merge(linkage.rows(), kUnmade);
  for (Index merge = 0; merge < linkage.rows(); ++merge) {
    const double height = linkage(merge, kHeight);
    if (height == kInfinity) continue;
    cut.below_top |= height > highest || cut.clusters <= least_clusters;
    if (cut.clusters <= least_clusters) break;
    const auto leaf = [&](Index side) {
      const auto node = static_cast<Index>(linkage(merge, side));
      return node < leaves ? static_cast<std::int32_t>(node) : leaf_of_merge[node - leaves];
    };
    if (height > highest || leaf(kLeft) == kUnmade || leaf(kRight) == kUnmade) continue;
    leaf_of_merge[merge] = sets.join_by_size(leaf(kLeft), leaf(kRight));
    --cut.clusters;
  }
  sets.label(labels);
  return cut;
}

}  // namespace trivet::hierarchy
