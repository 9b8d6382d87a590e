#include "plugins/lib/hierarchy/results.hpp"

#include <numeric>

#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/hierarchy/dendrogram.hpp"

namespace trivet::hierarchy {
namespace {

// Replaces each reduced distance by its distance, and returns the exact sum of the first `summed`.
double convert_to_distances(const Device& device, kernels::Metric metric, Edges& merges, Index summed) {
  std::vector<kernels::ExactSum> sums(device.workers());
  device.for_ranges(std::ssize(merges), kLightGrain, [&](Range range, int worker) {
    kernels::ExactSum sum;
    for (Index i = range.begin; i < range.end; ++i) {
      merges[i].weight = kernels::distance_from_reduced(metric, merges[i].weight);
      if (i < summed) sum += merges[i].weight;
    }
    sums[worker] += sum;
  });
  return std::reduce(sums.begin(), sums.end()).rounded();
}

}  // namespace

Edges write_results(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most,
                    bool sorts) {
  if (sorts || call.wanted("tree") || most < std::ssize(merges))
    merges = sorted_edges<Edge>(call.device(), merges);
  return write_results_in_order(call, rows, metric, std::move(merges), most);
}

Edges write_results_in_order(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most) {
  const Device device = call.device();
  const Index made = std::min(std::ssize(merges), most);
  if (!call.wanted("tree")) merges.resize(made);
  call.figure("clusters", rows - made);
  call.figure("weight", convert_to_distances(device, metric, merges, made));

  std::span<Index> labels;
  std::span<double> tree;
  if (call.wanted("labels")) labels = call.make_vector<Index>("labels", rows);
  if (call.wanted("tree"))
    tree = call.make_matrix<double>("tree", rows - 1, 4, {"left", "right", "height", "size"});
  device.for_each(2, [&](Index task, int /*worker*/) {
    if (task == 0 && !tree.empty()) write_linkage(merges, rows, tree);
    if (task == 1 && !labels.empty()) label_components(std::span(merges).first(made), labels);
  });
  merges.resize(made);
  return merges;
}

}  // namespace trivet::hierarchy
