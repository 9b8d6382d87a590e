// Finds the nearest groups of some groups on the host. Packets of near queries walk the GroupTree, and bound
// their distances to each leaf that they reach in float32. Where that is too coarse, and for given distances,
// they measure the leaf as an exact tile.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>

#include "plugins/lib/base/collect.hpp"
#include "plugins/linkage/tiles/group_tree.hpp"
#include "plugins/linkage/tiles/link_tile.hpp"
#include "plugins/linkage/tiles/rounded_tiles.hpp"
#include "plugins/linkage/tiles/shortlists.hpp"

namespace trivet::linkage {
namespace {

using kernels::kTileLanes;
using Numbers = std::span<const std::int32_t>;

struct GroupIndex {
  GroupIndex(const Call& call, const Groups& groups) : groups(groups), tree(call, groups) {
    if (groups.items.pairs.points()) rounded.emplace(call.device(), groups, tree.leaves());
  }

  const Groups& groups;
  GroupTree tree;
  std::optional<RoundedTiles> rounded;
};

// Queries that walk the tree together. They meet the leaves whose number is `part`, modulo `parts`.
struct Packet {
  Numbers queries;
  Index part = 0;
  Index parts = 1;
};

class PacketSearch {
 public:
  PacketSearch(const Call& call, const GroupIndex& index, const GroupQueries& search, Packet packet)
      : call_(call),
        index_(index),
        groups_(index.groups),
        criterion_(groups_.items.criterion),
        metric_(groups_.items.pairs.metric()),
        packet_(packet),
        lists_(groups_, search, packet.queries, packet.parts),
        offsets_(groups_.items.pairs.columns()),
        tile_(groups_.items, call.device()) {
    for (const std::int32_t group : packet.queries) {
      queries_.push_back({group, groups_[group], groups_.summaries[group],
                          1 + RoundedTile::share(std::ssize(offsets_), std::ssize(groups_[group]))});
    }
    // The greatest square is that of the greatest distance, and cosine's distance is half of a square.
    const bool keeps_squares = criterion_ != Criterion::kAverage || metric_ == kernels::Metric::kCosine;
    fold_ = {.norm = norm_of(metric_),
             .takes_greatest = !sums_pairs(criterion_),
             .keeps_squares = keeps_squares && norm_of(metric_) == kernels::Norm::kL2};
  }

  std::vector<Candidate> run() {
    index_.tree.walk(packet_.queries, lists_.bounds(), [&](Index leaf, Numbers chosen) {
      if (leaf % packet_.parts == packet_.part) visit(leaf, chosen);
    });
    return lists_.take();
  }

 private:
  struct Query {
    std::int32_t group;
    Numbers members;
    Summary summary;
    double stretch;  // the factor by which float32 can lengthen its distances
  };
  // The lanes of one group.
  struct Run {
    std::int32_t group;
    Range lanes;
  };

  void visit(Index leaf, Numbers chosen) {
    const Numbers groups = index_.tree.leaves()[leaf];
    const bool is_large = std::ssize(groups_[groups[0]]) > kTileLanes;
    const Index members = is_large ? std::ssize(groups_[groups[0]]) : lay_out(groups);
    coarse_.clear();
    for (const std::int32_t query : chosen) {
      if (std::ssize(queries_[query].members) > kTileLanes) call_.check_stop();
      if (is_large && (queries_[query].group == groups[0] || postpones(query, groups[0]))) continue;
      const auto tiles = index_.rounded ? index_.rounded->of(leaf) : std::span<const RoundedTile>();
      if (tiles.empty() ||
          !(is_large ? bound_large_group(query, groups[0], tiles) : bound_groups(query, groups, tiles[0])))
        coarse_.push_back(query);
      lists_.end_leaf(query, members);
    }
    if (!coarse_.empty()) measure_leaf(groups, is_large);
  }

  // Returns the number of lanes. Single members, as centroids are, need no runs.
  Index lay_out(Numbers groups) {
    if (groups_.are_single()) return std::ssize(groups);
    Index lanes = 0;
    for (const std::int32_t group : groups) {
      const Range own{lanes, lanes + std::ssize(groups_[group])};
      for (; lanes < own.end; ++lanes) runs_[lanes] = {group, own};
    }
    return lanes;
  }
  [[nodiscard]] Run run_at(Numbers groups, Index lane) const {
    return groups_.are_single() ? Run{groups[lane], {lane, lane + 1}} : runs_[lane];
  }

  // Two large groups cost most to measure, and their list may know most of their pairs. So their centroids
  // stand in for them, as long as the query has room.
  bool postpones(Index query, std::int32_t group) {
    if (std::ssize(queries_[query].members) <= kTileLanes) return false;
    const std::optional<double> bound = index_.tree.least_distance(queries_[query].group, group);
    return bound && lists_.offer_beside(query, group, *bound);
  }

  // From the folds of some lanes: the least reduced distance that their greatest distance can be, or their
  // mean. It is NaN if rounding matters too much for that to be of use.
  [[nodiscard]] double least_reduced(Index query, const RoundedTile& tile, Range lanes) const {
    double value = 0;
    double weight = 0;
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
      value = fold_.takes_greatest ? std::max<double>(folds_[lane], value)
                                   : value + double{folds_[lane]} * tile.weights[lane];
      weight += tile.weights[lane];
    }
    if (!fold_.takes_greatest) value /= weight * queries_[query].summary.size;
    if (fold_.keeps_squares) value = std::sqrt(value);
    constexpr double kLeastInMargins = 512;
    const bool is_fine = value > kLeastInMargins * RoundedTile::kMargin && value < kInfinity;
    return is_fine ? (value - RoundedTile::kMargin) / (queries_[query].stretch * tile.scale) : NAN;
  }

  [[nodiscard]] double bound_at(Index query, std::int32_t group, double reduced) const {
    if (criterion_ != Criterion::kWardOfCentroids)
      return pair_distance(criterion_, metric_, reduced) * (1 - kSlack);
    return bounds_of(criterion_, {reduced, 0}, queries_[query].summary, groups_.summaries[group]).lower;
  }

  // The lanes whose folds do not rule out their groups. A group of rows is too far if each of its members is.
  // A centroid is too far if e^2 > bound (1 / a + 1 / b) / 2, once all errors are allowed for: (x + y)^2 is
  // at most (1 + s) x^2 + (1 + 1 / s) y^2, for any share s.
  [[nodiscard]] std::uint64_t lanes_in_reach(Index query, const RoundedTile& tile) const {
    const Summary& own = queries_[query].summary;
    const double bound = lists_.bounds()[query];
    const double unit = queries_[query].stretch * tile.scale;
    const auto narrow = [](double most) { return most < 0x1p100 ? static_cast<float>(most) : INFINITY; };
    if (criterion_ == Criterion::kWardOfCentroids) {
      constexpr double kShare = 0x1p-10;
      const double error = (own.error + tile.greatest_error) * unit + RoundedTile::kMargin;
      const double factor = bound * unit * unit * ((1 + 2 * kShare) / 2);
      return lanes_within(tile, folds_, narrow(factor / own.size + error * error * (2 / kShare)),
                          narrow(factor));
    }
    const double most = farthest_centroids(criterion_, metric_, bound, 1, 1) * unit + RoundedTile::kMargin;
    return lanes_within(
        tile, folds_,
        narrow((fold_.keeps_squares ? most * most : most) * (fold_.takes_greatest ? 1 : own.size)), 0);
  }

  // Folds the query's members, and returns the lanes in reach. Of the greatest distance, a few members often
  // tell that there are none.
  std::uint64_t fold(Index query, const RoundedTile& tile) {
    Numbers left = queries_[query].members;
    std::uint64_t lanes = 1;
    for (std::size_t count = 1; !left.empty() && lanes != 0; count *= 3) {
      const Numbers some = fold_.takes_greatest ? left.first(std::min(count, left.size())) : left;
      fold_distances(groups_.items, fold_, tile, some, count > 1, offsets_.data(), folds_);
      left = left.subspan(some.size());
      lanes = lanes_in_reach(query, tile);
    }
    return lanes;
  }

  // These two offer nothing and return false if float32 is too coarse.
  bool bound_groups(Index query, Numbers groups, const RoundedTile& tile) {
    std::array<std::int32_t, kTileLanes> near;
    Lanes reduced;
    Index count = 0;
    for (std::uint64_t left = fold(query, tile); left != 0;) {
      const Run run = run_at(groups, std::countr_zero(left));
      left &= ~(~std::uint64_t{0} >> (kTileLanes - run.lanes.end));
      if (run.group == queries_[query].group) continue;
      near[count] = run.group;
      reduced[count] = least_reduced(query, tile, run.lanes);
      if (std::isnan(reduced[count++])) return false;
    }
    for (Index i = 0; i < count; ++i)
      lists_.offer(query, near[i], bound_at(query, near[i], reduced[i]), Candidate::kUnmeasured);
    return true;
  }

  bool bound_large_group(Index query, std::int32_t group, std::span<const RoundedTile> tiles) {
    double bound = 0;
    for (const RoundedTile& tile : tiles) {
      fold(query, tile);
      const double part = bound_at(query, group, least_reduced(query, tile, {0, tile.lanes}));
      if (std::isnan(part)) return false;
      const double rows = std::reduce(tile.weights, tile.weights + tile.lanes, 0.0) * (1 - 0x1p-23);
      bound =
          fold_.takes_greatest ? std::max(bound, part) : bound + part * rows / groups_.summaries[group].size;
      if (bound >= lists_.bounds()[query]) return true;
    }
    lists_.offer(query, group, bound, Candidate::kUnmeasured);
    return true;
  }

  // For the queries that are left.
  void measure_leaf(Numbers groups, bool is_large) {
    std::vector<std::int32_t> members;
    for (const std::int32_t group : groups)
      members.insert(members.end(), groups_[group].begin(), groups_[group].end());
    std::vector<std::int32_t> others;
    std::vector<std::int32_t> ends;
    for (const std::int32_t query : coarse_) {
      others.insert(others.end(), queries_[query].members.begin(), queries_[query].members.end());
      ends.push_back(static_cast<std::int32_t>(others.size()));
    }
    links_.assign(coarse_.size(), {});
    for (Index first = 0; first < std::ssize(members); first += kTileLanes) {
      call_.check_stop();
      tile_.load(std::span(members).subspan(first, std::min(kTileLanes, std::ssize(members) - first)));
      tile_.add_pairs(others, 0, ends, links_.data());
    }
    for (Index i = 0; i < std::ssize(coarse_); ++i) {
      const Summary& own = queries_[coarse_[i]].summary;
      for (Index lane = 0; lane < std::min(kTileLanes, std::ssize(members));) {
        const Run run = is_large ? Run{groups[0], {0, kTileLanes}} : run_at(groups, lane);
        const Link link = links_[i].link(criterion_, run.lanes);
        lists_.offer(coarse_[i], run.group,
                     bounds_of(criterion_, link, own, groups_.summaries[run.group]).lower, link);
        lane = run.lanes.end;
      }
      lists_.end_leaf(coarse_[i], 0);
    }
  }

  const Call& call_;
  const GroupIndex& index_;
  const Groups& groups_;
  Criterion criterion_;
  kernels::Metric metric_;
  RoundedFold fold_{};
  Packet packet_;
  std::vector<Query> queries_;
  Shortlists lists_;
  std::array<Run, kTileLanes> runs_{};  // by lane
  std::vector<float> offsets_;
  alignas(64) FloatLanes folds_{};
  std::vector<std::int32_t> coarse_;
  LinkTile tile_;
  std::vector<LaneLinks> links_;
};

// Runs of the sorted queries with so few members that the workers share them evenly. A query with more goes
// first, and the workers share its leaves; but not of given distances, whose sums may follow their lists.
std::vector<Packet> packets_of(const Call& call, const Groups& groups, Numbers sorted) {
  constexpr Index kPacketsPerWorker = 8;
  constexpr Index kMembersForAPart = 256;
  const Index most = std::max(kTileLanes, groups.members_in(sorted) / (kPacketsPerWorker * call.workers()));
  const Index most_parts = groups.items.pairs.points() ? call.workers() : 1;
  std::vector<Packet> packets;
  Index members = most;
  for (const std::int32_t& query : sorted) {
    const Index own = std::ssize(groups[query]);
    if (const Index parts = std::min({most_parts, own / most, own / kMembersForAPart}); parts > 1) {
      for (Index part = 0; part < parts; ++part) packets.push_back({{&query, 1}, part, parts});
      members = most;
    } else if (members >= most || std::ssize(packets.back().queries) == kernels::kPacketQueries) {
      packets.push_back({{&query, 1}});
      members = own;
    } else {
      packets.back().queries = {packets.back().queries.data(), &query + 1};
      members += own;
    }
  }
  std::ranges::stable_partition(packets, [](const Packet& packet) { return packet.parts > 1; });
  return packets;
}

// Makes one run of each query's parts, which follow each other.
void join_parts(std::vector<Candidate>& found) {
  std::size_t kept = 0;
  double floor = kInfinity;
  Index pairs_met = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].group != Candidate::kOthers) {
      found[kept++] = found[i];
      continue;
    }
    floor = std::min(floor, found[i].bound);
    pairs_met += found[i].pairs_met();
    if (i + 1 < found.size() && found[i + 1].query == found[i].query) continue;
    found[kept++] =
        Candidate::others(found[i].query, std::exchange(floor, kInfinity), std::exchange(pairs_met, 0));
  }
  found.resize(kept);
}

}  // namespace

GroupSearch search_by_tiles(const Call& call, const Groups& groups) {
  return [call, &groups,
          index = std::make_shared<const GroupIndex>(call, groups)](const GroupQueries& search) {
    std::vector<std::int32_t> sorted;
    for (const std::int32_t group : search.groups) sorted.push_back(index->tree.place_of(group));
    std::ranges::sort(sorted);
    for (std::int32_t& place : sorted) place = index->tree.group_at(place);
    const std::vector<Packet> packets = packets_of(call, groups, sorted);
    std::atomic<Index> answered = 0;
    const auto answer = [&](Index i, std::vector<Candidate>& found) {
      found = PacketSearch(call, *index, search, packets[i]).run();
      if (packets[i].part == 0) search.stage.report(call, answered += std::ssize(packets[i].queries));
    };
    std::vector<Candidate> found = kernels::collect<Candidate>(call.device(), std::ssize(packets), answer, 1);
    if (!packets.empty() && packets[0].parts > 1) join_parts(found);
    return found;
  };
}

}  // namespace trivet::linkage
