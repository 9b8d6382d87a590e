// Takes clusters that have nearly reached max_diameter out of the neighbour search.
//
// Such a cluster fits with few of the many around it, so its sites' lists fill with refusals. Once those have
// cost about as much as a scan of all clusters would (merge_candidates.hpp), it is closed: its least pair
// with each cluster that fits goes into a heap, as a link, and its sites neither search nor are found again.
#pragma once

#include <queue>
#include <unordered_map>

#include "plugins/single_linkage/merge_candidates.hpp"

namespace trivet::single_linkage {

// The scan packs a row of each open cluster in float64. The estimate has this much for each site, so that a
// scan of a few columns always fits.
inline constexpr Index kScanBytes = 64;

class ClosedClusters {
 public:
  ClosedClusters(const Call& call, Clusters& clusters, const Limits& limits)
      : call_(call), clusters_(clusters), limits_(limits) {}

  [[nodiscard]] bool empty() const { return heap_.empty(); }
  [[nodiscard]] const Link& least() const { return heap_.top(); }
  void drop_least() { heap_.pop(); }

  // Notes that these sites are about to search again, and closes the clusters for which that is better.
  void close_instead_of_searching(std::span<const std::int32_t> sites);
  // Merges two clusters that fit. If either is closed, so is the result.
  void merge(std::int32_t root, std::int32_t other);

 private:
  struct SearchCount {
    Index searches = 0;  // since the cluster's first refusal
    Index due = 0;       // searches at which the next scan is due
  };

  std::vector<CandidateRequest> count_searches(std::span<const std::int32_t> sites);
  [[nodiscard]] bool scan_fits() const;
  void add(const Link& link);
  std::vector<std::int32_t> take_partners(std::int32_t root);

  Call call_;
  Clusters& clusters_;
  Limits limits_;
  std::optional<MergeCandidates> candidates_;
  std::priority_queue<Link> heap_;
  std::unordered_map<std::int32_t, SearchCount> search_counts_;  // of open clusters
  // For a closed cluster, a site of each open one that may fit with it. No entry means none.
  std::unordered_map<std::int32_t, std::vector<std::int32_t>> partners_;
};

}  // namespace trivet::single_linkage
