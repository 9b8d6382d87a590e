#include "plugins/lib/hierarchy/outgoing_edges.hpp"

#include <atomic>
#include <cmath>
#include <numeric>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/shortlist.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::hierarchy {

using kernels::Neighbor;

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
  used_.resize(own.size());
  if (ranks_.ranks() > 1) outgoing_.reserve(own.size() + sites.size());
  outgoing_.resize(own.size());
  for_all(device_, std::ssize(own), [&](std::int32_t slot) {
    outgoing_[slot] = {0, own[slot], own[slot]};  // it leaves no component, so find_least() reads the list
    used_[slot] = 0;
  });
}

// A site beyond the list comes after the list's last, by distance and row, and its weight is at least its
// distance. So an edge is certain to be the least only if it does not come after that last one.
OutgoingEdge OutgoingEdges::least_with_floors(std::int32_t site, Range cells) const {
  const auto neighbor = [&](double weight, std::int32_t other) {
    return Neighbor::at(weight, sites_.rows()[other], other);
  };
  const std::int32_t last = lists_.sites[cells.end - 1];
  const bool is_whole = last < 0;
  // This lies just after what is certain.
  Neighbor least = is_whole ? Neighbor::none(std::numeric_limits<double>::max())
                            : neighbor(lists_.reduced[cells.end - 1], last);
  const Neighbor beyond = least = {least.reduced_bits, least.tag + Index{!is_whole}};
  for (Index cell = cells.begin; cell < cells.end && lists_.sites[cell] >= 0; ++cell) {
    const std::int32_t other = lists_.sites[cell];
    const Neighbor edge =
        neighbor(std::max(lists_.reduced[cell], std::max(floors_[site], floors_[other])), other);
    // Nothing branches on an edge, which would be a coin toss.
    const std::int64_t takes =
        -(std::int64_t{component_[other] != component_[site]} & std::int64_t{edge < least});
    least.reduced_bits ^= takes & (least.reduced_bits ^ edge.reduced_bits);
    least.tag ^= takes & (least.tag ^ edge.tag);
  }
  if (least < beyond) return {least.reduced(), site, least.site()};
  return {least.reduced(), site, is_whole ? OutgoingEdge::kNone : OutgoingEdge::kUnknown};
}

void OutgoingEdges::advance(std::int32_t slot) {
  OutgoingEdge& out = outgoing_[slot];
  const std::int32_t own = component_[out.site];
  if (out.other < 0 || component_[out.other] != own) return;
  const Index list = slot * lists_.k;
  const Index end = list + lists_.k;
  Index next = list + used_[slot];
  while (next < end && lists_.sites[next] >= 0 && component_[lists_.sites[next]] == own) ++next;
  used_[slot] = static_cast<std::uint8_t>(next - list);
  const double at_least = out.weight;
  if (next == end) {
    out = {list_end(slot), out.site, OutgoingEdge::kUnknown};
  } else if (floors_ != nullptr) {
    out = least_with_floors(out.site, {next, end});
  } else {
    out = {lists_.reduced[next], out.site,
           lists_.sites[next] >= 0 ? lists_.sites[next] : OutgoingEdge::kNone};
  }
  out.weight = std::max(out.weight, at_least);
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
  const bool all_alone = std::ssize(roots) == sites_.size();  // so that no two sites contend
  for_all(device_, own(), [&](std::int32_t slot) {
    advance(slot);
    if (!all_alone) offer(slot);
    if (all_alone && outgoing_[slot].other >= 0) least_[outgoing_[slot].site] = slot;
  });
  if (ranks_.ranks() == 1) return;
  share(collect<OutgoingEdge>(device_, std::ssize(roots),
                              [&](std::int32_t i, std::vector<OutgoingEdge>& found) {
                                if (const OutgoingEdge* out = least(roots[i])) found.push_back(*out);
                              }));
}

void OutgoingEdges::spread_bound(std::int32_t scout, std::span<const std::int32_t> slots) {
  const OutgoingEdge from = outgoing_[scout];
  const kernels::Points& points = *sites_.points();
  const std::span<const std::int32_t> rows = sites_.rows();
  const double share = kernels::rounding_share(points.columns());
  const double least =
      std::min(from.weight, std::numeric_limits<double>::max()) * (1 - share) - kernels::kUnderflowDistance;
  for (const std::int32_t slot : slots) prefetch_row(points, rows[outgoing_[slot].site]);
  with_reader(points, [&](auto read) {
    auto read_scout = read;
    const auto* scout_cells = read_scout(rows[from.site]);
    for (const std::int32_t slot : slots) {
      OutgoingEdge& out = outgoing_[slot];
      if (out.other != OutgoingEdge::kUnknown || component_[out.site] != component_[from.site]) continue;
      const double apart =
          reduced_distance(points.norm(), scout_cells, read(rows[out.site]), points.columns());
      out.weight = std::max(out.weight, least - apart * (1 + share));
    }
  });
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
