// What a backend supplies: the search for the rows' first neighbours, and two passes that measure clusters
// against clusters, each of which is a group of members.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "plugins/lib/search/search.hpp"
#include "plugins/linkage/links/criterion.hpp"
#include "trivet/memory.hpp"

namespace trivet::linkage {

// The items whose pairs make up links: the sites, or under kWardOfCentroids the centroids.
struct Items {
  Criterion criterion;
  kernels::PairDistances pairs;
  std::span<const double> weights;  // how many rows each stands for; empty: that changes no link

  [[nodiscard]] double weight(Index item) const { return weights.empty() ? 1 : weights[item]; }
};

// How to measure the distance between two clusters.
struct Effort {
  double enough = kInfinity;  // past this, a lower bound with an infinite upper one will do
  bool in_parallel = false;
};

// Group g has the items members[starts[g]] up to members[starts[g + 1]].
struct Groups {
  const Items& items;
  RawVector<std::int32_t> members;
  RawVector<std::int32_t> starts;
  RawVector<Summary> summaries;

  [[nodiscard]] Index size() const { return std::ssize(summaries); }
  [[nodiscard]] bool are_single() const { return members.size() == summaries.size(); }
  [[nodiscard]] Index members_in(std::span<const std::int32_t> some) const {
    if (are_single()) return std::ssize(some);
    Index count = 0;
    for (const std::int32_t group : some) count += starts[group + 1] - starts[group];
    return count;
  }
  std::span<const std::int32_t> operator[](Index group) const {
    return std::span(members).subspan(starts[group], starts[group + 1] - starts[group]);
  }
};

// A group near a query's.
struct Candidate {
  static constexpr std::int32_t kOthers = -1;
  static constexpr Link kUnmeasured{-1, 0};

  Link link;
  double bound;  // their distance is at least this
  std::int32_t query;
  std::int32_t group;  // kOthers: all that are not candidates

  // The end of a query's run. It has no link, and in its place how many pairs the host met.
  static Candidate others(std::int32_t query, double floor, Index pairs_met) {
    return {{static_cast<double>(pairs_met), 0}, floor, query, kOthers};
  }
  [[nodiscard]] Index pairs_met() const { return static_cast<Index>(link.sum); }
  [[nodiscard]] bool is_measured() const { return link.sum != kUnmeasured.sum; }
};

struct GroupQueries {
  std::span<const std::int32_t> groups;
  Index listed;
  double ceiling;  // groups at this distance or beyond are not wanted
  kernels::Stage stage;

  // How many candidates a query of so many members should have. A large cluster takes in many others before
  // its distances grow, and its search costs most.
  [[nodiscard]] Index wanted(Index members) const { return listed + members / kMembersForACandidate; }
  static constexpr Index kMembersForACandidate = 4;
};

// Returns a run of candidates for each query, in any order. A run ends in kOthers, and has at most twice as
// many as are wanted. Backends may differ in their candidates, since none changes the tree.
using GroupSearch = std::function<std::vector<Candidate>(const GroupQueries& queries)>;

// The links between groups i > j, row after row. A link that is no sum takes one cell.
struct LinkTriangle {
  double* cells;
  Index width;

  static Index width_for(Criterion criterion) { return sums_pairs(criterion) ? 2 : 1; }
  TRIVET_PORTABLE static Index row_start(Index i) { return i * (i - 1) / 2; }
  [[nodiscard]] TRIVET_PORTABLE Link get(Index place) const {
    return {cells[place * width], width == 2 ? cells[place * width + 1] : 0};
  }
  TRIVET_PORTABLE void set(Index place, const Link& link) const {
    cells[place * width] = link.sum;
    if (width == 2) cells[place * width + 1] = link.error;
  }
};

struct Kernels {
  const kernels::SearchEngine& engine;
  // The result refers to the groups.
  GroupSearch (*group_search)(const Call& call, const Groups& groups);
  // Writes these rows of the links. No group has more members than one before it.
  void (*fill_links)(const Call& call, const Groups& groups, Range rows, LinkTriangle links);
};

// Those of the host's exact tiles.
GroupSearch search_by_tiles(const Call& call, const Groups& groups);
void fill_by_tiles(const Call& call, const Groups& groups, Range rows, LinkTriangle links);

// The stage of progress in which the links are filled.
inline constexpr const char* kFillStage = "measuring";

}  // namespace trivet::linkage
