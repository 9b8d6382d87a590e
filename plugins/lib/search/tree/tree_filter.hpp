// Applies a SiteSearch's rule to whole nodes of a tree.
#pragma once

#include "plugins/lib/search/search.hpp"
#include "plugins/lib/sketch/kd_tree.hpp"

namespace trivet::kernels {

class Admission {
 public:
  Admission(const Device& device, const KdTree& tree, const SiteSearch& search);

  [[nodiscard]] const Partners& partners() const { return partners_; }
  [[nodiscard]] std::int32_t site_of(Index query) const { return sites_[query]; }
  [[nodiscard]] bool admits(Index query, std::int32_t site) const {
    return partners_.admits(query, sites_[query], site);
  }

  // Bit i of `queries` stands for query `first` + i. Clears those that can admit no site of the node.
  [[nodiscard]] std::uint64_t sift(Index node, Index first, std::uint64_t queries) const {
    if (summaries_.size() == 0) return queries;
    const GroupSummary summary = summaries_[node];
    if (summary.group == GroupSummary::kMixed && summary.least_weight <= least_room_) return queries;
    return sift_each(summary, first, queries);
  }

 private:
  [[nodiscard]] GroupSummary summarise(const KdNode& node) const;
  [[nodiscard]] std::uint64_t sift_each(GroupSummary summary, Index first, std::uint64_t queries) const;

  Partners partners_;
  std::span<const std::int32_t> sites_;
  std::int32_t least_room_ = INT32_MAX;
  Buffer<GroupSummary> summaries_;  // for each node; none if there are neither groups nor weights
};

}  // namespace trivet::kernels
