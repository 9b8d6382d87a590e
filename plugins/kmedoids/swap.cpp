// The loops of PAM's SWAP and of FasterPAM, which apply the moves that a SwapSearch finds.
#include <utility>

#include "plugins/kmedoids/pam.hpp"

namespace trivet::kmedoids {
namespace {

// Of a window's first scoring, for one clustering. A narrower window rescores less. A wider one takes less
// planning, which grows with the number of clusterings.
constexpr double kTolerableRescoring = 0.25;

struct Effort {
  double swaps = 0;
  double rescored = 0;  // the reduced distances measured again, as a share of the window's
};

// Takes every candidate of the window that gains, for each clustering that has a goal.
Effort swap_within(SwapSearch& search, std::span<Clustering> clusterings, std::vector<const Goal*> goals,
                   Range window, std::span<Index> idle) {
  Effort effort;
  std::vector<Index> places(goals.size(), window.end);
  for (std::size_t i = 0; i < goals.size(); ++i) {
    if (goals[i] != nullptr) places[i] = window.begin;
  }
  while (GainBounds::columns(goals) > 0) {
    const std::vector<std::optional<Move>> moves = search.first(goals, places, window.end);
    double changed = 0;
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (const std::optional<Move>& move = moves[i]) {
        clusterings[i].apply(*move);
        places[i] = move->place + 1;
        idle[i] = 0;
        ++effort.swaps;
        changed += static_cast<double>(goals[i]->change_log()->changed.size()) /
                   static_cast<double>(goals[i]->caps().size());
      } else {
        idle[i] += window.end - std::exchange(places[i], window.end);
        goals[i] = nullptr;
      }
    }
    // On average half of the window remains.
    effort.rescored += std::min(1.0, changed) / 2;
  }
  return effort;
}

}  // namespace

void swap_best(const Call& call, SwapSearch& search, std::span<Clustering> clusterings) {
  std::vector<const Goal*> goals;
  for (const Clustering& clustering : clusterings)
    goals.push_back(clustering.may_improve() ? &clustering : nullptr);
  for (double swaps = 0; GainBounds::columns(goals) > 0;) {
    const std::vector<std::optional<Move>> moves = search.best(goals);
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (const std::optional<Move>& move = moves[i]) {
        clusterings[i].apply(*move);
        call.progress("swap", ++swaps);
      }
      if (!moves[i] || !clusterings[i].may_improve()) goals[i] = nullptr;
    }
  }
}

void swap_eagerly(const Call& call, SwapSearch& search, std::span<Clustering> clusterings,
                  Index least_window) {
  const Index sites = std::ssize(clusterings.front().nearest().first);
  // What is scored beyond the last candidate's turn is lost.
  const Index widest = std::max(least_window, sites / 16);
  std::vector<Index> idle(clusterings.size());  // how many places in a row have not gained
  Index width = least_window;
  double progress = 0;
  for (Index place = 0;; place %= sites) {
    call.progress("swap", progress);
    std::vector<const Goal*> goals(clusterings.size());
    Index needed = 0;
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (idle[i] >= sites || !clusterings[i].may_improve()) continue;
      goals[i] = &clusterings[i];
      needed = std::max(needed, sites - idle[i]);
    }
    if (needed == 0) return;
    const Range window{place, std::min(sites, place + std::min({width, needed, search.room(goals)}))};
    const Effort effort = swap_within(search, clusterings, goals, window, idle);
    progress += effort.swaps;
    place = window.end;
    const double tolerable = kTolerableRescoring *
                             static_cast<double>(1 + std::ssize(goals) - std::ranges::count(goals, nullptr)) /
                             2;
    if (effort.rescored > tolerable) width = std::max(least_window, width / 2);
    if (2 * effort.rescored < tolerable && 2 * width <= widest) width *= 2;
  }
}

}  // namespace trivet::kmedoids
