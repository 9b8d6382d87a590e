#include "plugins/hdbscan/stability.hpp"

#include <numeric>

namespace trivet::hdbscan {

using kernels::ExactSum;

Stabilities::Stabilities(const Device& device, const CondensedTree& tree)
    : tree_(tree), starts_(tree.clusters() + 1), distances_(tree.rows().size()), rounded_(tree.clusters()) {
  // A counting sort, which fills each cluster's part from its end.
  for (std::int32_t cluster = kRoot; cluster < tree.clusters(); ++cluster) {
    starts_[cluster] = tree[cluster].size;
    if (cluster != kRoot) starts_[tree[cluster].parent] -= tree[cluster].size;
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (const Departure row : tree.rows()) distances_[--starts_[row.cluster]] = row.distance;

  constexpr Index kTasks = 256;  // evens out the clusters' sizes
  device.for_ranges(tree.clusters(), tree.clusters() / kTasks + 1, [&](Range clusters, int /*worker*/) {
    for (Index cluster = clusters.begin; cluster < clusters.end; ++cluster) {
      ExactSum sum;
      add_exactly(cluster, sum);
      rounded_[cluster] = sum.rounded();
    }
  });
}

void Stabilities::add_exactly(Index cluster, ExactSum& sum) const {
  const double birth = tree_.lambda(tree_[cluster].birth);
  const Range departed{starts_[cluster], starts_[cluster + 1]};
  for (Index i = departed.begin; i < departed.end; ++i) sum += tree_.lambda(distances_[i]) - birth;
  // The children's rows all have one term.
  const ExactSum::Term term = ExactSum::split(tree_.lambda(tree_[cluster].death) - birth);
  const Index rows = tree_[cluster].size - departed.size();
  for (int i = 0; i < std::ssize(term.digits); ++i) sum.digits()[term.first + i] += rows * term.digits[i];
}

}  // namespace trivet::hdbscan
