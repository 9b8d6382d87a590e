#include "plugins/lib/search/tree/tree_filter.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace trivet::kernels {

TreeFilter::TreeFilter(const Device& device, const KdTree& tree, const SiteSearch& search)
    : filter_(search.filter), sites_(search.sites) {
  if (!filter_.needs_summaries()) return;
  if (filter_.levels != nullptr) {
    for (Index query = 0; query < std::ssize(sites_); ++query)
      lowest_most_level_ = std::min(lowest_most_level_, filter_.most_levels[query]);
  }
  summaries_ = Buffer<SiteSummary>(tree.size());
  tree.for_each_upward(device, [&](Index node) { summaries_[node] = summarise(tree[node]); });
}

SiteSummary TreeFilter::summarise(const KdNode& node) const {
  if (!node.is_leaf()) {
    SiteSummary summary = summaries_[node.low];
    summary.join(summaries_[node.low + 1]);
    return summary;
  }
  // Separate loops, where joining site by site would branch.
  SiteSummary summary = filter_.summary_of(node.begin);
  std::int32_t differences = 0;
  for (std::int32_t site = node.begin; site < node.end; ++site)
    differences |= filter_.label_of(site) ^ summary.label;
  if (differences != 0) summary.label = SiteSummary::kMixed;
  for (std::int32_t site = node.begin; filter_.levels != nullptr && site < node.end; ++site)
    summary.least_level = std::min(summary.least_level, filter_.levels[site]);
  if (const double* floors = filter_.floors) {
    const auto least = [](double a, double b) { return std::min(a, b); };
    summary.least_floor = std::reduce(floors + node.begin, floors + node.end, kInfinity, least);
  }
  return summary;
}

std::uint64_t TreeFilter::sift_each(SiteSummary summary, Index first, std::uint64_t queries) const {
  for (std::uint64_t left = queries; left != 0; left &= left - 1) {
    const int bit = std::countr_zero(left);
    queries ^= static_cast<std::uint64_t>(!filter_.may_admit(first + bit, sites_[first + bit], summary))
               << bit;
  }
  return queries;
}

}  // namespace trivet::kernels
