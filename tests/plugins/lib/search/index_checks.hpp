// Calls a search engine without a host, and judges its searches for sites.
#pragma once

#include <algorithm>

#include "plugins/lib/base/random.hpp"
#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"
#include "tests/plugins/lib/search/hard_points.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {

using Numbers = std::vector<std::int32_t>;

inline trivet_call call_on(const trivet_device& device,
                           const trivet_communicator& ranks = core::lone_communicator()) {
  trivet_call call{sizeof(trivet_call), nullptr, &device, &ranks, device.workers};
  call.begin_phase = [](void* /*self*/, const char* /*name*/) {};
  call.end_phase = [](void* /*self*/) {};
  call.progress = [](void* /*self*/, const char* /*stage*/, double /*done*/, double /*total*/) { return 0; };
  return call;
}

inline kernels::Points points_of(const Cloud& cloud, const std::string& metric) {
  return {Array(cloud.cells.data(), cloud.rows(), cloud.columns), kernels::metric_named(metric),
          Device(device("serial", 1)), "points", kernels::UnitRows::kOnRead};
}

inline const std::vector<std::string> kNorms{"euclidean", "manhattan", "chebyshev"};

// Groups that are runs of sites, so that whole nodes lie in one, with strays among them. Each level up
// to 3 adds a test, and level 4 lets a query have its own group. Levels 5 and 6 are 0 and 1 with floors,
// which are distances between near sites, so that they tie with others.
struct Rules {
  static constexpr int kLevels = 7;

  Rules(const std::string& metric, const Cloud& cloud, std::span<const std::int32_t> rows, int level,
        kernels::Random& random)
      : group(rows.size()), weight(rows.size()), floors(rows.size()) {
    const Index site_count = std::ssize(rows);
    if (level >= 5) {
      level -= 5;
      for (Index site = 0; site < site_count; ++site) {
        const Index other = (site + random.below(9)) % site_count;
        floors[site] = plain_distance(metric, cloud[rows[site]], cloud[rows[other]], cloud.columns);
      }
      filter.floors = floors.data();
    }
    const Index run = 1 + random.below(site_count);
    for (std::int32_t site = 0; site < site_count; ++site) {
      group[site] = static_cast<std::int32_t>(random.below(500) == 0 ? random.below(4) : site / run);
      weight[site] = (group[site] * 7 + (level == 4 ? site % 2 : 0)) % 5;
      if (random.below(site_count) >= 40) continue;
      sites.push_back(site);
      room.push_back(static_cast<std::int32_t>(random.below(6)));
      begins.push_back(static_cast<std::int32_t>(barred.size()));
      for (std::int32_t other = 0; other < 6; ++other) {
        if (random.below(3) == 0) barred.push_back(other);
      }
      ends.push_back(static_cast<std::int32_t>(barred.size()));
    }
    filter.other_labels_only = level != 4;
    if (level >= 1) filter.labels = group.data();
    if (level >= 2) {
      filter.levels = weight.data();
      filter.most_levels = room.data();
    }
    if (level < 3) return;
    filter.excluded_begin = begins.data();
    filter.excluded_end = ends.data();
    filter.excluded = barred.data();
    filter.excluded_count = std::ssize(barred);
  }

  [[nodiscard]] bool admits(Index query, std::int32_t site) const {
    if (filter.labels == nullptr) return site != sites[query];
    if (filter.other_labels_only && group[site] == group[sites[query]]) return false;
    if (filter.levels != nullptr && weight[site] > room[query]) return false;
    return filter.excluded_begin == nullptr ||
           std::count(barred.begin() + begins[query], barred.begin() + ends[query], group[site]) == 0;
  }

  Numbers group, weight, sites, room, begins, ends, barred;
  std::vector<double> floors;
  kernels::SiteFilter filter;
};

struct SiteAnswer {
  Numbers sites;
  std::vector<double> reduced;
};

inline SiteAnswer plain_sites(const std::string& metric, const Cloud& cloud,
                              const kernels::SearchIndex& index, const Rules& rules, Index k,
                              const std::vector<double>& limits) {
  SiteAnswer answer;
  const auto rows = index.site_rows();
  for (Index query = 0; query < std::ssize(rules.sites); ++query) {
    std::vector<std::pair<double, std::int32_t>> all(k, {kInfinity, -1});
    for (std::int32_t site = 0; site < std::ssize(rows); ++site) {
      const std::int32_t own = rules.sites[query];
      const double reduced =
          std::max({plain_distance(metric, cloud[rows[own]], cloud[rows[site]], cloud.columns),
                    rules.floors[own], rules.floors[site]});
      if (rules.admits(query, site) && reduced <= limits[query]) all.emplace_back(reduced, rows[site]);
    }
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    for (Index i = 0; i < k; ++i) {
      answer.sites.push_back(all[i].second < 0 ? -1 : index.row_sites()[all[i].second]);
      answer.reduced.push_back(all[i].first);
    }
  }
  return answer;
}

}  // namespace trivet::tests
