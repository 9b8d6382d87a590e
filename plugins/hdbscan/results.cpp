#include "plugins/hdbscan/results.hpp"

#include <algorithm>

#include "plugins/lib/base/collect.hpp"

namespace trivet::hdbscan {
namespace {

using kernels::for_all;

template <Cell T>
std::span<T> vector_if_wanted(const Call& call, const char* name, Index rows) {
  return call.wanted(name) ? call.make_vector<T>(name, rows) : std::span<T>();
}

}  // namespace

void write_departures(const Call& call, const RowOutputs& names, const Selection& selection,
                      std::span<const Departure> departures) {
  const Index rows = std::ssize(departures);
  const std::span<Index> labels = vector_if_wanted<Index>(call, names.labels, rows);
  const std::span<double> probabilities = vector_if_wanted<double>(call, names.probabilities, rows);
  const std::span<double> scores = vector_if_wanted<double>(call, names.outlier_scores, rows);
  if (labels.empty() && probabilities.empty() && scores.empty()) return;
  for_all(call.device(), rows, [&](Index row) {
    if (!labels.empty()) labels[row] = selection.label(departures[row]);
    if (!probabilities.empty()) probabilities[row] = selection.probability(departures[row]);
    if (!scores.empty()) scores[row] = selection.tree().outlier_score(departures[row]);
  });
}

// The rows come first, and then every cluster but the root. Cluster c is node rows + c.
void write_condensed(const Call& call, const Selection& selection, const Stabilities& stabilities) {
  if (!call.wanted("condensed")) return;
  const CondensedTree& tree = selection.tree();
  const Index rows = std::ssize(tree.rows());
  const Table table = call.make_table("condensed", rows + tree.clusters() - 1,
                                      {{"parent", TRIVET_INT64},
                                       {"child", TRIVET_INT64},
                                       {"lambda_val"},
                                       {"child_size", TRIVET_INT64},
                                       {"label", TRIVET_INT64},
                                       {"stability"}});
  const std::span<Index> parents = table[0].cells<Index>();
  const std::span<Index> children = table[1].cells<Index>();
  const std::span<double> lambdas = table[2].cells<double>();
  const std::span<Index> sizes = table[3].cells<Index>();
  const std::span<Index> labels = table[4].cells<Index>();
  const std::span<double> stability = table[5].cells<double>();
  const auto write = [&](Index line, Index node, Departure from, Index size, Index label,
                         double its_stability) {
    parents[line] = rows + from.cluster;
    children[line] = node;
    lambdas[line] = tree.lambda(from.distance);
    sizes[line] = size;
    labels[line] = label;
    stability[line] = its_stability;
  };
  for_all(call.device(), rows, [&](Index row) { write(row, row, tree.rows()[row], 1, kNoise, 0); });
  for (Index c = kRoot + 1; c < tree.clusters(); ++c) {
    write(rows + c - 1, rows + c, {tree[c].birth, tree[c].parent}, tree[c].size,
          selection.is_chosen(c) ? selection.label_around(c) : kNoise, stabilities[c]);
  }
}

void write_hierarchy(const Call& call, const Hierarchy& hierarchy) {
  const Linkage& linkage = hierarchy.linkage;
  call.figure("weight", linkage.weight());
  if (call.wanted("tree")) {
    linkage.write(call.device(), call.make_matrix<double>("tree", linkage.merges(), Linkage::kColumns,
                                                          {"left", "right", "height", "size"}));
  }
  if (call.wanted("core_distances") && !hierarchy.core_distances.empty())
    std::ranges::copy(hierarchy.core_distances,
                      call.make_vector<double>("core_distances", linkage.leaves()).begin());
}

}  // namespace trivet::hdbscan
