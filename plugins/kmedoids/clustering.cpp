#include "plugins/kmedoids/clustering.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace trivet::kmedoids {
namespace {

// An exchange must gain more than this share of the loss, as in R's cluster::pam.
constexpr double kLeastGainShare = 16 * std::numeric_limits<double>::epsilon();
constexpr double kStale = -1;

// Never falls as the cost grows. The margin covers this rounding, and the scorers' subtraction.
double at_most(const ExactSum& cost) { return cost.rounded() * (1 - 0x1p-44); }

}  // namespace

Clustering::Clustering(const Call& call, const Problem& problem, Kernels& kernels,
                       std::vector<Index> medoid_rows)
    : ranks_(call.communicator()),
      problem_(problem),
      kernels_(kernels),
      medoid_rows_(std::move(medoid_rows)),
      slots_by_row_(medoid_rows_.size()),
      medoids_at_(problem.size()),
      nearest_{std::vector<double>(problem.size()), std::vector<double>(problem.size()),
               std::vector<std::int32_t>(problem.size())},
      second_slot_(problem.size()),
      removal_costs_(medoid_rows_.size()),
      rounded_removal_costs_(medoid_rows_.size()) {
  for (const Index row : medoid_rows_) ++medoids_at_[problem.site_of(row)];
  std::iota(slots_by_row_.begin(), slots_by_row_.end(), 0);
  std::ranges::sort(slots_by_row_, {}, [&](std::int32_t slot) { return medoid_rows_[slot]; });
  std::vector<Site> all(problem.size());
  std::iota(all.begin(), all.end(), 0);
  reassign(all);
  round_sums();
}

void Clustering::assign(Site site, Assignment first, Assignment second) {
  double& old_first = nearest_.first[site];
  double& old_second = nearest_.second[site];
  std::int32_t& old_slot = nearest_.slot[site];
  if (first.reduced == old_first && first.slot == old_slot) {
    problem_.add_difference(removal_costs_[old_slot], site, second.reduced, old_second);
  } else {
    problem_.add_difference(loss_, site, first.reduced, old_first);
    if (old_second > 0) problem_.add_difference(removal_costs_[old_slot], site, old_first, old_second);
    problem_.add_difference(removal_costs_[first.slot], site, second.reduced, first.reduced);
  }
  rounded_removal_costs_[old_slot] = kStale;
  rounded_removal_costs_[first.slot] = kStale;
  old_first = first.reduced;
  old_second = second.reduced;
  old_slot = first.slot;
  second_slot_[site] = second.slot;
}

// Measures these sites against every medoid. The ranks divide them.
void Clustering::reassign(std::span<const Site> sites) {
  const std::vector<std::int32_t>& slots = slots_by_row_;
  std::vector<Site> medoids(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) medoids[i] = problem_.site_of(medoid_rows_[slots[i]]);
  const Range mine = ranks_.share(std::ssize(sites));
  const std::vector<TwoNearest> found =
      ranks_.all_gather(kernels_.two_nearest(sites.subspan(mine.begin, mine.size()), medoids));
  for (std::size_t i = 0; i < sites.size(); ++i) {
    const Assignment first{found[i].first_reduced, slots[found[i].first]};
    assign(sites[i], first,
           slots.size() > 1 ? Assignment{found[i].second_reduced, slots[found[i].second]} : first);
  }
}

void Clustering::round_sums() {
  for (std::size_t slot = 0; slot < removal_costs_.size(); ++slot) {
    if (rounded_removal_costs_[slot] == kStale) rounded_removal_costs_[slot] = at_most(removal_costs_[slot]);
  }
  least_gain_ = kLeastGainShare * loss_.rounded();
}

Move Clustering::score(Site candidate, std::vector<Nearby> nearby) const {
  ExactSum shared;
  // Only the medoids of nearby sites get cheaper to remove.
  std::vector<ExactSum> lowered;
  std::vector<std::int32_t> lowered_at(removal_costs_.size(), -1);
  for (const auto [reduced, site] : nearby) {
    const double first = nearest_.first[site];
    const std::int32_t slot = nearest_.slot[site];
    if (lowered_at[slot] < 0) {
      lowered_at[slot] = static_cast<std::int32_t>(lowered.size());
      lowered.push_back(removal_costs_[slot]);
    }
    if (reduced < first) problem_.add_difference(shared, site, first, reduced);
    problem_.add_difference(lowered[lowered_at[slot]], site, std::max(reduced, first), nearest_.second[site]);
  }
  const auto cost = [&](std::int32_t slot) -> const ExactSum& {
    return lowered_at[slot] < 0 ? removal_costs_[slot] : lowered[lowered_at[slot]];
  };
  std::int32_t cheapest = -1;
  double least = kInfinity;
  for (const std::int32_t slot : slots_by_row_) {
    const double rounded = lowered_at[slot] < 0 ? rounded_removal_costs_[slot] : at_most(cost(slot));
    if (rounded < least || (rounded == least && cost(slot) < cost(cheapest))) {
      cheapest = slot;
      least = rounded;
    }
  }
  return {.gain = shared - cost(cheapest),
          .site = candidate,
          .slot = cheapest,
          .tie_break = -problem_.lowest_row(candidate),
          .nearby = std::move(nearby)};
}

void Clustering::replace_medoid(std::int32_t slot, Site site) {
  --medoids_at_[problem_.site_of(medoid_rows_[slot])];
  ++medoids_at_[site];
  medoid_rows_[slot] = problem_.lowest_row(site);
  std::erase(slots_by_row_, slot);
  const auto row_of = [&](std::int32_t other) { return medoid_rows_[other]; };
  slots_by_row_.insert(std::ranges::lower_bound(slots_by_row_, medoid_rows_[slot], {}, row_of), slot);
}

void Clustering::apply(const Move& move) {
  replace_medoid(move.slot, move.site);
  // The sites that lose one of their two medoids. A string is searched in SIMD.
  std::string orphaned(problem_.size(), 0);
  std::ranges::transform(nearest_.slot, second_slot_, orphaned.begin(), [left = move.slot](auto a, auto b) {
    return static_cast<char>(static_cast<int>(a == left) | static_cast<int>(b == left));
  });
  std::vector<Site> changed;
  for (const auto [reduced, site] : move.nearby) {
    const Assignment entering{reduced, move.slot};
    const Assignment staying = nearest_.slot[site] == move.slot
                                   ? Assignment{nearest_.second[site], second_slot_[site]}
                                   : Assignment{nearest_.first[site], nearest_.slot[site]};
    const bool nearer = entering.reduced < staying.reduced;
    assign(site, nearer ? entering : staying, nearer ? staying : entering);
    orphaned[site] = 0;
    changed.push_back(site);
  }
  for (auto site = orphaned.find(1); site != std::string::npos; site = orphaned.find(1, site + 1))
    changed.push_back(static_cast<Site>(site));
  reassign(std::span(changed).subspan(move.nearby.size()));
  round_sums();
  record_step(std::move(changed));
}

void Clustering::settle_ties() {
  std::vector<Site> tied;
  for (Site site = 0; site < problem_.size(); ++site) {
    if (nearest_.first[site] == nearest_.second[site] && medoid_rows_.size() > 1) tied.push_back(site);
  }
  reassign(tied);
}

}  // namespace trivet::kmedoids
