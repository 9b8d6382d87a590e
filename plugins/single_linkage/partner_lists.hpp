// Each site's nearest partners, the sites whose clusters may merge with its own, as far as a search has
// looked. Kruskal's method reads each list from the front, and has it refilled when too few of its entries
// can still merge.
#pragma once

#include <tuple>

#include "plugins/single_linkage/clusters.hpp"

namespace trivet::single_linkage {

// Longer lists run out less often, and cost more to find.
inline constexpr Index kPartnersInList = 16;

// A pair from a site's list, or the list's end, which comes before all the pairs that it does not hold.
struct ListedPair : Edge {
  static constexpr std::int32_t kEnd = -1;

  std::int32_t site;
  std::int32_t other;  // or kEnd
  std::int32_t used;   // how many entries of the list it leaves behind

  // A list's last pair comes before its end, which has the same edge.
  bool operator<(const ListedPair& next) const {
    return std::tie(weight, low, high, next.other, site) <
           std::tie(next.weight, next.low, next.high, other, next.site);
  }
};

class PartnerLists {
 public:
  // No pair heavier than `max_weight` is wanted.
  PartnerLists(const Device& device, Clusters& clusters, double max_weight);

  // At most the weight of the site's next pair; infinite if there is none.
  [[nodiscard]] double next_weight(std::int32_t site) const { return next_weights_[site]; }
  // Infinite if the list holds every partner.
  [[nodiscard]] double end_weight(std::int32_t site) const {
    return lists_.reduced[entry(site, kPartnersInList)];
  }

  // Passes over the leading entries that cannot merge.
  void advance(std::int32_t site);
  void pass(const ListedPair& pair) { used_[pair.site] = static_cast<std::uint8_t>(pair.used); }
  // Whether at most half of the list may still merge. Appends the clusters that prove too wide.
  bool is_stale(std::int32_t site, std::vector<Refusal>& refusals) const;
  // Appends the pairs that may merge, and the list's end, up to a finite weight.
  void append_pairs(std::int32_t site, double horizon, std::vector<ListedPair>& pairs) const;

  // Gives ascending sites new lists, that reach at least as far as the horizon unless they are full.
  void refill(std::span<const std::int32_t> sites, double horizon);

 private:
  // Past the list's end, its last entry.
  [[nodiscard]] static Index entry(Index list, Index place) {
    return list * kPartnersInList + std::min(place, kPartnersInList - 1);
  }
  [[nodiscard]] bool has_run_out(std::int32_t site, Index place) const {
    return place == kPartnersInList || lists_.sites[entry(site, place)] < 0;
  }
  [[nodiscard]] std::int32_t cluster_at(std::int32_t site, Index place) const {
    return clusters_.root(lists_.sites[entry(site, place)]);
  }

  Device device_;
  Clusters& clusters_;
  double max_weight_;
  NeighborLists lists_;  // padding holds the least reduced distance that the search did not reach
  std::vector<std::uint8_t> used_;
  RawVector<double> next_weights_;
};

}  // namespace trivet::single_linkage
