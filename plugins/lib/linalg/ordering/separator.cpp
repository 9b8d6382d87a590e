#include "plugins/lib/linalg/ordering/separator.hpp"

#include <algorithm>
#include <optional>

#include "plugins/lib/base/random.hpp"
#include "plugins/lib/linalg/ordering/cut.hpp"

namespace trivet::linalg {
namespace {

// Small enough to try many cuts on, and large enough to show the graph's shape.
constexpr Vertex kCoarsestSize = 100;

struct Coarsening {
  Graph graph;
  std::vector<Vertex> coarse_of;
};

// Pairs each vertex with the free neighbour that it is bound to most strongly, or with itself. Taking the
// vertices in their order keeps the memory traffic local, and a grid regular.
std::vector<Vertex> heavy_edge_matching(const Graph& graph, Index heaviest_pair) {
  std::vector<Vertex> mate(graph.size(), -1);
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (mate[vertex] >= 0) continue;
    Vertex best = vertex;
    std::int32_t strongest = 0;
    for (Index at = graph.offsets[vertex]; at < graph.offsets[vertex + 1]; ++at) {
      const Vertex other = graph.neighbours[at];
      const std::int32_t strength = graph.edge_weights.empty() ? 1 : graph.edge_weights[at];
      if (strength > strongest && mate[other] < 0 &&
          graph.weights[vertex] + graph.weights[other] <= heaviest_pair) {
        best = other;
        strongest = strength;
        if (graph.edge_weights.empty()) break;
      }
    }
    mate[vertex] = best;
    mate[best] = vertex;
  }
  return mate;
}

// Nothing if the graph is small, or if pairing hardly shrinks it, as in a star.
std::optional<Coarsening> coarsen(const Graph& fine, Index total_weight) {
  constexpr double kLeastShrinking = 0.9;
  if (fine.size() <= kCoarsestSize) return std::nullopt;
  const std::vector<Vertex> mate = heavy_edge_matching(fine, 3 * total_weight / kCoarsestSize + 1);
  Coarsening result;
  result.coarse_of.resize(fine.size());
  Vertex count = 0;
  for (Vertex vertex = 0; vertex < fine.size(); ++vertex) {
    result.coarse_of[vertex] = mate[vertex] < vertex ? result.coarse_of[mate[vertex]] : count++;
  }
  if (count > kLeastShrinking * fine.size()) return std::nullopt;

  // The inner loop has no branch, since half of them would be mispredicted: it lists every neighbour, and
  // keeps those whose sum was still zero.
  Graph& coarse = result.graph;
  coarse.neighbours.resize(fine.neighbours.size() + 1);
  coarse.edge_weights.resize(fine.neighbours.size());
  std::vector<std::int32_t> strengths(count);
  Index end = 0;
  const auto gather = [&](Vertex member) {
    for (Index at = fine.offsets[member], stop = fine.offsets[member + 1]; at < stop; ++at) {
      const Vertex other = result.coarse_of[fine.neighbours[at]];
      coarse.neighbours[end] = other;
      end += strengths[other] == 0 ? 1 : 0;
      strengths[other] += fine.edge_weights.empty() ? 1 : fine.edge_weights[at];
    }
    return fine.weights[member];
  };
  for (Vertex vertex = 0; vertex < fine.size(); ++vertex) {
    if (mate[vertex] < vertex) continue;
    strengths[result.coarse_of[vertex]] = 1;  // keeps the loop out
    std::int32_t weight = gather(vertex);
    if (mate[vertex] != vertex) weight += gather(mate[vertex]);
    strengths[result.coarse_of[vertex]] = 0;
    for (Index at = coarse.offsets.back(); at < end; ++at) {
      coarse.edge_weights[at] = std::exchange(strengths[coarse.neighbours[at]], 0);
    }
    coarse.weights.push_back(weight);
    coarse.offsets.push_back(end);
  }
  coarse.neighbours.resize(end);
  coarse.edge_weights.resize(end);
  return result;
}

// Side 0 grows breadth first from `seed` to half of the weight; its frontier is the separator.
std::vector<Side> grown_from(const Graph& graph, Vertex seed, Index total_weight) {
  std::vector<Side> sides(graph.size(), 1);
  std::vector<Vertex> queue;
  Index grown = 0;
  Index untouched = total_weight;
  const auto reach = [&](Vertex vertex) {
    sides[vertex] = kSeparator;
    untouched -= graph.weights[vertex];
    queue.push_back(vertex);
  };
  reach(seed);
  for (std::size_t next = 0, unreached = 0; grown < untouched; ++next) {
    if (next == queue.size()) {
      while (sides[unreached] != 1) ++unreached;
      reach(static_cast<Vertex>(unreached));
    }
    sides[queue[next]] = 0;
    grown += graph.weights[queue[next]];
    for (const Vertex other : graph.of(queue[next])) {
      if (sides[other] == 1) reach(other);
    }
  }
  return sides;
}

Cut multilevel_cut(const Graph& graph, Index total_weight, Index heaviest_side, int tries) {
  if (const std::optional<Coarsening> coarse = coarsen(graph, total_weight)) {
    const Cut above = multilevel_cut(coarse->graph, total_weight, heaviest_side, tries);
    std::vector<Side> sides(graph.size());
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex)
      sides[vertex] = above.sides[coarse->coarse_of[vertex]];
    return refined(graph, std::move(sides), heaviest_side);
  }
  kernels::Random random(graph.size());
  const auto attempt = [&] {
    const auto seed = static_cast<Vertex>(random.below(graph.size()));
    return refined(graph, grown_from(graph, seed, total_weight), heaviest_side);
  };
  Cut best = attempt();
  for (int made = 1; made < tries; ++made) {
    if (Cut cut = attempt(); cut.cost() < best.cost()) std::swap(best, cut);
  }
  return best;
}

Subgraph side_of(const Subgraph& piece, std::span<const Side> sides, Side side) {
  const Graph& graph = piece.graph;
  Subgraph part;
  std::vector<Vertex> renamed(graph.size(), -1);
  Index most_edges = 0;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (sides[vertex] != side) continue;
    renamed[vertex] = part.graph.size();
    part.names.push_back(piece.names[vertex]);
    part.graph.weights.push_back(graph.weights[vertex]);
    most_edges += std::ssize(graph.of(vertex));
  }
  part.graph.neighbours.resize(most_edges);
  Index end = 0;
  for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
    if (sides[vertex] != side) continue;
    for (const Vertex other : graph.of(vertex)) {
      part.graph.neighbours[end] = renamed[other];
      end += renamed[other] >= 0 ? 1 : 0;
    }
    part.graph.offsets.push_back(end);
  }
  part.graph.neighbours.resize(end);
  return part;
}

}  // namespace

std::vector<Side> find_sides(const Graph& graph, double largest_share) {
  // The cuts of large pieces decide the fill, and those of small ones the time spent here.
  const int tries = std::clamp(graph.size() / 500, 2, 16);
  const Index total = graph.total_weight();
  return multilevel_cut(graph, total, static_cast<Index>(largest_share * static_cast<double>(total)), tries)
      .sides;
}

Bisection split(const Subgraph& piece, std::span<const Side> sides) {
  Bisection result{{side_of(piece, sides, 0), side_of(piece, sides, 1)}};
  for (Vertex vertex = 0; vertex < piece.graph.size(); ++vertex) {
    if (sides[vertex] == kSeparator) result.separator.push_back(piece.names[vertex]);
  }
  return result;
}

}  // namespace trivet::linalg
