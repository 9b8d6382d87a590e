#include "plugins/linkage/merging.hpp"

#include <algorithm>
#include <numeric>

namespace trivet::linkage {
namespace {

constexpr Cluster kNotAsked = -3;
// A giant is a cluster whose distances are worth all workers.
constexpr Index kMostGiants = 128;
constexpr Index kLeastGiantSize = 128;

}  // namespace

Merging::Merging(const Call& call, const Clusters& clusters, int workers)
    : call_(call),
      clusters_(clusters),
      workers_(workers),
      giant_size_(clusters.rows() / kMostGiants + kLeastGiantSize),
      active_(clusters.sites()),
      nearest_(clusters.sites(), {kNotAsked, 0}),
      states_(clusters.sites(), State::kFree) {
  std::iota(active_.begin(), active_.end(), 0);
}

std::vector<std::int32_t> Merging::unlisted() const {
  return kernels::collect<std::int32_t>(call_.device(), std::ssize(active_),
                                        [&](std::int32_t i, auto& places) {
                                          if (nearest_[active_[i]].cluster == kUnlisted) places.push_back(i);
                                        });
}

bool Merging::is_outdated(Cluster cluster) const {
  const Nearest& nearest = nearest_[cluster];
  return nearest.cluster >= 0 ? clusters_.size(nearest.cluster) != nearest.size
                              : nearest.cluster == kNotAsked;
}

void Merging::ask(Neighbors& neighbors, Cluster cluster, Index idle_size) {
  const Cluster nearest = neighbors.nearest(cluster, idle_size);
  nearest_[cluster] = {nearest, nearest >= 0 ? clusters_.size(nearest) : 0};
}

void Merging::merge(Neighbors& neighbors, std::span<const ClusterPair> pairs) {
  neighbors.merge(pairs);
  for (const ClusterPair pair : pairs) nearest_[pair.kept].cluster = kNotAsked;
}

void Merging::drop_inactive() {
  std::erase_if(active_, [&](Cluster cluster) {
    return clusters_.size(cluster) == 0 || nearest_[cluster].cluster == kBeyond;
  });
}

// The giants go first, so that the others can use what they have measured. Returns how many were asked.
Index Merging::ask_outdated(Neighbors& neighbors) {
  const std::vector<Cluster> outdated =
      kernels::collect<Cluster>(call_.device(), std::ssize(active_), [&](Index i, auto& found) {
        if (is_outdated(active_[i])) found.push_back(active_[i]);
      });
  for (const Cluster cluster : outdated) {
    if (clusters_.size(cluster) >= giant_size_) ask(neighbors, cluster, kAlone);
  }
  const Index count = std::ssize(outdated);
  constexpr Index kTasks = 64;
  constexpr Index kLeastPerTask = 32;
  call_.device().for_ranges(
      count, count / (kTasks * call_.workers()) + kLeastPerTask, [&](Range range, int /*worker*/) {
        call_.check_stop();
        for (const Cluster cluster : std::span(outdated).subspan(range.begin, range.size())) {
          if (clusters_.size(cluster) < giant_size_) ask(neighbors, cluster, giant_size_);
        }
      });
  return count;
}

Merging::Round Merging::merge_round(Neighbors& neighbors) {
  const Index count = std::ssize(active_);
  const Index asked = ask_outdated(neighbors);
  const std::vector<ClusterPair> pairs =
      kernels::collect<ClusterPair>(call_.device(), count, [&](Index i, auto& found) {
        const Cluster cluster = active_[i];
        const Cluster nearest = nearest_[cluster].cluster;
        if (nearest > cluster && nearest_[nearest].cluster == cluster)
          found.push_back(clusters_.pair_of(cluster, nearest));
      });
  merge(neighbors, pairs);
  drop_inactive();

  // A chain asks three clusters for each merge, on one worker, and passes over none.
  constexpr Index kAskedForAPair = 5;
  constexpr Index kPassedForAPair = 200;
  const Index merged = std::ssize(pairs);
  Round round{.was_fruitful = merged * kAskedForAPair * workers_ > asked && merged * kPassedForAPair > count};
  for (const ClusterPair pair : pairs) round.unions.push_back(pair.kept);
  return round;
}

// Each union starts a chain too.
void Merging::follow_chains(Neighbors& neighbors, std::vector<Cluster> starts, Index& whole_lists) {
  constexpr Index kStepsBetweenChecks = 64;
  for (const Cluster cluster : active_) states_[cluster] = State::kFree;
  std::vector<Cluster> chain;
  const auto extend = [&](Cluster cluster) {
    chain.push_back(cluster);
    states_[cluster] = State::kOnChain;
  };
  const auto cut_back = [&](std::size_t length, State state) {
    for (; chain.size() > length; chain.pop_back()) states_[chain.back()] = state;
  };
  std::ranges::reverse(starts);
  for (Index step = 0; !chain.empty() || !starts.empty(); ++step) {
    if (step % kStepsBetweenChecks == 0) call_.check_stop();
    if (chain.empty()) {
      if (clusters_.size(starts.back()) > 0 && states_[starts.back()] == State::kFree) extend(starts.back());
      starts.pop_back();
      continue;
    }
    const Cluster end = chain.back();
    if (is_outdated(end)) ask(neighbors, end, kAlone);
    if (nearest_[end].cluster == kUnlisted && whole_lists > 0) {
      --whole_lists;
      neighbors.list_all(end, active_);
      ask(neighbors, end, kAlone);
    }
    const Cluster next = nearest_[end].cluster;
    if (next >= 0 && nearest_[next].cluster == kBeyond) nearest_[end].cluster = kBeyond;
    if (next < 0 || nearest_[end].cluster == kBeyond || states_[next] == State::kWaiting) {
      cut_back(nearest_[end].cluster == kBeyond ? chain.size() - 1 : 0, State::kWaiting);
    } else if (states_[next] == State::kFree) {
      extend(next);
    } else {
      // It is the cluster before the end, since distances fall along a chain.
      cut_back(chain.rend() - std::find(chain.rbegin(), chain.rend(), next) - 1, State::kFree);
      const ClusterPair pair = clusters_.pair_of(end, next);
      merge(neighbors, {&pair, 1});
      starts.push_back(pair.kept);
    }
  }
  drop_inactive();
}

// After a round that finds few pairs, chains go on from its unions. If that happens again and again, they go
// on from all clusters, which takes at most three steps for each.
Index Merging::run(Neighbors& neighbors, Index whole_lists) {
  constexpr int kMostLeanRounds = 3;
  const Phase phase(call_, "merge");
  for (const Cluster cluster : active_) {
    if (nearest_[cluster].cluster == kUnlisted) nearest_[cluster].cluster = kNotAsked;
  }
  for (int lean = 0; lean < std::min(kMostLeanRounds, workers_);) {
    Round round = merge_round(neighbors);
    if (round.unions.empty()) break;
    if (round.was_fruitful) continue;
    Index none = 0;
    follow_chains(neighbors, std::move(round.unions), none);
    ++lean;
  }
  Index left = whole_lists;
  follow_chains(neighbors, active_, left);
  return whole_lists - left;
}

}  // namespace trivet::linkage
