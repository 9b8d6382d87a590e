#include "plugins/single_linkage/clusters.hpp"

#include <algorithm>
#include <iterator>
#include <unordered_map>

namespace trivet::single_linkage {
namespace {

// A cluster of fewer sites saves too few searches by sleeping.
constexpr std::int32_t kLeastToSleep = 64;
// Sleepers are tested in pairs, so only this many of the largest clusters are considered.
constexpr std::size_t kMostCandidates = 256;

}  // namespace

Clusters::Clusters(const Call& call, const kernels::PairDistances& pairs, const Sites& sites,
                   std::span<const std::int32_t> row_sizes, const Limits& limits)
    : device_(call.device()),
      sites_(sites),
      max_size_(limits.max_size),
      most_awake_(limits.max_size / 2),
      members_(sites.size()),
      states_(sites.size(), State::kAwake),
      levels_(sites.size()) {
  for (const std::int32_t row : sites.rows()) sizes_.push_back(row_sizes[row]);
  if (limits.max_diameter == kInfinity) return;
  diameters_.emplace(call, pairs.select({sites.rows().begin(), sites.rows().end()}), members_,
                     limits.max_diameter);
  refused_.resize(sites.size());
}

bool Clusters::accept(std::int32_t root, std::int32_t other) {
  if (!has_room(root, other)) return false;
  if (!diameters_) return true;
  const Refusal refusal{root, other};
  const bool is_known = knows_too_wide(root, other) || knows_too_wide(other, root);
  put_larger_first(root, other);
  if (!is_known && diameters_->try_join(root, other)) return true;
  refuse(refusal);
  return false;
}

std::int32_t Clusters::merge(std::int32_t root, std::int32_t other) {
  put_larger_first(root, other);
  const std::int32_t larger = root;
  const std::int32_t smaller = other;
  const bool was_small = members_.count(larger) < kLeastToSleep;
  members_.join(larger, smaller);
  if (was_small && members_.count(larger) >= kLeastToSleep) large_.push_back(larger);
  sizes_[larger] += sizes_[smaller];
  states_[larger] = std::max(states_[larger], states_[smaller]);
  if (diameters_) inherit_refusals(larger, smaller);
  return larger;
}

void Clusters::refuse(Refusal refusal) {
  std::vector<std::int32_t>& refused = refused_[refusal.root];
  const auto place = std::ranges::lower_bound(refused, refusal.other);
  if (place == refused.end() || *place != refusal.other) refused.insert(place, refusal.other);
}

void Clusters::rename_by_roots(std::vector<std::int32_t>& sites) const {
  for (std::int32_t& site : sites) site = root(site);
  std::erase_if(sites, [&](std::int32_t root) { return is_closed(root); });
  std::ranges::sort(sites);
  sites.erase(std::unique(sites.begin(), sites.end()), sites.end());
}

// Forgetting a refusal only costs its test again, and a sleeper asks for none.
void Clusters::inherit_refusals(std::int32_t larger, std::int32_t smaller) {
  const std::vector<std::int32_t> inherited = std::exchange(refused_[smaller], {});
  if (inherited.empty() || is_asleep(larger)) return;
  std::vector<std::int32_t> both;
  both.reserve(refused_[larger].size() + inherited.size());
  std::ranges::set_union(refused_[larger], inherited, std::back_inserter(both));
  refused_[larger] = std::move(both);
}

void Clusters::choose_sleepers() {
  std::erase_if(large_, [&](std::int32_t site) { return !is_open_root(site); });
  std::ranges::sort(large_, {}, [&](std::int32_t root) { return std::pair(-sizes_[root], root); });
  for (const std::int32_t root : large_) states_[root] = State::kAwake;
  most_awake_ = max_size_ / 2;

  const auto first = std::ranges::find_if(large_, [&](std::int32_t root) { return !is_asleep(root); });
  // No sleeper is made that would wake one of the clusters above half the limit.
  const std::int32_t least_size = first == large_.begin() ? 0 : room(*std::prev(first)) + 1;
  std::vector<std::int32_t> sleepers;
  for (const std::int32_t root :
       std::span(first, std::min<std::size_t>(kMostCandidates, large_.end() - first))) {
    const auto is_apart = [&](std::int32_t other) {
      return !may_merge(root, other) || plainly_too_wide(root, other);
    };
    if (sizes_[root] < least_size || !std::ranges::all_of(sleepers, is_apart)) continue;
    sleepers.push_back(root);
    states_[root] = State::kAsleep;
    most_awake_ = room(root);
  }
}

kernels::SiteFilter Clusters::partners(std::span<const std::int32_t> queries) {
  for_all(device_, std::ssize(levels_),
          [&](std::int32_t site) { levels_[site] = is_closed(root(site)) ? INT32_MAX : sizes_[root(site)]; });
  rooms_.clear();
  for (const std::int32_t site : queries) rooms_.push_back(room(root(site)));
  kernels::SiteFilter filter{.labels = members_.roots().data(),
                             .levels = levels_.data(),
                             .other_labels_only = true,
                             .most_levels = rooms_.data()};
  if (diameters_) exclude_refused(queries);
  if (excluded_.empty()) return filter;
  filter.excluded_begin = excluded_begin_.data();
  filter.excluded_end = excluded_end_.data();
  filter.excluded = excluded_.data();
  filter.excluded_count = std::ssize(excluded_);
  return filter;
}

// The queries of one cluster share its range.
void Clusters::exclude_refused(std::span<const std::int32_t> queries) {
  excluded_.clear();
  excluded_begin_.clear();
  excluded_end_.clear();
  std::unordered_map<std::int32_t, std::int32_t> begins;
  for (const std::int32_t site : queries) {
    std::vector<std::int32_t>& refused = refused_[root(site)];
    const auto [begin, is_new] = begins.try_emplace(root(site), static_cast<std::int32_t>(excluded_.size()));
    if (is_new) {
      rename_by_roots(refused);
      excluded_.insert(excluded_.end(), refused.begin(), refused.end());
    }
    excluded_begin_.push_back(begin->second);
    excluded_end_.push_back(begin->second + static_cast<std::int32_t>(refused.size()));
  }
}

}  // namespace trivet::single_linkage
