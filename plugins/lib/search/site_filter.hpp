// Which sites a query of a SiteSearch may return.
#pragma once

#include <cstdint>

#include "plugins/lib/base/portable.hpp"

namespace trivet::kernels {

// The groups and weights of a set of sites.
struct GroupSummary {
  static constexpr std::int32_t kMixed = -1;
  static constexpr std::int32_t kNone = -2;  // of no sites

  std::int32_t group;  // of all the sites, or one of the above
  std::int32_t least_weight;

  TRIVET_PORTABLE static GroupSummary empty() { return {kNone, INT32_MAX}; }
  TRIVET_PORTABLE void join(const GroupSummary& other) {
    if (other.group != kNone && other.group != group) group = group == kNone ? other.group : kMixed;
    if (other.least_weight < least_weight) least_weight = other.least_weight;
  }
};

// Plain pointers, so that the same rule serves on an accelerator. A query is numbered by its place in the
// search's list of sites.
struct Partners {
  const std::int32_t* group = nullptr;   // for each site, not negative; null: each site is a group of its own
  const std::int32_t* weight = nullptr;  // for each site, equal within a group; null: weights do not matter
  const std::int32_t* room = nullptr;    // for each query, the greatest weight it admits; given with `weight`
  const std::int32_t* barred_begin = nullptr;  // for each query, a range of `barred`; null: none are barred
  const std::int32_t* barred_end = nullptr;
  const std::int32_t* barred = nullptr;  // groups, ascending within a range
  std::int64_t barred_count = 0;

  [[nodiscard]] TRIVET_PORTABLE std::int32_t group_of(std::int32_t site) const {
    return group != nullptr ? group[site] : site;
  }

  [[nodiscard]] TRIVET_PORTABLE bool bars(std::int64_t query, std::int32_t other_group) const {
    if (barred_begin == nullptr) return false;
    auto count = static_cast<std::uint32_t>(barred_end[query] - barred_begin[query]);
    if (count == 0) return false;
    // No branch depends on a group, so the searches for several sites overlap.
    const std::int32_t* first = barred + barred_begin[query];
    for (; count > 1; count -= count / 2)
      first += (count / 2) & -std::uint32_t{first[count / 2] <= other_group};
    return *first == other_group;
  }

  [[nodiscard]] TRIVET_PORTABLE GroupSummary summary_of(std::int32_t site) const {
    return {group_of(site), weight != nullptr ? weight[site] : INT32_MIN};
  }

  // False if `query`, which is the site `own`, may return none of the sites summed up.
  [[nodiscard]] TRIVET_PORTABLE bool may_admit(std::int64_t query, std::int32_t own,
                                               GroupSummary sites) const {
    const bool too_heavy = weight != nullptr && sites.least_weight > room[query];
    const bool is_own = sites.group == group_of(own);
    const bool is_barred = bars(query, sites.group);
    return !(too_heavy | is_own | is_barred);  // all three are evaluated, so that none is a branch
  }

  [[nodiscard]] TRIVET_PORTABLE bool admits(std::int64_t query, std::int32_t own,
                                            std::int32_t candidate) const {
    return may_admit(query, own, summary_of(candidate));
  }
};

}  // namespace trivet::kernels
