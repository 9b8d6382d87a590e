#include "plugins/kmedoids/swap.hpp"

namespace trivet::kmedoids {

void swap_best(const Call& call, Contest& contest, std::span<Clustering> clusterings) {
  std::vector<const Goal*> goals;
  for (const Clustering& clustering : clusterings)
    goals.push_back(clustering.may_improve() ? &clustering : nullptr);
  for (double swaps = 0; Bounds::columns(goals) > 0;) {
    const std::vector<std::optional<Move>> moves = contest.best(goals);
    for (std::size_t i = 0; i < goals.size(); ++i) {
      if (const std::optional<Move>& move = moves[i]) {
        clusterings[i].apply(*move);
        call.progress("swap", ++swaps);
      }
      if (!moves[i] || !clusterings[i].may_improve()) goals[i] = nullptr;
    }
  }
}

void swap_eagerly(const Call& call, Contest& contest, Clustering& clustering, Index least_window) {
  const Index sites = std::ssize(clustering.nearest().first);
  // An exchange makes the window's remaining candidates measure about 3 / k of the sites again.
  const Index tolerable_swaps = 1 + std::ssize(clustering.medoid_rows()) / 8;
  // What is scored beyond the last candidate's turn is lost.
  const Index widest = std::max(least_window, sites / 16);
  Index width = least_window;
  for (Index place = 0, idle = 0; idle < sites && clustering.may_improve(); place %= sites) {
    call.progress("swap", static_cast<double>(clustering.swaps()));
    const Index end = std::min(sites, place + std::min(width, sites - idle));
    Index swaps = 0;
    while (const std::optional<Move> move = contest.first(clustering, {place, end})) {
      clustering.apply(*move);
      place = 1 - move->priority;
      idle = 0;
      ++swaps;
    }
    idle += end - place;
    place = end;
    if (swaps > tolerable_swaps) width = std::max(least_window, width / 2);
    if (2 * swaps < tolerable_swaps && 2 * width <= widest) width *= 2;
  }
}

}  // namespace trivet::kmedoids
