// Applies a SiteFilter to whole nodes of a kd-tree, by a summary of each node's sites.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "plugins/lib/sketch/kd_tree.hpp"

namespace trivet::kernels {

class TreeFilter {
 public:
  TreeFilter(const Device& device, const KdTree& tree, const SiteSearch& search);

  [[nodiscard]] const SiteFilter& tests() const { return filter_; }
  [[nodiscard]] std::int32_t site_of(Index query) const { return sites_[query]; }
  [[nodiscard]] bool admits(Index query, std::int32_t site) const {
    return filter_.admits(query, sites_[query], site);
  }
  [[nodiscard]] double weight(Index query, std::int32_t site, double reduced) const {
    return filter_.weight(sites_[query], site, reduced);
  }
  [[nodiscard]] SiteSummary summary(Index node) const {
    return summaries_.size() > 0 ? summaries_[node] : SiteSummary{SiteSummary::kMixed, INT32_MIN, 0};
  }

  // Bit i of `queries` stands for query `first` + i. Clears those that can admit no site of the node.
  [[nodiscard]] std::uint64_t sift(Index node, Index first, std::uint64_t queries) const {
    const SiteSummary sites = summary(node);
    if (sites.label == SiteSummary::kMixed && sites.least_level <= lowest_most_level_) return queries;
    return sift_each(sites, first, queries);
  }

 private:
  [[nodiscard]] SiteSummary summarise(const KdNode& node) const;
  [[nodiscard]] std::uint64_t sift_each(SiteSummary summary, Index first, std::uint64_t queries) const;

  SiteFilter filter_;
  std::span<const std::int32_t> sites_;
  std::int32_t lowest_most_level_ = INT32_MAX;
  Buffer<SiteSummary> summaries_;  // for each node; none if the filter needs none
};

}  // namespace trivet::kernels
