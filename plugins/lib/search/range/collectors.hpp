// The collectors of a search within a radius. All queries have one limit, and a query that has enough lowers
// its bound to 0, so that the walk leaves it.
#pragma once

#include <vector>

#include "plugins/lib/search/range_searcher.hpp"
#include "plugins/lib/search/site_collector.hpp"

namespace trivet::kernels {

// An index offers only the lowest row of each site. Both are empty where each row is offered by itself.
struct RowCopies {
  std::span<const std::int32_t> next_rows;   // for each row, the next higher one that equals it, or -1
  std::span<const std::int32_t> site_sizes;  // for each site, its number of rows

  [[nodiscard]] std::int32_t size(std::int32_t site) const {
    return site_sizes.empty() ? 1 : site_sizes[site];
  }

  // Appends the rows that follow the site's lowest, which ends the list, until that has `cap`.
  void append_others(std::vector<Neighbor>& list, Index cap) const {
    const Neighbor lowest = list.back();
    for (std::int32_t row = next_rows[lowest.row()]; row >= 0 && std::ssize(list) < cap; row = next_rows[row])
      list.push_back(Neighbor::at(lowest.reduced(), row, lowest.site()));
  }
};

// Keeps the first `cap` rows that each query meets.
class RadiusCollector final : public Collector {
 public:
  RadiusCollector(Index queries, double limit, Index cap, RowCopies copies)
      : Collector(queries, std::vector(queries, limit), cap), copies_(copies), found_(queries) {}

  [[nodiscard]] std::span<Neighbor> of(Index query) { return found_[query]; }

  void collect(std::span<const Pair> pairs) override {
    for (const Pair& pair : pairs) {
      std::vector<Neighbor>& list = found_[pair.query];
      if (pair.reduced > bounds()[pair.query] || std::ssize(list) == wanted()) continue;
      list.push_back(Neighbor::at(pair.reduced, pair.row, pair.site));
      if (copies_.size(pair.site) > 1) copies_.append_others(list, wanted());
      if (std::ssize(list) == wanted()) tighten(pair.query, 0);
    }
  }

 private:
  RowCopies copies_;
  std::vector<std::vector<Neighbor>> found_;
};

// Adds weight_of(site) for the sites that each query meets, until that comes to `cap`, as about `wanted` do.
template <class WeightOf>
class WeightCollector final : public SiteCollector {
 public:
  WeightCollector(Index queries, double limit, double cap, Index wanted, const WeightOf& weight_of)
      : SiteCollector(queries, std::vector(queries, limit), wanted),
        cap_(cap),
        weight_of_(weight_of),
        totals_(queries) {}

  [[nodiscard]] double of(Index query) const { return totals_[query]; }

  bool take(Index query, std::span<const std::int32_t> sites) override {
    double sum = 0;
    for (const std::int32_t site : sites) sum += weight_of_(site);
    if ((totals_[query] += sum) < cap_) return true;
    tighten(query, 0);
    return false;
  }

 private:
  double cap_;
  WeightOf weight_of_;
  std::vector<double> totals_;
};

// Writes the first k sites that each query meets, padded with -1.
class FirstSitesCollector final : public SiteCollector {
 public:
  FirstSitesCollector(std::span<const double> limits, Index k, std::span<std::int32_t> found)
      : SiteCollector(std::ssize(limits), limits, k), found_(found), counts_(limits.size()) {
    std::ranges::fill(found, -1);
  }

  bool take(Index query, std::span<const std::int32_t> sites) override {
    Index& count = counts_[query];
    for (std::size_t i = 0; i < sites.size() && count < wanted(); ++i)
      found_[query * wanted() + count++] = sites[i];
    if (count < wanted()) return true;
    tighten(query, 0);
    return false;
  }

 private:
  std::span<std::int32_t> found_;
  std::vector<Index> counts_;
};

}  // namespace trivet::kernels
