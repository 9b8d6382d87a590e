// The clusters of single linkage under limits on size and diameter, and which of them may still merge.
//
// Clusters only grow, so two that may not merge now never may. That lets some large clusters sleep: their
// sites search for no partners. As long as no two sleepers may merge, every pair that can has a site that is
// awake. A closed cluster is not even found by searches: the merges that remain for it are known
// (closed_clusters.hpp).
#pragma once

#include <optional>

#include "plugins/lib/hierarchy/sites.hpp"
#include "plugins/single_linkage/diameters.hpp"

namespace trivet::single_linkage {

using hierarchy::Edge;
using hierarchy::Edges;
using hierarchy::NeighborLists;
using hierarchy::Sites;
using kernels::collect;
using kernels::for_all;

// The step's limits. Weights and diameters are reduced distances.
struct Limits {
  Index max_merges;
  double max_weight;
  std::int32_t max_size;  // at most the number of rows
  double max_diameter;
  Index spare_bytes;  // beyond the estimate; the same on every rank
};

// A cluster, and one that is too far from it.
struct Refusal {
  std::int32_t root;
  std::int32_t other;
};

class Clusters {
 public:
  // Each site starts as a cluster of as many rows as `row_sizes` gives at its row.
  Clusters(const Call& call, const kernels::PairDistances& pairs, const Sites& sites,
           std::span<const std::int32_t> row_sizes, const Limits& limits);

  [[nodiscard]] const Sites& sites() const { return sites_; }
  [[nodiscard]] const Members& members() const { return members_; }
  // Only under max_diameter.
  [[nodiscard]] const Diameters& diameters() const { return *diameters_; }

  [[nodiscard]] std::int32_t root(std::int32_t site) const { return members_.roots()[site]; }
  [[nodiscard]] bool is_asleep(std::int32_t root) const {
    return states_[root] != State::kAwake || sizes_[root] > most_awake_;
  }
  [[nodiscard]] bool is_closed(std::int32_t root) const { return states_[root] == State::kClosed; }
  [[nodiscard]] bool is_full(std::int32_t root) const { return room(root) == 0; }
  [[nodiscard]] bool is_open_root(std::int32_t site) const { return root(site) == site && !is_closed(site); }
  [[nodiscard]] bool has_refused(std::int32_t root) const { return diameters_ && !refused_[root].empty(); }
  // False for a cluster and itself, for two that are known not to fit, and if the other is closed.
  [[nodiscard]] bool may_merge(std::int32_t root, std::int32_t other) const {
    return has_room(root, other) && !is_closed(other) && !knows_too_wide(root, other);
  }
  // A quick test that finds most of the pairs that are too wide, and no others.
  [[nodiscard]] bool plainly_too_wide(std::int32_t root, std::int32_t other) const {
    return diameters_ && diameters_->plainly_too_wide(root, other);
  }

  // The full test, which remembers a refusal. If it passes, merge() must follow.
  bool accept(std::int32_t root, std::int32_t other);
  // Returns the root of the result.
  std::int32_t merge(std::int32_t root, std::int32_t other);
  void refuse(Refusal refusal);
  // No list need hold a pair with this cluster any more: it sleeps for good, and searches pass over it.
  void close(std::int32_t root) { states_[root] = State::kClosed; }
  // Replaces sites by the roots of their open clusters, ascending and each once.
  void rename_by_roots(std::vector<std::int32_t>& sites) const;
  // Wakes the large clusters, and puts the largest to sleep that can. Those above half the size limit always
  // can.
  void choose_sleepers();

  // The rule that admits only the sites which each query may merge with. It holds until the next change.
  kernels::SiteFilter partners(std::span<const std::int32_t> queries);

 private:
  enum class State : std::uint8_t { kAwake, kAsleep, kClosed };

  [[nodiscard]] std::int32_t room(std::int32_t root) const { return max_size_ - sizes_[root]; }
  [[nodiscard]] bool has_room(std::int32_t root, std::int32_t other) const {
    return other != root && sizes_[other] <= room(root);
  }
  [[nodiscard]] bool knows_too_wide(std::int32_t root, std::int32_t other) const {
    return diameters_ && std::ranges::binary_search(refused_[root], other);
  }
  void put_larger_first(std::int32_t& a, std::int32_t& b) const {
    if (members_.count(a) < members_.count(b)) std::swap(a, b);
  }
  void inherit_refusals(std::int32_t larger, std::int32_t smaller);
  void exclude_refused(std::span<const std::int32_t> queries);

  Device device_;
  const Sites& sites_;
  std::int32_t max_size_;
  std::int32_t most_awake_;  // clusters of more rows sleep
  Members members_;
  std::optional<Diameters> diameters_;
  std::vector<std::int32_t> large_;  // roots, and former roots, of clusters that are worth putting to sleep

  // For each root:
  std::vector<std::int32_t> sizes_;  // in rows
  std::vector<State> states_;
  std::vector<std::vector<std::int32_t>> refused_;  // ascending: a site, once the root, of each such cluster

  // What partners() points to.
  RawVector<std::int32_t> levels_;
  std::vector<std::int32_t> rooms_, excluded_begin_, excluded_end_, excluded_;
};

}  // namespace trivet::single_linkage
