// A predicate on what a search for sites may return. The caller gives each site a label and a level, and asks
// for any of three tests on them; with none, every site passes, the query's own too.
//
// It may also give each site a floor. A pair is then ranked, limited and reported by its weight, which is
//   max(reduced distance, one floor, the other floor).
// With core distances as floors, that is mutual reachability.
//
// It is data and not a callback, so that it runs in SIMD lanes and on an accelerator, and so that a search
// can skip a whole node of its tree by a summary of the sites in it.
#pragma once

#include <cmath>
#include <cstdint>

#include "plugins/lib/base/portable.hpp"

namespace trivet::kernels {

// The labels, levels and floors of a set of sites.
struct SiteSummary {
  static constexpr std::int32_t kMixed = -1;
  static constexpr std::int32_t kNone = -2;  // of no sites

  std::int32_t label;  // of all the sites, or one of the above
  std::int32_t least_level;
  double least_floor;

  TRIVET_PORTABLE static SiteSummary empty() { return {kNone, INT32_MAX, HUGE_VAL}; }
  TRIVET_PORTABLE void join(const SiteSummary& other) {
    if (other.label != kNone && other.label != label) label = label == kNone ? other.label : kMixed;
    if (other.least_level < least_level) least_level = other.least_level;
    if (other.least_floor < least_floor) least_floor = other.least_floor;
  }
};

// A query is numbered by its place in the search's list of sites.
struct SiteFilter {
  const std::int32_t* labels = nullptr;  // for each site, not negative; null: its number
  const std::int32_t* levels = nullptr;  // for each site; given with `most_levels`

  // A site must not have the query's own label.
  bool other_labels_only = false;
  // Its level must be at most the query's entry.
  const std::int32_t* most_levels = nullptr;
  // Its label must not be in the query's range of `excluded`, which ascends.
  const std::int32_t* excluded_begin = nullptr;
  const std::int32_t* excluded_end = nullptr;
  const std::int32_t* excluded = nullptr;
  std::int64_t excluded_count = 0;

  const double* floors = nullptr;  // for each site, not negative; null: 0

  // Whether a summary of some sites can tell anything about them.
  [[nodiscard]] bool needs_summaries() const {
    return labels != nullptr || levels != nullptr || floors != nullptr;
  }

  [[nodiscard]] TRIVET_PORTABLE double floor_of(std::int32_t site) const {
    return floors != nullptr ? floors[site] : 0;
  }
  [[nodiscard]] TRIVET_PORTABLE double weight(std::int32_t own, std::int32_t site, double reduced) const {
    if (floors == nullptr) return reduced;
    const double floor = floors[own] > floors[site] ? floors[own] : floors[site];
    return reduced > floor ? reduced : floor;
  }

  [[nodiscard]] TRIVET_PORTABLE std::int32_t label_of(std::int32_t site) const {
    return labels != nullptr ? labels[site] : site;
  }
  // The label that the first test keeps from the query at site `own`, or one that no site has.
  [[nodiscard]] TRIVET_PORTABLE std::int32_t own_label(std::int32_t own) const {
    return other_labels_only ? label_of(own) : SiteSummary::kNone;
  }

  [[nodiscard]] TRIVET_PORTABLE bool excludes(std::int64_t query, std::int32_t label) const {
    if (excluded_begin == nullptr) return false;
    auto count = static_cast<std::uint32_t>(excluded_end[query] - excluded_begin[query]);
    if (count == 0) return false;
    // No branch depends on a label, so the searches for several sites overlap.
    const std::int32_t* first = excluded + excluded_begin[query];
    for (; count > 1; count -= count / 2) first += (count / 2) & -std::uint32_t{first[count / 2] <= label};
    return *first == label;
  }

  [[nodiscard]] TRIVET_PORTABLE SiteSummary summary_of(std::int32_t site) const {
    return {label_of(site), levels != nullptr ? levels[site] : INT32_MIN, floor_of(site)};
  }

  // False if `query`, which is the site `own`, may return none of the sites summed up.
  [[nodiscard]] TRIVET_PORTABLE bool may_admit(std::int64_t query, std::int32_t own,
                                               SiteSummary sites) const {
    const bool too_high = levels != nullptr && sites.least_level > most_levels[query];
    const bool is_own = sites.label == own_label(own);
    const bool is_excluded = excludes(query, sites.label);
    return !(too_high | is_own | is_excluded);  // all three are evaluated, so that none is a branch
  }

  [[nodiscard]] TRIVET_PORTABLE bool admits(std::int64_t query, std::int32_t own, std::int32_t site) const {
    return may_admit(query, own, summary_of(site));
  }
};

}  // namespace trivet::kernels
