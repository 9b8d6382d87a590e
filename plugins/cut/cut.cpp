// The step `cut`: flat clusters from a saved dendrogram, at a number of clusters or at a height.
#include <fmt/core.h>

#include "plugins/lib/hierarchy/dendrogram.hpp"
#include "plugins/lib/hierarchy/stop_rule.hpp"

namespace trivet::cut {
namespace {

Declaration declare() {
  // With no default, a count that was asked for can be told from none.
  Parameter min_clusters = hierarchy::min_clusters_parameter();
  min_clusters.flags = TRIVET_OPTIONAL;
  min_clusters.fallback.reset();
  return {.name = "cut",
          .help = "Cuts a saved tree into clusters",
          .inputs = {{.name = "tree", .help = "Merges in SciPy's four columns", .form = TRIVET_FORM_TREE}},
          .parameters = {min_clusters, hierarchy::max_distance_parameter()},
          .outputs = {{.name = "labels",
                       .help = "Each leaf's cluster",
                       .role = TRIVET_ROLE_CLUSTERS,
                       .rows_of = "tree"}},
          .figures = {{.name = "clusters", .help = "How many clusters there are"}}};
}

Estimate estimate(const Call& call) {
  constexpr double kLeafSeconds = 5e-8;
  constexpr Index kLeafBytes = 16;  // its label, its parent, and a leaf for each merge
  const Index leaves = call.input("tree").rows + 1;
  hierarchy::least_clusters(call, leaves);
  return {.seconds = kLeafSeconds * static_cast<double>(leaves), .bytes = kLeafBytes * leaves};
}

void run(const Call& call) {
  const Array tree = call.array("tree");
  hierarchy::check_linkage(tree);
  const Index leaves = tree.rows() + 1;
  const Index least = hierarchy::least_clusters(call, leaves);
  const hierarchy::Cut cut =
      hierarchy::cut_linkage(tree, least, hierarchy::distance_limit(call, "max_distance"),
                             call.make_vector<Index>("labels", leaves));
  call.figure("clusters", cut.clusters);
  if (cut.clusters == least || cut.below_top) return;
  if (call.has("min_clusters")) {
    throw BadInput(
        fmt::format(
            "this tree cannot give fewer than {0} clusters, since limits kept those apart when it was "
            "made. Ask for {0} or more, or make the tree with wider limits.",
            cut.clusters),
        {"min_clusters"});
  }
  call.note(fmt::format(
      "The cut is above the tree's last merge. Limits kept these {} clusters apart when it was made.",
      cut.clusters));
}

}  // namespace
}  // namespace trivet::cut

TRIVET_ALGORITHM(.declare = trivet::cut::declare, .estimate = trivet::cut::estimate, .run = trivet::cut::run)
