// Which sites a query of a SiteSearch may return.
#pragma once

#include <cstdint>

#include "plugins/kernels/portable.hpp"

namespace trivet::kernels {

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
    std::int32_t low = barred_begin[query];
    std::int32_t high = barred_end[query];
    while (low < high) {
      const std::int32_t middle = low + (high - low) / 2;
      if (barred[middle] == other_group) return true;
      if (barred[middle] < other_group) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return false;
  }

  // Whether `query`, which is the site `own`, may return `candidate`.
  [[nodiscard]] TRIVET_PORTABLE bool admits(std::int64_t query, std::int32_t own,
                                            std::int32_t candidate) const {
    const std::int32_t other_group = group_of(candidate);
    if (other_group == group_of(own)) return false;
    if (weight != nullptr && weight[candidate] > room[query]) return false;
    return !bars(query, other_group);
  }
};

}  // namespace trivet::kernels
