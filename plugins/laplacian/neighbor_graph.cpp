// Symmetrises the graph of k nearest neighbours: a node's edges go to its own k, and to the nodes whose
// choice of it is one-sided.
#include <algorithm>
#include <atomic>

#include "plugins/laplacian/graph.hpp"

namespace trivet::laplacian {
namespace {

using Nodes = std::span<const std::int32_t>;

// Up to this many, comparing with all takes no branch, and is quicker than the few steps of a search or sort.
constexpr std::size_t kFew = 48;

struct Choice {
  std::int32_t chooser;
  std::int32_t chosen;
};

// They are distinct.
void copy_in_order(Nodes nodes, std::int32_t* sorted) {
  if (nodes.size() > kFew) {
    std::sort(sorted, std::ranges::copy(nodes, sorted).out);
    return;
  }
  for (const std::int32_t node : nodes) {
    std::int32_t place = 0;
    for (const std::int32_t other : nodes) place += other < node ? 1 : 0;
    sorted[place] = node;
  }
}

// If there are more than a few, they ascend.
bool holds(Nodes nodes, std::int32_t node) {
  if (nodes.size() > kFew) return std::ranges::binary_search(nodes, node);
  std::int32_t equal = 0;
  for (const std::int32_t other : nodes) equal += other == node ? 1 : 0;
  return equal != 0;
}

// Every node's k nearest, as holds() takes them.
RawVector<std::int32_t> gather_choices(const Call& call, Index nodes, RawVector<Index> nearest, Index k) {
  RawVector<std::int32_t> choices(nodes * k);
  const Index first = call.communicator().share(nodes).begin * k;
  for_own_nodes(call, nodes, [&](Range range, int /*worker*/) {
    for (Index i = range.begin * k; i < range.end * k; ++i)
      choices[i] = static_cast<std::int32_t>(nearest[i - first]);
    for (Index node = range.begin; node < range.end && k > Index{kFew}; ++node)
      std::ranges::sort(std::span(choices).subspan(node * k, k));
  });
  call.communicator().complete(std::span(choices), k);
  return choices;
}

// Those that any node made of this rank's, in no order.
RawVector<Choice> one_sided(const Call& call, Nodes choices, Index k) {
  constexpr Index kAhead = 24;
  const Index nodes = std::ssize(choices) / k;
  const Communicator ranks = call.communicator();
  RawVector<Choice> found(ranks.share(nodes).size() * k);
  std::atomic<Index> count = 0;
  for_own_nodes(call, nodes, [&](Range range, int /*worker*/) {
    RawVector<Choice> some(range.size() * k);
    Index kept = 0;
    for (auto node = static_cast<std::int32_t>(range.begin); node < range.end; ++node) {
      for (Index i = node * k; i < (node + 1) * k; ++i) {
        const std::int32_t* later = &choices[choices[std::min(i + kAhead, nodes * k - 1)] * k];
        __builtin_prefetch(later);
        __builtin_prefetch(later + k - 1);
        some[kept] = {node, choices[i]};
        kept += holds(choices.subspan(choices[i] * k, k), node) ? 0 : 1;
      }
    }
    std::copy_n(some.begin(), kept, found.begin() + count.fetch_add(kept));
  });
  found.resize(count);
  if (ranks.ranks() == 1) return found;

  const auto owner = [&](Choice choice) { return ((choice.chosen + Index{1}) * ranks.ranks() - 1) / nodes; };
  std::vector<Index> sent(ranks.ranks());
  for (const Choice choice : found) ++sent[owner(choice)];
  std::vector<Index> places(ranks.ranks());
  std::exclusive_scan(sent.begin(), sent.end(), places.begin(), Index{0});
  RawVector<Choice> by_owner(found.size());
  for (const Choice choice : found) by_owner[places[owner(choice)]++] = choice;
  const std::vector<Index> received = ranks.announce(sent);
  found.resize(std::reduce(received.begin(), received.end()));
  ranks.exchange<Choice>(by_owner, sent, found, received);
  return found;
}

}  // namespace

Graph neighbor_graph(const Call& call, Index nodes, RawVector<Index> nearest, Index k) {
  constexpr Index kChoicesPerTask = 1 << 14;
  const RawVector<std::int32_t> choices = gather_choices(call, nodes, std::move(nearest), k);
  const RawVector<Choice> extra = one_sided(call, choices, k);

  RawVector<std::int32_t> edges(nodes, static_cast<std::int32_t>(k));
  RawVector<std::int32_t> places(extra.size());  // among the chosen node's entries
  call.device().for_ranges(std::ssize(extra), kChoicesPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i)
      places[i] = std::atomic_ref(edges[extra[i].chosen]).fetch_add(1, std::memory_order_relaxed);
  });
  const Graph graph = make_graph(call, edges);
  call.device().for_ranges(std::ssize(extra), kChoicesPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i)
      graph.column_indices[graph.row_offsets[extra[i].chosen] + places[i]] = extra[i].chooser;
  });
  for_own_nodes(call, nodes, [&](Range range, int /*worker*/) {
    std::vector<std::int32_t> unsorted;
    for (auto node = static_cast<std::int32_t>(range.begin); node < range.end; ++node) {
      const Index first = graph.row_offsets[node];
      std::int32_t* row = &graph.column_indices[first];
      unsorted.assign(choices.begin() + node * k, choices.begin() + (node + 1) * k);
      unsorted.insert(unsorted.end(), row + k, row + edges[node]);
      unsorted.push_back(node);
      copy_in_order(unsorted, row);
      for (Index i = 0; i <= edges[node]; ++i) graph.values[first + i] = row[i] != node ? 1 : 0;
    }
  });
  return graph;
}

}  // namespace trivet::laplacian
