#include "plugins/linkage/agglomeration.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "plugins/linkage/centroids.hpp"
#include "plugins/linkage/cluster_lists.hpp"
#include "plugins/linkage/link_matrix.hpp"
#include "plugins/linkage/members.hpp"
#include "plugins/linkage/merging.hpp"

namespace trivet::linkage {
namespace {

// Of a search that follows a lean one, or in which few clusters take part.
constexpr Index kMostListed = 32;
// A rank holds the candidates of so many searches at a time.
constexpr Index kQueriesAtOnce = 16384;
// Their matrix costs less than any search.
constexpr Index kLeastMatrixClusters = 256;

// Lists cost more as their clusters grow, and a matrix with the square of its side. In a few columns a search
// meets only adjacent clusters; in more, the last ones meet a fixed share of all rows.
Index quickest_matrix(Index sites, Index columns) {
  // Fitted: a cell costs as much as the searches of a pair of rows of so many columns, and a given distance,
  // which is read out of order, as a pair of so many.
  constexpr double kCellInColumns = 520;
  constexpr double kGivenInColumns = 100;
  constexpr double kMostClusters = 8192;
  const auto rows = static_cast<double>(sites);
  const double width = columns > 0 ? static_cast<double>(columns) : kGivenInColumns;
  const double clusters =
      width <= kFewColumns ? std::cbrt(rows * rows) : rows * std::sqrt(width / kCellInColumns);
  return static_cast<Index>(std::min(clusters, kMostClusters));
}

// Follows the share of the searches that is done. A cluster searches about once more before the end.
class SearchProgress {
 public:
  kernels::Stage next(Index queries, Index clusters_to_merge) {
    const auto remaining = static_cast<double>(queries + clusters_to_merge);
    const auto total = static_cast<Index>(remaining / (1 - share_));
    const kernels::Stage stage{"merging", total - queries - clusters_to_merge, total};
    constexpr double kMostShare = 0.999;
    share_ =
        std::min(kMostShare, static_cast<double>(stage.before + queries + 1) / static_cast<double>(total));
    return stage;
  }

 private:
  double share_ = 0;
};

// Searches cost more in some regions than in others, so ranks take turns at them.
std::vector<std::int32_t> share_of(std::span<const std::int32_t> queries, const Communicator& ranks) {
  constexpr Index kTurnsOfARank = 16;
  const Index turn = std::ssize(queries) / (kTurnsOfARank * ranks.ranks()) + 1;
  std::vector<std::int32_t> mine;
  for (Index first = turn * ranks.rank(); first < std::ssize(queries); first += turn * ranks.ranks())
    mine.insert(mine.end(), queries.begin() + first,
                queries.begin() + std::min(first + turn, std::ssize(queries)));
  return mine;
}

// The pairs of some rows. Points are copied, so that near sites lie near in memory.
kernels::PairDistances side_by_side(const Device& device, const kernels::PairDistances& pairs,
                                    std::vector<std::int32_t> rows) {
  const Range all{0, std::ssize(rows)};
  if (!pairs.points()) return pairs;
  return kernels::PairDistances(pairs.points()->select(std::move(rows)).pack(device, all));
}

template <class Measure>
class Agglomeration {
 public:
  Agglomeration(const Call& call, const Kernels& kernels, const Plan& plan, Clusters& clusters,
                Measure& measure, double limit)
      : call_(call),
        kernels_(kernels),
        plan_(plan),
        clusters_(clusters),
        measure_(measure),
        limit_(limit),
        merging_(call, clusters) {}

  // A search is lean if few merges follow it, as where masses of pairs tie, or where one cluster takes in the
  // others one by one. Then more and more clusters are measured against all others instead, which bounds the
  // time by the square of the rows.
  void merge_by_lists(hierarchy::NeighborLists first, kernels::Metric metric) {
    constexpr Index kSearchesForAMerge = 8;
    constexpr Index kClustersForAMerge = 256;
    constexpr Index kFirstWholeLists = 8;
    constexpr Index kGrowth = 4;
    ClusterLists<Measure> lists(call_, clusters_, measure_, limit_);
    lists.start(std::exchange(first, {0, 0}), metric);
    merging_.run(lists);
    for (Index whole_lists = 0; active() > plan_.matrix_clusters;) {
      const Index before = active();
      const Index searched = search(lists, whole_lists > 0);
      const Index listed_all = merging_.run(lists, whole_lists);
      const Index merged = before - active() - listed_all;
      const bool is_lean = merged * kSearchesForAMerge < searched || merged * kClustersForAMerge < before;
      whole_lists = is_lean ? std::clamp(kGrowth * whole_lists, kFirstWholeLists, kGrowth * before)
                            : whole_lists / kGrowth;
    }
  }

  void merge_by_matrix() {
    if (active() < 2) return;
    std::vector<Cluster> order = merging_.active();
    std::ranges::stable_sort(order, std::greater(),
                             [&](Cluster cluster) { return measure_.of(cluster).size(); });
    LinkMatrix matrix(call_, kernels_, clusters_, measure_.groups(order), order, limit_);
    merging_.run(matrix);
  }

 private:
  [[nodiscard]] Index active() const { return std::ssize(merging_.active()); }

  // Refills the lists of all clusters whose nearest is unlisted, and returns their number.
  Index search(ClusterLists<Measure>& lists, bool lists_more) {
    const Phase phase(call_, "search");
    const std::vector<Cluster>& active = merging_.active();
    std::vector<std::int32_t> queries = merging_.unlisted();
    const Index count = std::ssize(queries);
    Index room = plan_.entries;
    for (const Cluster cluster : active) room -= lists.room(cluster);
    for (const std::int32_t query : queries) room += lists.room(active[query]);
    const Index listed =
        std::clamp<Index>(room / std::max<Index>(count, 1), 2, lists_more ? kMostListed : plan_.listed);

    const Groups groups = measure_.groups(active);
    const GroupSearch find = kernels_.group_search(call_, groups);
    const Communicator ranks = call_.communicator();
    kernels::Stage stage = progress_.next(count, std::ssize(active) - plan_.matrix_clusters);
    for (Index first = 0; first < count; first += kQueriesAtOnce) {
      const auto batch = std::span(queries).subspan(first, std::min(kQueriesAtOnce, count - first));
      refill(lists, groups,
             ranks.all_gather(find({share_of(batch, ranks), listed, ceiling_above(limit_), stage})));
      stage.before += std::ssize(batch);
    }
    return count;
  }

  void refill(ClusterLists<Measure>& lists, const Groups& groups, std::span<const Candidate> found) {
    call_.device().for_ranges(std::ssize(found), kernels::kLightGrain, [&](Range range, int /*worker*/) {
      for (Index begin = range.begin; begin < range.end; ++begin) {
        if (begin > 0 && found[begin - 1].group != Candidate::kOthers) continue;
        Index last = begin;
        while (found[last].group != Candidate::kOthers) ++last;
        lists.refill(groups, merging_.active(), found.subspan(begin, last + 1 - begin));
      }
    });
  }

  const Call& call_;
  const Kernels& kernels_;
  const Plan& plan_;
  Clusters& clusters_;
  Measure& measure_;
  double limit_;
  Merging merging_;
  SearchProgress progress_;
};

}  // namespace

Plan plan_for(Criterion criterion, Index sites, Index columns, Index spare_bytes) {
  constexpr Index kListedCentroids = 8;
  constexpr Index kListedGroups = 16;  // their searches cost more
  const bool by_centroids = criterion == Criterion::kWardOfCentroids;
  const Index listed = by_centroids ? kListedCentroids : kListedGroups;
  Plan plan{.listed = listed,
            .entries = (listed + ClusterLists<Members>::kWholeLists) * sites,
            .matrix_clusters = 1};
  if (by_centroids || bounds_by_balls(criterion, columns)) return plan;
  Index clusters = quickest_matrix(sites, columns);
  while (clusters > kLeastMatrixClusters && LinkMatrix::bytes(criterion, clusters) > spare_bytes)
    clusters -= clusters / 16;
  plan.matrix_clusters = std::max(clusters, kLeastMatrixClusters);
  return plan;
}

Index least_bytes(const Call& call, Criterion criterion, Index rows, Index columns) {
  const Plan plan = plan_for(criterion, rows, columns, 0);
  const bool by_centroids = criterion == Criterion::kWardOfCentroids;
  constexpr Index kClusterBytes = 130;  // its state, its merge, its list's head, and its part in a round
  constexpr Index kGroupBytes = 140;    // its summary, its sketch and its place in a search's tree
  constexpr Index kMemberBytes = 200;   // its place among a cluster's members, and their nodes of that tree
  // A centroid, and half of the sums of two rows; or a row's cells in a tile, and a centroid.
  const Index row_bytes = kClusterBytes + kGroupBytes + (by_centroids ? 0 : kMemberBytes) + 16 * columns;
  const Index entry_bytes =
      by_centroids ? sizeof(ClusterLists<Centroids>::Entry) : sizeof(ClusterLists<Members>::Entry);
  // A tile, and the links of a packet's queries with it; and a sample of rows for the sketches.
  const Index worker_bytes = 512 * columns + 400'000;
  return rows * row_bytes + plan.entries * entry_bytes +
         std::min(rows, kQueriesAtOnce) * kMostListed * Index{sizeof(Candidate)} +
         call.workers() * worker_bytes +
         (by_centroids ? 0 : LinkMatrix::bytes(criterion, std::min(rows, plan.matrix_clusters)));
}

RawVector<Merge> agglomerate(const Call& call, const Kernels& kernels, const kernels::PairDistances& pairs,
                             Criterion criterion, double limit, Index spare_bytes) {
  std::optional<hierarchy::Sites> sites(std::in_place, call, pairs, kernels.engine);
  Clusters clusters(call.device(), *sites);
  const Plan plan = plan_for(criterion, sites->size(), pairs.columns(), spare_bytes);
  const bool needs_lists = sites->size() > plan.matrix_clusters;
  const double reach = farthest_centroids(criterion, pairs.metric(), ceiling_above(limit), 1, 1);
  hierarchy::NeighborLists first =
      needs_lists ? sites->nearest_of_all(plan.listed, reach) : hierarchy::NeighborLists(0, 0);
  std::vector<std::int32_t> rows(sites->rows().begin(), sites->rows().end());
  sites.reset();

  if (criterion == Criterion::kWardOfCentroids) {
    Centroids centroids(call, clusters, pairs.select(std::move(rows)));
    Agglomeration agglomeration(call, kernels, plan, clusters, centroids, limit);
    if (needs_lists) agglomeration.merge_by_lists(std::move(first), pairs.metric());
  } else {
    Members members(call, clusters, side_by_side(call.device(), pairs, std::move(rows)), criterion);
    Agglomeration agglomeration(call, kernels, plan, clusters, members, limit);
    if (needs_lists) agglomeration.merge_by_lists(std::move(first), pairs.metric());
    agglomeration.merge_by_matrix();
  }
  return clusters.take_merges(call.device());
}

}  // namespace trivet::linkage
