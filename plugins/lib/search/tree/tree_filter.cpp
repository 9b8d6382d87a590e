#include "plugins/lib/search/tree/tree_filter.hpp"

#include <algorithm>
#include <bit>

namespace trivet::kernels {

Admission::Admission(const Device& device, const KdTree& tree, const SiteSearch& search)
    : partners_(search.partners), sites_(search.sites) {
  if (partners_.group == nullptr && partners_.weight == nullptr) return;
  if (partners_.weight != nullptr) {
    for (Index query = 0; query < std::ssize(sites_); ++query)
      least_room_ = std::min(least_room_, partners_.room[query]);
  }
  summaries_ = Buffer<GroupSummary>(tree.size());
  tree.for_each_upward(device, [&](Index node) { summaries_[node] = summarise(tree[node]); });
}

GroupSummary Admission::summarise(const KdNode& node) const {
  if (!node.is_leaf()) {
    GroupSummary summary = summaries_[node.low];
    summary.join(summaries_[node.low + 1]);
    return summary;
  }
  // Two loops that vectorise, where joining site by site would branch.
  GroupSummary summary = partners_.summary_of(node.begin);
  std::int32_t differences = 0;
  for (std::int32_t site = node.begin; site < node.end; ++site)
    differences |= partners_.group_of(site) ^ summary.group;
  if (differences != 0) summary.group = GroupSummary::kMixed;
  if (partners_.weight == nullptr) return summary;
  for (std::int32_t site = node.begin; site < node.end; ++site)
    summary.least_weight = std::min(summary.least_weight, partners_.weight[site]);
  return summary;
}

std::uint64_t Admission::sift_each(GroupSummary summary, Index first, std::uint64_t queries) const {
  for (std::uint64_t left = queries; left != 0; left &= left - 1) {
    const int bit = std::countr_zero(left);
    queries ^= static_cast<std::uint64_t>(!partners_.may_admit(first + bit, sites_[first + bit], summary))
               << bit;
  }
  return queries;
}

}  // namespace trivet::kernels
