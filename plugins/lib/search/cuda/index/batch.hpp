// A batch of queries with their heaps of nearest rows, and the Finder: an index that fills those heaps.
#pragma once

#include <memory>

#include "plugins/lib/search/cuda/index/shortlist.hpp"
#include "plugins/lib/search/cuda/index/sites.hpp"
#include "plugins/lib/search/site_filter.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels::cuda {

// The weight of a node's sites.
struct NodeWeight {
  double sum;

  TRIVET_PORTABLE static NodeWeight empty() { return {0}; }
  TRIVET_PORTABLE void join(const NodeWeight& other) { sum += other.sum; }
};

// What a search within a radius gathers: a sum of weights for each query, or else a list of a set length. Its
// shortlists have one cell, which only holds the limit, and that falls to 0 once a query has enough.
struct Gathering {
  // By answer: the sum, or the entries listed. Null in a search for the nearest.
  volatile double* totals = nullptr;

  const double* weights = nullptr;  // by site
  const NodeWeight* node_weights = nullptr;
  double cap = 0;

  const Index* starts = nullptr;  // by answer: where its list begins; and where the last ends
  Entry* listed = nullptr;
};

// Queries are numbered by their place in the batch, and near places are near in space.
struct Batch {
  SiteTable sites;
  Norm norm;
  Rows queries;
  Int count;
  Int k;
  const Int* rows;   // by place: the row of `queries`
  const Int* homes;  // by place: a site nearby; in a search for sites, the query itself
  double* reduced;   // the shortlists
  Int* found;

  Index first_own_row = -1;  // if not negative, query row r is point first_own_row + r, which is left out
  bool for_sites = false;    // the lists take only admitted sites, each by its lowest row
  SiteFilter filter;
  const SiteSummary* groups = nullptr;  // by node; null if the filter needs no summaries
  Gathering gathering;

  // Answers are in the order in which the queries were given.
  [[nodiscard]] TRIVET_PORTABLE Int answer_of(Int place) const { return for_sites ? place : rows[place]; }

  [[nodiscard]] TRIVET_PORTABLE Shortlist list(Int place) const {
    return {reduced + place, found + place, count, k};
  }

  [[nodiscard]] TRIVET_PORTABLE bool admits(Int place, Int site) const {
    return !for_sites ||
           (filter.admits(place, homes[place], site) && is_within(place, filter.floor_of(site)));
  }
  // What the list ranks a site by.
  [[nodiscard]] TRIVET_PORTABLE double weight(Int place, Int site, double reduced) const {
    return for_sites ? filter.weight(homes[place], site, reduced) : reduced;
  }
  [[nodiscard]] TRIVET_PORTABLE bool is_within(Int place, double floor) const {
    return filter.floors == nullptr || floor <= list(place).limit();
  }

  // False only if no site under the node is admitted.
  [[nodiscard]] TRIVET_PORTABLE bool may_admit(Int place, Int node) const {
    return groups == nullptr || (filter.may_admit(place, homes[place], groups[node]) &&
                                 is_within(place, groups[node].least_floor));
  }

  // Offers the list the rows of a site, given by the lowest. They ascend, so the first refusal ends it.
  TRIVET_PORTABLE void take(Int place, Entry entry) const {
    if (gathering.totals != nullptr) return gather(place, entry);
    for (; entry.row >= 0; entry.row = sites.next_rows[entry.row]) {
      if (first_own_row >= 0 && entry.row == first_own_row + rows[place]) continue;
      if (!list(place).offer(entry) || for_sites) return;
    }
  }

  TRIVET_PORTABLE void add_weight(Int place, double weight) const {
    const double total = gathering.totals[answer_of(place)] + weight;
    gathering.totals[answer_of(place)] = total;
    if (total >= gathering.cap) list(place).close();
  }

  TRIVET_PORTABLE void gather(Int place, Entry entry) const {
    if (gathering.weights != nullptr) return add_weight(place, gathering.weights[sites.row_sites[entry.row]]);
    const Int answer = answer_of(place);
    const Index first = gathering.starts[answer];
    const Index room = gathering.starts[answer + 1] - first;
    auto filled = static_cast<Index>(gathering.totals[answer]);
    for (; entry.row >= 0 && filled < room; entry.row = for_sites ? -1 : sites.next_rows[entry.row])
      gathering.listed[first + filled++] = entry;
    gathering.totals[answer] = static_cast<double>(filled);
    if (filled == room) list(place).close();
  }
};

// An index in the GPU's memory. It borrows the points.
class Finder {
 public:
  virtual ~Finder() = default;

  [[nodiscard]] virtual const Sites& sites() const = 0;
  // For each of the first `count` queries, a site nearby.
  [[nodiscard]] virtual Buffer<Int> homes(const Gpu& gpu, const Rows& queries, Index count) const = 0;
  // Offers each list every admitted site that could stay in it.
  virtual void fill(const Gpu& gpu, const Batch& batch) const = 0;
};

// Beyond this, a walk down the tree meets so many leaves that tiles are faster.
inline constexpr int kMostTreeColumns = 4;

std::unique_ptr<Finder> tree_finder(const Gpu& gpu, const Rows& points, Index rows);
std::unique_ptr<Finder> tile_finder(const Gpu& gpu, const Rows& points, Index rows, const Sketcher& sketcher);

}  // namespace trivet::kernels::cuda
