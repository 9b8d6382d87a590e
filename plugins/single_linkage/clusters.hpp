// Clusters that grow under limits on their size and width.
//
// Clusters only grow, so two that may not merge now never may. That lets some clusters sleep: their sites
// look for no partners. As long as no two sleepers may merge, every pair that can has a site that is awake.
#pragma once

#include <optional>

#include "plugins/single_linkage/diameters.hpp"
#include "plugins/single_linkage/limits.hpp"
#include "plugins/single_linkage/sites.hpp"

namespace trivet::single_linkage {

// A cluster, and one that is too far from it.
struct Refusal {
  std::int32_t root;
  std::int32_t other;
};

class Clusters {
 public:
  // Each site starts as a cluster of as many rows as `row_sizes` gives at its row.
  Clusters(const Call& call, const kernels::Pairs& pairs, const Sites& sites,
           std::span<const std::int32_t> row_sizes, const Limits& limits);

  [[nodiscard]] std::int32_t root(std::int32_t site) const { return members_.roots()[site]; }
  [[nodiscard]] bool is_asleep(std::int32_t root) const {
    return states_[root] != State::kAwake || sizes_[root] > most_awake_;
  }
  // False for a cluster and itself, and for two that are known not to fit.
  [[nodiscard]] bool may_merge(std::int32_t root, std::int32_t other) const {
    return other != root && sizes_[other] <= room(root) && states_[other] != State::kFinished &&
           (!diameters_ || !std::ranges::binary_search(refused_[root], other));
  }
  // A quick test that finds most of the pairs that are too wide, and no others.
  [[nodiscard]] bool plainly_too_wide(std::int32_t root, std::int32_t other) const {
    return diameters_ && diameters_->plainly_too_wide(root, other);
  }

  // Merges two clusters for which may_merge() holds, or remembers that they are too wide.
  bool try_merge(std::int32_t root, std::int32_t other);
  void refuse(Refusal refusal);
  // The cluster can merge with no other.
  void finish(std::int32_t root) { states_[root] = State::kFinished; }
  // Wakes the large clusters, and puts the largest to sleep that can. Those above half the size limit always
  // can.
  void choose_sleepers();

  // The rule that admits only the sites which each query may merge with. It holds until the next change.
  kernels::Partners partners(std::span<const std::int32_t> queries);

 private:
  enum class State : std::uint8_t { kAwake, kAsleep, kFinished };

  [[nodiscard]] std::int32_t room(std::int32_t root) const { return max_size_ - sizes_[root]; }
  void inherit_refusals(std::int32_t larger, std::int32_t smaller);
  void bar_refused(std::span<const std::int32_t> queries);

  Device device_;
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
  RawVector<std::int32_t> weights_;
  std::vector<std::int32_t> rooms_, barred_begin_, barred_end_, barred_;
};

}  // namespace trivet::single_linkage
