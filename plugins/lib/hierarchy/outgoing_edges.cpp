#include "plugins/lib/hierarchy/outgoing_edges.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

namespace trivet::hierarchy {

OutgoingEdges::OutgoingEdges(const Call& call, const Sites& sites, std::span<const std::int32_t> component,
                             ListedGraph graph)
    : device_(call.device()),
      ranks_(call.communicator()),
      sites_(sites),
      component_(component),
      max_weight_(graph.max_weight),
      floors_(graph.floors),
      lists_(std::move(graph.lists)),
      least_(sites.size()) {
  const RawVector<std::int32_t> own = sites.own_share();
  const Index k = lists_.k;
  used_.resize(own.size());
  if (ranks_.ranks() > 1) outgoing_.reserve(own.size() + sites.size());
  outgoing_.resize(own.size());
  for_all(device_, std::ssize(own), [&](std::int32_t slot) {
    const std::int32_t other = lists_.sites[slot * k];
    outgoing_[slot] = {lists_.reduced[slot * k], own[slot], other >= 0 ? other : OutgoingEdge::kNone};
    used_[slot] = 1;
  });
}

void OutgoingEdges::advance(std::int32_t slot) {
  OutgoingEdge& out = outgoing_[slot];
  if (out.other < 0 || component_[out.other] != component_[out.site]) return;
  const Index list = slot * lists_.k;
  for (Index next = used_[slot]; next < lists_.k; ++next) {
    const std::int32_t other = lists_.sites[list + next];
    if (other >= 0 && component_[other] == component_[out.site]) continue;
    used_[slot] = static_cast<std::uint8_t>(next + 1);
    out.other = other >= 0 ? other : OutgoingEdge::kNone;
    out.weight = lists_.reduced[list + next];
    return;
  }
  used_[slot] = static_cast<std::uint8_t>(lists_.k);
  out.other = OutgoingEdge::kUnknown;
  out.weight = std::max(out.weight, list_end(slot));
}

void OutgoingEdges::offer(std::int32_t slot) {
  const OutgoingEdge& out = outgoing_[slot];
  if (out.other < 0) return;
  const auto beats = [&](const OutgoingEdge& held) {
    return out.weight != held.weight ? out.weight < held.weight : edge(out) < edge(held);
  };
  const std::atomic_ref least(least_[component_[out.site]]);
  std::int32_t held = least.load(std::memory_order_acquire);
  while ((held == kNoSlot || beats(outgoing_[held])) && !least.compare_exchange_weak(held, slot)) {
  }
}

void OutgoingEdges::share(std::vector<OutgoingEdge> least_here) {
  std::vector<Index> counts = ranks_.one_of_each<Index>(std::ssize(least_here));
  const Index first = std::ssize(outgoing_);
  const Index before_mine = std::reduce(counts.begin(), counts.begin() + ranks_.rank());
  outgoing_.resize(first + std::reduce(counts.begin(), counts.end()));
  const auto sent = std::span(outgoing_).subspan(first);
  std::ranges::copy(least_here, sent.begin() + before_mine);
  ranks_.complete_parts<OutgoingEdge>(sent, counts);
  for_all(device_, std::ssize(sent) - std::ssize(least_here), [&](std::int32_t i) {
    offer(static_cast<std::int32_t>(first + i + (i < before_mine ? 0 : std::ssize(least_here))));
  });
}

void OutgoingEdges::find_least(std::span<const std::int32_t> roots) {
  outgoing_.resize(own());
  for_all(device_, std::ssize(roots), [&](std::int32_t i) { least_[roots[i]] = kNoSlot; });
  for_all(device_, own(), [&](std::int32_t slot) {
    advance(slot);
    offer(slot);
  });
  if (ranks_.ranks() == 1) return;
  share(collect<OutgoingEdge>(device_, std::ssize(roots),
                              [&](std::int32_t i, std::vector<OutgoingEdge>& found) {
                                if (const OutgoingEdge* out = least(roots[i])) found.push_back(*out);
                              }));
}

void OutgoingEdges::search(std::span<const std::int32_t> slots, std::span<const double> limits) {
  const Index count = std::ssize(slots);
  RawVector<std::int32_t> queries(count);
  for_all(device_, count, [&](std::int32_t q) { queries[q] = outgoing_[slots[q]].site; });
  const NeighborLists found = sites_.nearest_here(
      {.sites = queries,
       .k = 1,
       .limits = limits,
       .filter = {.labels = component_.data(), .other_labels_only = true, .floors = floors_}});
  for_all(device_, count, [&](std::int32_t q) {
    if (found.sites[q] >= 0) {
      outgoing_[slots[q]] = {found.reduced[q], queries[q], found.sites[q]};
      offer(slots[q]);
    } else {
      outgoing_[slots[q]] = {std::nextafter(limits[q], kInfinity), queries[q],
                             limits[q] < max_weight_ ? OutgoingEdge::kUnknown : OutgoingEdge::kNone};
    }
  });
  if (ranks_.ranks() == 1) return;
  share(collect<OutgoingEdge>(device_, count, [&](std::int32_t q, std::vector<OutgoingEdge>& improved) {
    if (least_[component_[queries[q]]] == slots[q]) improved.push_back(outgoing_[slots[q]]);
  }));
}

}  // namespace trivet::hierarchy
