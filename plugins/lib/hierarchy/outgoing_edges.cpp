#include "plugins/lib/hierarchy/outgoing_edges.hpp"

#include <atomic>
#include <cmath>

#include "plugins/lib/base/collect.hpp"

namespace trivet::single_linkage {

Leads::Leads(const Call& call, const Sites& sites, std::span<const std::int32_t> component, Index k,
             double widest)
    : device_(call.device()),
      ranks_(call.communicator()),
      sites_(sites),
      component_(component),
      widest_(widest),
      best_(sites.size()) {
  const RawVector<std::int32_t> own = sites.own_share();
  lists_ = sites.nearest_of(own, k, widest);
  used_.resize(own.size());
  if (ranks_.ranks() > 1) leads_.reserve(own.size() + sites.size());
  leads_.resize(own.size());
  for_all(device_, std::ssize(own), [&](std::int32_t place) {
    const std::int32_t other = lists_.sites[place * k];
    leads_[place] = {lists_.reduced[place * k], own[place], other >= 0 ? other : Lead::kAlone};
    used_[place] = 1;
  });
}

void Leads::advance(std::int32_t place) {
  Lead& lead = leads_[place];
  if (lead.other < 0 || component_[lead.other] != component_[lead.site]) return;
  const Index list = place * lists_.k;
  for (Index next = used_[place]; next < lists_.k; ++next) {
    const std::int32_t other = lists_.sites[list + next];
    if (other >= 0 && component_[other] == component_[lead.site]) continue;
    used_[place] = static_cast<std::uint8_t>(next + 1);
    lead.other = other >= 0 ? other : Lead::kAlone;
    lead.reduced = lists_.reduced[list + next];
    return;
  }
  used_[place] = static_cast<std::uint8_t>(lists_.k);
  lead.other = Lead::kRunOut;
  lead.reduced = std::max(lead.reduced, list_end(place));
}

void Leads::offer(std::int32_t place) {
  const Lead& lead = leads_[place];
  if (lead.other < 0) return;
  const auto beats = [&](const Lead& rival) {
    return lead.reduced != rival.reduced ? lead.reduced < rival.reduced : edge(lead) < edge(rival);
  };
  const std::atomic_ref best(best_[component_[lead.site]]);
  std::int32_t rival = best.load(std::memory_order_acquire);
  while ((rival == kNone || beats(leads_[rival])) && !best.compare_exchange_weak(rival, place)) {
  }
}

void Leads::share(std::vector<Lead> best_here) {
  std::vector<Index> counts = ranks_.one_of_each<Index>(std::ssize(best_here));
  const Index first = std::ssize(leads_);
  const Index before_mine = std::reduce(counts.begin(), counts.begin() + ranks_.rank());
  leads_.resize(first + std::reduce(counts.begin(), counts.end()));
  const auto sent = std::span(leads_).subspan(first);
  std::ranges::copy(best_here, sent.begin() + before_mine);
  ranks_.complete_parts<Lead>(sent, counts);
  for_all(device_, std::ssize(sent) - std::ssize(best_here), [&](std::int32_t i) {
    offer(static_cast<std::int32_t>(first + i + (i < before_mine ? 0 : std::ssize(best_here))));
  });
}

void Leads::elect(std::span<const std::int32_t> roots) {
  leads_.resize(own());
  for_all(device_, std::ssize(roots), [&](std::int32_t i) { best_[roots[i]] = kNone; });
  for_all(device_, own(), [&](std::int32_t place) {
    advance(place);
    offer(place);
  });
  if (ranks_.ranks() == 1) return;
  share(collect<Lead>(device_, std::ssize(roots), [&](std::int32_t i, std::vector<Lead>& found) {
    if (const Lead* lead = best(roots[i])) found.push_back(*lead);
  }));
}

void Leads::search(std::span<const std::int32_t> places, std::span<const double> limits) {
  const Index count = std::ssize(places);
  RawVector<std::int32_t> queries(count);
  for_all(device_, count, [&](std::int32_t q) { queries[q] = leads_[places[q]].site; });
  const NeighborLists found = sites_.nearest_here(
      {.sites = queries, .k = 1, .limits = limits, .partners = {.group = component_.data()}});
  for_all(device_, count, [&](std::int32_t q) {
    if (found.sites[q] >= 0) {
      leads_[places[q]] = {found.reduced[q], queries[q], found.sites[q]};
      offer(places[q]);
    } else {
      leads_[places[q]] = {std::nextafter(limits[q], kInfinity), queries[q],
                           limits[q] < widest_ ? Lead::kRunOut : Lead::kAlone};
    }
  });
  if (ranks_.ranks() == 1) return;
  share(collect<Lead>(device_, count, [&](std::int32_t q, std::vector<Lead>& improved) {
    if (best_[component_[queries[q]]] == places[q]) improved.push_back(leads_[places[q]]);
  }));
}

}  // namespace trivet::single_linkage
