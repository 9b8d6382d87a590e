#include "plugins/lib/hierarchy/results.hpp"

#include <numeric>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/hierarchy/sort_edges.hpp"

namespace trivet::single_linkage {
namespace {

using kernels::DisjointSets;

// Successive merges touch unrelated rows, so their cache lines are fetched this many merges ahead.
constexpr std::size_t kLookAhead = 16;

// Replaces each reduced distance by its distance, and returns the exact sum of those.
double convert_to_distances(const Device& device, kernels::Metric metric, Edges& merges) {
  std::vector<kernels::ExactSum> sums(device.workers());
  device.for_ranges(std::ssize(merges), kLightGrain, [&](Range range, int worker) {
    kernels::ExactSum sum;
    for (Index i = range.begin; i < range.end; ++i) {
      merges[i].reduced = kernels::distance_from_reduced(metric, merges[i].reduced);
      sum += merges[i].reduced;
    }
    sums[worker] += sum;
  });
  return std::reduce(sums.begin(), sums.end()).rounded();
}

void write_edges(const Call& call, const Edges& merges) {
  const Table table = call.make_table("edges", std::ssize(merges),
                                      {{"from", TRIVET_INT64}, {"to", TRIVET_INT64}, {"distance"}});
  const std::span<Index> from = table[0].cells<Index>();
  const std::span<Index> to = table[1].cells<Index>();
  const std::span<double> distances = table[2].cells<double>();
  for_all(call.device(), std::ssize(merges), [&](std::int32_t i) {
    from[i] = merges[i].low;
    to[i] = merges[i].high;
    distances[i] = merges[i].reduced;
  });
}

void write_labels(const Edges& merges, std::span<Index> labels) {
  if (merges.size() + 1 == labels.size()) {
    std::ranges::fill(labels, 0);
    return;
  }
  DisjointSets sets(std::ssize(labels));
  for (const Edge& merge : merges) sets.join_by_size(merge.low, merge.high);
  sets.label(labels);
}

// SciPy's form: merge i makes node `rows + i` from two earlier nodes, of which the first `rows` are leaves.
void write_tree(const Edges& merges, Index rows, std::span<double> tree) {
  DisjointSets sets(rows);
  std::vector<std::uint32_t> node_of_root(rows);
  std::uint32_t made = 0;
  const auto node = [&](std::int32_t root) -> double {
    return sets.size(root) == 1 ? root : node_of_root[root];
  };
  const auto join = [&](std::int32_t a, std::int32_t b, double height) {
    a = sets.root(a);
    b = sets.root(b);
    if (a == b) return;
    double* cells = &tree[std::size_t{4} * made];
    cells[0] = std::min(node(a), node(b));
    cells[1] = std::max(node(a), node(b));
    cells[2] = height;
    cells[3] = sets.size(a) + sets.size(b);
    node_of_root[sets.join_by_size(a, b)] = static_cast<std::uint32_t>(rows + made++);
  };
  for (std::size_t i = 0; i < merges.size(); ++i) {
    const Edge& later = merges[std::min(i + kLookAhead, merges.size() - 1)];
    sets.prefetch(later.low);
    sets.prefetch(later.high);
    join(merges[i].low, merges[i].high, merges[i].reduced);
  }
  for (std::int32_t row = 1; made < rows - 1; ++row) join(0, row, kInfinity);
}

}  // namespace

void write_results(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most) {
  const Phase phase(call, "results");
  const Device device = call.device();
  if (call.wanted("edges") || call.wanted("tree") || std::ssize(merges) > most) {
    merges = sorted_edges<Edge>(device, merges);
  }
  merges.resize(std::min(std::ssize(merges), most));
  call.figure("clusters", rows - std::ssize(merges));
  call.figure("weight", convert_to_distances(device, metric, merges));
  if (call.wanted("edges")) write_edges(call, merges);

  std::span<Index> labels;
  std::span<double> tree;
  if (call.wanted("labels")) labels = call.make_vector<Index>("labels", rows);
  if (call.wanted("tree"))
    tree = call.make_matrix<double>("tree", rows - 1, 4, {"left", "right", "height", "size"});
  device.for_each(2, [&](Index task, int /*worker*/) {
    if (task == 0 && !tree.empty()) write_tree(merges, rows, tree);
    if (task == 1 && !labels.empty()) write_labels(merges, labels);
  });
}

}  // namespace trivet::single_linkage
