#include "plugins/kmedoids/swap.hpp"

namespace trivet::kmedoids {

Index swap_best(const Call& call, Contest& contest, Clustering& clustering) {
  Index swaps = 0;
  while (const std::optional<Move> move = contest.best(clustering)) {
    clustering.apply(*move, contest.gaps(move->site));
    call.progress("swap", static_cast<double>(++swaps));
  }
  return swaps;
}

Index swap_eagerly(const Call& call, Contest& contest, Clustering& clustering, Index least_window) {
  const Index sites = std::ssize(clustering.nearest().first);
  // An exchange makes the window's remaining candidates measure about 3 / k of the sites again.
  const Index tolerable_swaps = 1 + std::ssize(clustering.medoid_rows()) / 8;
  // What is scored beyond the last candidate's turn is lost.
  const Index widest = std::max(least_window, sites / 16);
  Index swaps = 0;
  Index width = least_window;
  for (Index place = 0, idle = 0; idle < sites; place %= sites) {
    call.progress("swap", static_cast<double>(swaps));
    const Index end = std::min(sites, place + std::min(width, sites - idle));
    const Index swaps_before = swaps;
    while (const std::optional<Move> move = contest.first(clustering, {place, end})) {
      clustering.apply(*move, contest.gaps(move->site));
      place = 1 - move->priority;
      idle = 0;
      ++swaps;
    }
    idle += end - place;
    place = end;
    if (swaps - swaps_before > tolerable_swaps) width = std::max(least_window, width / 2);
    if (2 * (swaps - swaps_before) < tolerable_swaps && 2 * width <= widest) width *= 2;
  }
  return swaps;
}

}  // namespace trivet::kmedoids
