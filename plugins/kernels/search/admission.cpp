#include "plugins/kernels/search/admission.hpp"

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
  summaries_ = Buffer<Summary>(tree.size());
  tree.for_each_upward(device, [&](Index node) { summaries_[node] = summarise(tree[node]); });
}

Admission::Summary Admission::summarise(const KdNode& node) const {
  if (!node.is_leaf()) {
    const Summary low = summaries_[node.low];
    const Summary high = summaries_[node.low + 1];
    return {low.group == high.group ? low.group : kMixed, std::min(low.least_weight, high.least_weight)};
  }
  const std::int32_t group = partners_.group_of(node.begin);
  std::int32_t differences = 0;
  for (std::int32_t site = node.begin; site < node.end; ++site)
    differences |= partners_.group_of(site) ^ group;
  std::int32_t least_weight = INT32_MIN;
  if (partners_.weight != nullptr) {
    least_weight = INT32_MAX;
    for (std::int32_t site = node.begin; site < node.end; ++site)
      least_weight = std::min(least_weight, partners_.weight[site]);
  }
  return {differences == 0 ? group : kMixed, least_weight};
}

std::uint64_t Admission::sift_each(Summary summary, Index first, std::uint64_t queries) const {
  for (std::uint64_t left = queries; left != 0; left &= left - 1) {
    const int bit = std::countr_zero(left);
    const Index query = first + bit;
    bool refused = summary.group == partners_.group_of(sites_[query]);
    if (partners_.weight != nullptr) refused |= summary.least_weight > partners_.room[query];
    if (summary.group != kMixed) refused |= partners_.bars(query, summary.group);
    queries ^= static_cast<std::uint64_t>(refused) << bit;
  }
  return queries;
}

}  // namespace trivet::kernels
