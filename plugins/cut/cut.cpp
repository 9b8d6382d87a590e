// Cuts a saved tree into clusters.
#include <fmt/core.h>

#include <cmath>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/hierarchy/stop_rule.hpp"

namespace trivet::cut {
namespace {

constexpr Index kHeight = 2;
constexpr Index kSize = 3;

// Throws BadInput unless each merge joins two earlier nodes that are still apart, and counts their leaves.
void check_tree(const Array& tree) {
  if (tree.columns() != 4) {
    throw BadInput(fmt::format("a tree has four columns (left, right, height, size), not {}", tree.columns()),
                   {"tree"});
  }
  if (tree.rows() >= INT32_MAX) throw BadInput("there are more than 2,147,483,647 leaves", {"tree"});
  const Index leaves = tree.rows() + 1;
  std::vector<bool> merged(2 * leaves);
  for (Index merge = 0; merge < tree.rows(); ++merge) {
    const auto fault = [&](Index column, const std::string& cause) {
      return BadInput(fmt::format("{} {}", tree(merge, column), cause), {"tree", merge, column});
    };
    double size = 0;
    for (const Index side : {0, 1}) {
      const double cell = tree(merge, side);
      if (!(cell >= 0 && cell < static_cast<double>(leaves + merge) && cell == std::floor(cell))) {
        throw fault(side, fmt::format("is not a leaf or an earlier merge, which count from 0 to {} here",
                                      leaves + merge - 1));
      }
      const auto node = static_cast<Index>(cell);
      if (merged[node]) throw fault(side, "is merged a second time");
      merged[node] = true;
      size += node < leaves ? 1 : tree(node - leaves, kSize);
    }
    if (!(tree(merge, kHeight) >= 0)) throw fault(kHeight, "is not a height, which is 0 or more");
    if (tree(merge, kSize) != size)
      throw fault(kSize, fmt::format("is not the size of this merge, {}", size));
  }
}

Declaration declare() {
  return {.name = "cut",
          .help = "Cuts a saved tree into clusters",
          .inputs = {{.name = "tree", .help = "Merges in SciPy's four columns", .form = TRIVET_FORM_TREE}},
          .parameters = {single_linkage::min_clusters_parameter(), single_linkage::max_distance_parameter()},
          .outputs = {{.name = "labels",
                       .help = "Each leaf's cluster",
                       .role = TRIVET_ROLE_CLUSTERS,
                       .rows_of = "tree"}},
          .figures = {{.name = "clusters", .help = "How many clusters there are"}}};
}

Estimate estimate(const Call& call) {
  constexpr double kLeafSeconds = 5e-8;
  constexpr Index kLeafBytes = 21;
  const Index leaves = call.input("tree").rows + 1;
  return {.seconds = kLeafSeconds * static_cast<double>(leaves), .bytes = kLeafBytes * leaves};
}

// Other methods' trees may hold a merge below one of its children. It is made only if they were.
void run(const Call& call) {
  const Array tree = call.array("tree");
  check_tree(tree);
  const Index leaves = tree.rows() + 1;
  const Index least_clusters = leaves - single_linkage::most_merges(call, leaves);
  const double highest = single_linkage::distance_limit(call, "max_distance");

  kernels::DisjointSets clusters(leaves);
  Index left = leaves;
  std::vector<std::int32_t> leaf_of_merge(tree.rows(), -1);  // -1: the merge is not made
  for (Index merge = 0; merge < tree.rows() && left > least_clusters; ++merge) {
    const double height = tree(merge, kHeight);
    if (height > highest || height == kInfinity) continue;
    const auto leaf = [&](Index side) {
      const auto node = static_cast<Index>(tree(merge, side));
      return node < leaves ? static_cast<std::int32_t>(node) : leaf_of_merge[node - leaves];
    };
    if (leaf(0) < 0 || leaf(1) < 0) continue;
    leaf_of_merge[merge] = clusters.join_by_size(leaf(0), leaf(1));
    --left;
  }
  clusters.label(call.make_vector<Index>("labels", leaves));
  call.figure("clusters", left);
}

}  // namespace
}  // namespace trivet::cut

TRIVET_ALGORITHM(.declare = trivet::cut::declare, .estimate = trivet::cut::estimate, .run = trivet::cut::run)
