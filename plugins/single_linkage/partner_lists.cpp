#include "plugins/single_linkage/partner_lists.hpp"

#include <cmath>

namespace trivet::single_linkage {
namespace {

// A search that knows how far to look is much quicker. It looks this many times as far as the horizon.
constexpr double kReach = 1.25;

}  // namespace

PartnerLists::PartnerLists(const Device& device, Clusters& clusters, double max_weight)
    : device_(device),
      clusters_(clusters),
      max_weight_(max_weight),
      lists_(clusters.sites().nearest_of_all(kPartnersInList, max_weight)),
      used_(clusters.sites().size()),
      next_weights_(used_.size()) {
  for_all(device, std::ssize(used_),
          [&](std::int32_t site) { next_weights_[site] = lists_.reduced[entry(site, 0)]; });
}

void PartnerLists::advance(std::int32_t site) {
  const std::int32_t root = clusters_.root(site);
  Index place = used_[site];
  while (!has_run_out(site, place) && !clusters_.may_merge(root, cluster_at(site, place))) ++place;
  used_[site] = static_cast<std::uint8_t>(place);
  next_weights_[site] = lists_.reduced[entry(site, place)];
}

bool PartnerLists::is_stale(std::int32_t site, std::vector<Refusal>& refusals) const {
  const std::int32_t root = clusters_.root(site);
  Index live = 0;
  std::int32_t tested = root;
  bool fits = false;
  for (Index place = used_[site]; !has_run_out(site, place); ++place) {
    const std::int32_t other = cluster_at(site, place);
    if (!clusters_.may_merge(root, other)) continue;
    if (other != tested) {
      tested = other;
      fits = !clusters_.plainly_too_wide(root, other);
      if (!fits) refusals.push_back({root, other});
    }
    if (fits && ++live > kPartnersInList / 2) return false;
  }
  return true;
}

void PartnerLists::append_pairs(std::int32_t site, double horizon, std::vector<ListedPair>& pairs) const {
  const std::int32_t root = clusters_.root(site);
  std::int32_t latest = root;  // the first pair with a cluster settles the matter
  for (std::int32_t place = used_[site]; lists_.reduced[entry(site, place)] <= horizon; ++place) {
    const std::int32_t other = lists_.sites[entry(site, place)];
    const double reduced = lists_.reduced[entry(site, place)];
    const Edge edge = other >= 0 ? clusters_.sites().edge(site, other, reduced) : Edge{reduced, -1, -1};
    if (has_run_out(site, place)) {
      pairs.push_back({edge, site, ListedPair::kEnd, place});
      return;
    }
    if (clusters_.root(other) == latest || !clusters_.may_merge(root, clusters_.root(other))) continue;
    latest = clusters_.root(other);
    pairs.push_back({edge, site, other, place + 1});
  }
}

void PartnerLists::refill(std::span<const std::int32_t> sites, double horizon) {
  if (sites.empty()) return;
  std::vector<double> limits;
  for (const std::int32_t site : sites) {
    // A site that found nothing nearby looks everywhere, so that it does not creep across a wide void.
    limits.push_back(has_run_out(site, 0) ? max_weight_ : std::min(max_weight_, kReach * horizon));
  }
  const NeighborLists found = clusters_.sites().nearest(
      {.sites = sites, .k = kPartnersInList, .limits = limits, .filter = clusters_.partners(sites)});
  for_all(device_, std::ssize(sites), [&](std::int32_t q) {
    const std::int32_t site = sites[q];
    lists_.copy_list(site, found, q);
    const double unreached = limits[q] < max_weight_ ? std::nextafter(limits[q], kInfinity) : kInfinity;
    for (Index place = 0; place < kPartnersInList; ++place) {
      if (has_run_out(site, place)) lists_.reduced[entry(site, place)] = unreached;
    }
    used_[site] = 0;
    next_weights_[site] = lists_.reduced[entry(site, 0)];
  });
}

}  // namespace trivet::single_linkage
