#include "plugins/kmedoids/clustering.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace trivet::kmedoids {
namespace {

// An exchange must gain more than this share of the loss, as in R's cluster::pam.
constexpr double kLeastGainShare = 16 * std::numeric_limits<double>::epsilon();

}  // namespace

Clustering::Clustering(const Problem& problem, Kernels& kernels, std::vector<Index> medoid_rows)
    : problem_(problem),
      kernels_(kernels),
      medoid_rows_(std::move(medoid_rows)),
      medoids_at_(problem.size()),
      nearest_{std::vector<double>(problem.size()), std::vector<double>(problem.size()),
               std::vector<std::int32_t>(problem.size())},
      second_slot_(problem.size()),
      removal_costs_(medoid_rows_.size()),
      rounded_removal_costs_(medoid_rows_.size()) {
  for (const Index row : medoid_rows_) ++medoids_at_[problem.site_of(row)];
  std::vector<Site> all(problem.size());
  std::iota(all.begin(), all.end(), 0);
  reseat(all);
  round_sums();
}

void Clustering::seat(Site site, Seat first, Seat second) {
  double& old_first = nearest_.first[site];
  double& old_second = nearest_.second[site];
  std::int32_t& old_slot = nearest_.slot[site];
  if (first.gap == old_first && first.slot == old_slot) {
    problem_.add_difference(removal_costs_[old_slot], site, second.gap, old_second);
  } else {
    problem_.add_difference(loss_, site, first.gap, old_first);
    if (old_second > 0) problem_.add_difference(removal_costs_[old_slot], site, old_first, old_second);
    problem_.add_difference(removal_costs_[first.slot], site, second.gap, first.gap);
  }
  old_first = first.gap;
  old_second = second.gap;
  old_slot = first.slot;
  second_slot_[site] = second.slot;
}

// Measures these sites against every medoid.
void Clustering::reseat(std::span<const Site> sites) {
  const Index k = std::ssize(medoid_rows_);
  std::vector<std::int32_t> slots(k);
  std::iota(slots.begin(), slots.end(), 0);
  std::ranges::sort(slots, {}, [&](std::int32_t slot) { return medoid_rows_[slot]; });
  std::vector<Site> medoids(k);
  for (Index i = 0; i < k; ++i) medoids[i] = problem_.site_of(medoid_rows_[slots[i]]);
  const std::vector<TwoNearest> found = kernels_.two_nearest(sites, medoids);
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const Seat first{found[i].first_gap, slots[found[i].first]};
    seat(sites[i], first, k > 1 ? Seat{found[i].second_gap, slots[found[i].second]} : first);
  }
}

void Clustering::round_sums() {
  // Covers this rounding, and the scorers' subtraction.
  constexpr double kMargin = 0x1p-44;
  for (std::size_t slot = 0; slot < removal_costs_.size(); ++slot) {
    rounded_removal_costs_[slot] = removal_costs_[slot].rounded() * (1 - kMargin);
  }
  least_gain_ = kLeastGainShare * loss_.rounded();
}

Move Clustering::score(Site candidate, std::span<const double> gaps) const {
  ExactSum shared;
  std::vector<ExactSum> costs = removal_costs_;
  for (Site site = 0; site < problem_.size(); ++site) {
    const double gap = gaps[site];
    if (gap >= nearest_.second[site]) continue;
    const double first = nearest_.first[site];
    if (gap < first) problem_.add_difference(shared, site, first, gap);
    problem_.add_difference(costs[nearest_.slot[site]], site, std::max(gap, first), nearest_.second[site]);
  }
  std::int32_t cheapest = 0;
  for (std::int32_t slot = 1; slot < std::ssize(costs); ++slot) {
    const auto order = costs[slot] <=> costs[cheapest];
    if (std::is_eq(order) ? medoid_rows_[slot] < medoid_rows_[cheapest] : std::is_lt(order)) cheapest = slot;
  }
  return {shared - costs[cheapest], candidate, cheapest, -problem_.lowest_row(candidate)};
}

void Clustering::apply(const Move& move, std::span<const double> gaps) {
  --medoids_at_[problem_.site_of(medoid_rows_[move.slot])];
  ++medoids_at_[move.site];
  medoid_rows_[move.slot] = problem_.lowest_row(move.site);
  std::vector<Site> unsure;
  for (Site site = 0; site < problem_.size(); ++site) {
    const Seat first{nearest_.first[site], nearest_.slot[site]};
    const Seat second{nearest_.second[site], second_slot_[site]};
    const Seat entering{gaps[site], move.slot};
    if (entering.gap <= second.gap) {
      const Seat staying = first.slot == move.slot ? second : first;
      const bool nearer = entering.gap < staying.gap;
      seat(site, nearer ? entering : staying, nearer ? staying : entering);
    } else if (first.slot == move.slot || second.slot == move.slot) {
      unsure.push_back(site);
    }
  }
  reseat(unsure);
  round_sums();
  ++swaps_;
}

void Clustering::settle_ties() {
  std::vector<Site> tied;
  for (Site site = 0; site < problem_.size(); ++site) {
    if (nearest_.first[site] == nearest_.second[site] && medoid_rows_.size() > 1) tied.push_back(site);
  }
  reseat(tied);
}

}  // namespace trivet::kmedoids
