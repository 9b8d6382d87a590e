// Finds the nearest groups of some groups on the host. Packets of near queries walk the GroupTree, and each
// leaf that they reach becomes an exact tile, which their members pass.
#include <algorithm>
#include <atomic>
#include <bit>
#include <iterator>
#include <memory>
#include <optional>

#include "plugins/lib/base/collect.hpp"
#include "plugins/linkage/tiles/group_tree.hpp"
#include "plugins/linkage/tiles/link_tile.hpp"

namespace trivet::linkage {

namespace {

using kernels::kTileLanes;
using Numbers = std::span<const std::int32_t>;

class PacketSearch {
 public:
  PacketSearch(const Call& call, const Groups& groups, const GroupTree& tree, const GroupQueries& search,
               Numbers queries)
      : call_(call),
        groups_(groups),
        tree_(tree),
        criterion_(groups.items.criterion),
        queries_(queries),
        bounds_(queries.size(), search.ceiling),
        tile_(groups.items, call.device()) {
    Index cells = 0;
    for (const std::int32_t query : queries) {
      const Index wanted = search.wanted(std::ssize(groups[query]));
      shortlists_.push_back({.first = cells, .wanted = wanted});
      cells += shortlists_.back().crowded() + kTileLanes;
    }
    cells_ = kernels::Buffer<Candidate>(cells);
  }

  std::vector<Candidate> run() {
    tree_.walk(queries_, bounds_.data(), [&](Numbers leaf, Numbers chosen) {
      if (criterion_ == Criterion::kWardOfCentroids) return scan_centroids(leaf, chosen);
      std::ssize(groups_[leaf[0]]) > kTileLanes ? scan_large_group(leaf[0], chosen)
                                                : scan_groups(leaf, chosen);
    });
    std::vector<Candidate> found;
    found.reserve(queries_.size() * shortlists_[0].wanted);
    for (Index query = 0; query < std::ssize(queries_); ++query) {
      const Shortlist& list = shortlists_[query];
      if (list.size >= list.wanted) trim(query);
      for (const auto some :
           {std::span<const Candidate>(&cells_[list.first], list.size), std::span(list.unmeasured)})
        std::ranges::copy_if(some, std::back_inserter(found),
                             [&](const Candidate& near) { return near.bound < bounds_[query]; });
      const auto pairs = static_cast<double>(list.met * std::ssize(groups_[queries_[query]]));
      found.push_back({{pairs, 0}, bounds_[query], queries_[query], Candidate::kOthers});
    }
    return found;
  }

 private:
  static constexpr Index kQueriesAtOnce = 16;

  // A query's candidates so far. The measured ones lie in `cells_`, with room for a whole leaf more.
  struct Shortlist {
    Index first;
    Index wanted;
    Index size = 0;
    Index met = 0;  // the members of the leaves that it has met
    std::vector<Candidate> unmeasured;

    [[nodiscard]] Index crowded() const { return wanted + wanted / 4; }
  };

  void offer(Index query, std::int32_t group, const Link& link) {
    const std::int32_t own = queries_[query];
    const double bound = bounds_of(criterion_, link, groups_.summaries[own], groups_.summaries[group]).lower;
    Shortlist& list = shortlists_[query];
    cells_[list.first + list.size] = {link, bound, own, group};
    list.size += Index{bound < bounds_[query] && group != own};
  }

  // Lowers the query's bound to that of its last wanted candidate, and keeps those before it.
  void trim(Index query) {
    Shortlist& list = shortlists_[query];
    const std::span near(&cells_[list.first], list.size);
    list.size = list.wanted - 1;
    std::ranges::nth_element(near, near.begin() + list.size, {}, &Candidate::bound);
    bounds_[query] = near[list.size].bound;
  }

  void end_leaf(Index query, Index members) {
    shortlists_[query].met += members;
    if (shortlists_[query].size >= shortlists_[query].crowded()) trim(query);
  }

  // Two large groups cost most to measure, and their list may know most of their pairs. So their centroids
  // stand in for them, as long as the query has room.
  bool postpones(Index query, std::int32_t group) {
    Shortlist& list = shortlists_[query];
    const std::int32_t own = queries_[query];
    if (std::ssize(groups_[own]) <= kTileLanes || std::ssize(list.unmeasured) >= list.wanted) return false;
    const std::optional<double> bound = tree_.least_distance(own, group);
    if (bound) list.unmeasured.push_back({Candidate::kUnmeasured, *bound, own, group});
    return bound.has_value();
  }

  // Returns a bit for each lane in use.
  std::uint64_t load_leaf(Numbers leaf) {
    std::array<std::int32_t, kTileLanes> members;
    Index lanes = 0;
    for (const std::int32_t group : leaf) {
      const Range own{lanes, lanes + std::ssize(groups_[group])};
      for (const std::int32_t member : groups_[group]) {
        members[lanes] = member;
        runs_[lanes++] = {group, own};
      }
    }
    tile_.load(std::span(members).first(lanes));
    return ~std::uint64_t{0} >> (kTileLanes - lanes);
  }

  void list_members(Numbers chosen) {
    others_.clear();
    ends_.clear();
    for (const std::int32_t query : chosen) {
      for (const std::int32_t member : groups_[queries_[query]]) others_.push_back(member);
      ends_.push_back(static_cast<std::int32_t>(others_.size()));
    }
  }

  // A centroid is too far if e^2 > bound (1 / a + 1 / b) / 2, once both centroids' errors are allowed for:
  // (x + y)^2 is at most (1 + s) x^2 + (1 + 1 / s) y^2, for any share s.
  void scan_centroids(Numbers leaf, Numbers chosen) {
    constexpr double kShare = 0x1p-10;
    const std::uint64_t used = load_leaf(leaf);
    double leaf_error = 0;
    for (Index lane = 0; lane < std::ssize(leaf); ++lane) {
      slopes_[lane] = 1 / groups_.summaries[leaf[lane]].size;
      leaf_error = std::max(leaf_error, groups_.summaries[leaf[lane]].error);
    }
    list_members(chosen);
    for (Index first = 0; first < std::ssize(chosen); first += kQueriesAtOnce) {
      const Index count = std::min(kQueriesAtOnce, std::ssize(chosen) - first);
      tile_.distances(std::span(others_).subspan(first, count), distances_.data());
      for (Index i = 0; i < count; ++i) {
        const Index query = chosen[first + i];
        const Summary& own = groups_.summaries[queries_[query]];
        const double error = own.error + leaf_error;
        const double factor = bounds_[query] * ((1 + 2 * kShare) / 2);
        const double* row = &distances_[i * kTileLanes];
        const double constant = factor / own.size + error * error * (2 / kShare);
        for (auto near = used & lanes_within(row, true, constant, factor, slopes_); near != 0;
             near &= near - 1)
          offer(query, leaf[std::countr_zero(near)], {row[std::countr_zero(near)], 0});
        end_leaf(query, std::ssize(leaf));
      }
    }
  }

  // A group is too far if each of its members is, on average over the query's or at its farthest.
  void scan_groups(Numbers leaf, Numbers chosen) {
    const std::uint64_t used = load_leaf(leaf);
    Index lane = 0;
    for (const std::int32_t group : leaf) {
      for (const std::int32_t member : groups_[group]) slopes_[lane++] = groups_.items.weight(member);
    }
    links_.resize(std::max<std::size_t>(links_.size(), kQueriesAtOnce));
    for (; !chosen.empty(); chosen = chosen.subspan(ends_.size())) {
      list_members(chosen.first(std::min<std::size_t>(chosen.size(), kQueriesAtOnce)));
      if (std::ssize(others_) > kTileLanes) call_.check_stop();
      std::fill_n(links_.begin(), ends_.size(), LaneLinks{});
      tile_.add_pairs(others_, 0, ends_, links_.data());
      for (Index i = 0; i < std::ssize(ends_); ++i) {
        const Index query = chosen[i];
        const double size = criterion_ == Criterion::kAverage ? groups_.summaries[queries_[query]].size : 1;
        const double most = is_ward(criterion_) ? kInfinity : bounds_[query] * size * (1 + 2 * kSlack);
        for (auto near = used & lanes_within(links_[i].sums.data(), false, 0, most, slopes_); near != 0;) {
          const Run& run = runs_[std::countr_zero(near)];
          offer(query, run.group, links_[i].link(criterion_, run.lanes));
          near &= ~(~std::uint64_t{0} >> (kTileLanes - run.lanes.end));
        }
        end_leaf(query, lane);
      }
    }
  }

  void scan_large_group(std::int32_t group, Numbers chosen) {
    std::vector<std::int32_t> asking(chosen.begin(), chosen.end());
    std::erase_if(asking,
                  [&](std::int32_t query) { return queries_[query] == group || postpones(query, group); });
    if (asking.empty()) return;
    list_members(asking);
    links_.assign(asking.size(), {});
    const Numbers members = groups_[group];

    for (Index first = 0; first < std::ssize(members); first += kTileLanes) {
      call_.check_stop();
      tile_.load(members.subspan(first, std::min(kTileLanes, std::ssize(members) - first)));
      tile_.add_pairs(others_, 0, ends_, links_.data());
    }
    for (Index i = 0; i < std::ssize(asking); ++i) {
      offer(asking[i], group, links_[i].link(criterion_, {0, kTileLanes}));
      end_leaf(asking[i], std::ssize(members));
    }
  }

  // The lanes of one group.
  struct Run {
    std::int32_t group;
    Range lanes;
  };

  const Call& call_;
  const Groups& groups_;
  const GroupTree& tree_;
  Criterion criterion_;
  Numbers queries_;
  std::vector<double> bounds_;  // no group at that distance or beyond is wanted
  std::vector<Shortlist> shortlists_;
  kernels::Buffer<Candidate> cells_;
  LinkTile tile_;
  std::array<Run, kTileLanes> runs_{};  // by lane
  Lanes slopes_{};
  std::vector<std::int32_t> others_;  // the members of some queries, and where each query's end
  std::vector<std::int32_t> ends_;
  std::vector<LaneLinks> links_;
  alignas(64) std::array<double, kQueriesAtOnce * kTileLanes> distances_{};
};

// Runs of the sorted queries with so few members that the workers share them evenly.
std::vector<Range> packets_of(const Call& call, const Groups& groups, Numbers sorted) {
  constexpr Index kPacketsPerWorker = 8;
  Index members = 0;
  for (const std::int32_t group : sorted) members += std::ssize(groups[group]);
  const Index most = std::max(kTileLanes, members / (kPacketsPerWorker * call.workers()));
  std::vector<Range> packets;
  for (Index i = 0; i < std::ssize(sorted); ++i) {
    if (packets.empty() || members >= most || packets.back().size() == kernels::kPacketQueries) {
      packets.push_back({i, i});
      members = 0;
    }
    ++packets.back().end;
    members += std::ssize(groups[sorted[i]]);
  }
  return packets;
}

}  // namespace

GroupSearch search_by_tiles(const Call& call, const Groups& groups) {
  return [call, &groups, tree = std::make_shared<const GroupTree>(call, groups)](const GroupQueries& search) {
    std::vector<std::int32_t> sorted;
    for (const std::int32_t group : search.groups) sorted.push_back(tree->place_of(group));
    std::ranges::sort(sorted);
    for (std::int32_t& place : sorted) place = tree->group_at(place);
    const std::vector<Range> packets = packets_of(call, groups, sorted);
    std::atomic<Index> answered = 0;
    const auto answer = [&](Index packet, std::vector<Candidate>& found) {
      const Numbers queries = std::span(sorted).subspan(packets[packet].begin, packets[packet].size());
      found = PacketSearch(call, groups, *tree, search, queries).run();
      search.stage.report(call, answered += std::ssize(queries));
    };
    return kernels::collect<Candidate>(call.device(), std::ssize(packets), answer, 1);
  };
}

}  // namespace trivet::linkage
