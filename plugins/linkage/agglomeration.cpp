#include "plugins/linkage/agglomeration.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <optional>
#include <utility>

#include "plugins/linkage/centroids.hpp"
#include "plugins/linkage/cluster_lists.hpp"
#include "plugins/linkage/given_range.hpp"
#include "plugins/linkage/link_matrix.hpp"
#include "plugins/linkage/members.hpp"
#include "plugins/linkage/merging.hpp"
#include "plugins/linkage/plan.hpp"

namespace trivet::linkage {
namespace {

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
        merging_(call, clusters, plan.workers) {}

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
    for (Index whole_lists = 0; active() > plan_.least_matrix;) {
      const Index before = active();
      const Plan::Work work = search(lists, whole_lists > 0);
      const Index listed_all = merging_.run(lists, whole_lists);
      if (plan_.prefers_matrix(work, before, active())) break;
      const Index merged = before - active() - listed_all;
      const bool is_lean =
          merged * kSearchesForAMerge < work.searches || merged * kClustersForAMerge < before;
      whole_lists = is_lean ? std::clamp(kGrowth * whole_lists, kFirstWholeLists, kGrowth * before)
                            : whole_lists / kGrowth;
    }
    if (plan_.most_matrix == 1) return;
    for (const Cluster cluster : merging_.active()) least_bounds_.push_back(lists.least_bound(cluster));
  }

  // Of clusters with equally many members, those that will merge soonest come last. So few are left behind
  // them by then, and their links to those lie in a cache line each.
  void merge_by_matrix() {
    if (active() < 2) return;
    least_bounds_.resize(active());
    std::vector<Cluster> order(active());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](Index place) {
      return std::pair(measure_.of(merging_.active()[place]).size(), least_bounds_[place]);
    });
    for (Cluster& place : order) place = merging_.active()[place];
    LinkMatrix matrix(call_, kernels_, clusters_, measure_.groups(order), order, limit_);
    merging_.run(matrix);
  }

 private:
  [[nodiscard]] Index active() const { return std::ssize(merging_.active()); }

  // Refills the lists of all clusters whose nearest is unlisted.
  Plan::Work search(ClusterLists<Measure>& lists, bool lists_more) {
    const Phase phase(call_, "search");
    const std::vector<Cluster>& active = merging_.active();
    std::vector<std::int32_t> queries = merging_.unlisted();
    const Index count = std::ssize(queries);
    Index room = plan_.entries;
    for (const Cluster cluster : active) room -= lists.room(cluster);
    for (const std::int32_t query : queries) room += lists.room(active[query]);
    const Index listed =
        std::clamp<Index>(room / std::max<Index>(count, 1), 2, lists_more ? Plan::kMostListed : plan_.listed);

    const Groups groups = measure_.groups(active);
    const GroupSearch find = kernels_.group_search(call_, groups);
    const Communicator ranks = call_.communicator();
    kernels::Stage stage = progress_.next(count, std::ssize(active) - plan_.least_matrix);
    Plan::Work work{.searches = count};
    for (Index first = 0; first < count; first += Plan::kQueriesAtOnce) {
      const auto batch = std::span(queries).subspan(first, std::min(Plan::kQueriesAtOnce, count - first));
      RawVector<std::int32_t> mine =
          hierarchy::queries_of_rank(std::ssize(batch), ranks.ranks(), ranks.rank());
      for (std::int32_t& place : mine) place = batch[place];
      work.pairs += refill(lists, ranks.all_gather(find({mine, listed, ceiling_above(limit_), stage})));
      stage.before += std::ssize(batch);
    }
    return work;
  }

  // Returns how many pairs the searches measured.
  Index refill(ClusterLists<Measure>& lists, std::span<const Candidate> found) {
    std::atomic<Index> pairs = 0;
    call_.device().for_ranges(std::ssize(found), kernels::kLightGrain, [&](Range range, int /*worker*/) {
      Index here = 0;
      for (Index begin = range.begin; begin < range.end; ++begin) {
        if (begin > 0 && found[begin - 1].group != Candidate::kOthers) continue;
        Index last = begin;
        while (found[last].group != Candidate::kOthers) ++last;
        lists.refill(merging_.active(), found.subspan(begin, last + 1 - begin));
        here += found[last].pairs_met();
      }
      pairs += here;
    });
    return pairs;
  }

  const Call& call_;
  const Kernels& kernels_;
  const Plan& plan_;
  Clusters& clusters_;
  Measure& measure_;
  double limit_;
  Merging merging_;
  SearchProgress progress_;
  std::vector<double> least_bounds_;  // of the active clusters, as the lists left them
};

}  // namespace

RawVector<Merge> agglomerate(const Call& call, const Kernels& kernels, const kernels::PairDistances& pairs,
                             Criterion criterion, double limit, Index spare_bytes) {
  std::optional<hierarchy::Sites> sites(std::in_place, call, pairs, kernels.engine);
  Clusters clusters(call.device(), *sites);
  Plan plan(criterion, sites->size(), pairs.columns(), spare_bytes);
  plan.workers = std::ranges::min(call.communicator().one_of_each(call.workers()));
  if (sums_may_round(call.device(), criterion, pairs)) plan.fix_order();
  const bool needs_lists = sites->size() > plan.least_matrix;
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
    Members members(call, clusters, side_by_side(call.device(), pairs, std::move(rows)), criterion,
                    plan.workers);
    Agglomeration agglomeration(call, kernels, plan, clusters, members, limit);
    if (needs_lists) agglomeration.merge_by_lists(std::move(first), pairs.metric());
    agglomeration.merge_by_matrix();
  }
  return clusters.take_merges(call.device());
}

}  // namespace trivet::linkage
