#include "plugins/lib/linalg/ordering/separator.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "plugins/lib/base/random.hpp"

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

struct Cut {
  std::vector<Side> sides;
  std::array<Index, 3> weights{};  // of each side

  // Lower is better: the separator's weight, raised a little for uneven sides.
  [[nodiscard]] double cost() const {
    const auto sides_weight = static_cast<double>(weights[0] + weights[1] + 1);
    const double unevenness = static_cast<double>(weights[0] - weights[1]) / sides_weight;
    return static_cast<double>(weights[kSeparator] + 1) * (1 + unevenness * unevenness);
  }
};

// A pass moves separator vertices to one side, best gain first. Each move pulls that vertex's neighbours on
// the other side into the separator. It goes on through losses for a while, then returns to the best cut
// seen.
class Refiner {
 public:
  Refiner(const Graph& graph, Cut& cut, Index heaviest_side)
      : graph_(graph), cut_(cut), heaviest_side_(heaviest_side), gains_(graph.size()), marks_(graph.size()) {
    for (Vertex vertex = 0; vertex < graph.size(); ++vertex) {
      cut.weights[cut.sides[vertex]] += graph.weights[vertex];
      if (cut.sides[vertex] == kSeparator) separator_.push_back(vertex);
    }
  }

  // True if the cut became better.
  bool pass(Side to) {
    constexpr Index kMostIdleMoves = 300;
    const Index patience = std::min(2 * std::ssize(separator_), kMostIdleMoves);
    from_ = 1 - to;
    heap_.clear();
    log_.clear();
    for (const Vertex vertex : separator_) {
      gains_[vertex] = gain_of(vertex);
      offer(vertex);
    }
    double best_cost = cut_.cost();
    std::size_t best_length = 0;
    for (Index idle = 0; idle < patience && !heap_.empty();) {
      std::pop_heap(heap_.begin(), heap_.end());
      const Vertex vertex = heap_.back().vertex;
      heap_.pop_back();
      // Gains only rise, so a vertex's newest offer comes first, and the others find it gone.
      if (cut_.sides[vertex] != kSeparator) continue;
      if (cut_.weights[to] + graph_.weights[vertex] > heaviest_side_) break;
      move(vertex, to);
      ++idle;
      if (cut_.cost() < best_cost) {
        best_cost = cut_.cost();
        best_length = log_.size();
        idle = 0;
      }
    }
    keep_first_changes(best_length);
    return best_length > 0;
  }

 private:
  struct Offer {
    std::int64_t rank;  // the gain, then the time: recent offers first keep a run of moves in one place
    Vertex vertex;
    bool operator<(const Offer& other) const { return rank < other.rank; }
  };
  struct Change {
    Vertex vertex;
    Side before;
  };

  [[nodiscard]] std::int32_t gain_of(Vertex vertex) const {
    std::int32_t gain = graph_.weights[vertex];
    for (const Vertex other : graph_.of(vertex)) gain -= graph_.weights[other] * (cut_.sides[other] == from_);
    return gain;
  }

  void offer(Vertex vertex) {
    heap_.push_back({gains_[vertex] * (std::int64_t{1} << 32) + ++clock_, vertex});
    std::push_heap(heap_.begin(), heap_.end());
  }

  void place(Vertex vertex, Side side) {
    cut_.weights[cut_.sides[vertex]] -= graph_.weights[vertex];
    cut_.weights[side] += graph_.weights[vertex];
    cut_.sides[vertex] = side;
  }

  void touch(Vertex vertex) {
    if (std::exchange(marks_[vertex], 1) == 0) touched_.push_back(vertex);
  }

  void move(Vertex vertex, Side to) {
    log_.push_back({vertex, kSeparator});
    place(vertex, to);
    for (const Vertex pulled : graph_.of(vertex)) {
      if (cut_.sides[pulled] != from_) continue;
      log_.push_back({pulled, from_});
      place(pulled, kSeparator);
      gains_[pulled] = gain_of(pulled);
      touch(pulled);
      for (const Vertex other : graph_.of(pulled)) {
        if (cut_.sides[other] != kSeparator) continue;
        gains_[other] += graph_.weights[pulled];
        touch(other);
      }
    }
    for (const Vertex changed : touched_) {
      marks_[changed] = 0;
      offer(changed);
    }
    touched_.clear();
  }

  void keep_first_changes(std::size_t count) {
    for (; log_.size() > count; log_.pop_back()) place(log_.back().vertex, log_.back().before);
    for (const Change& change : log_) {
      if (change.before != kSeparator) separator_.push_back(change.vertex);
    }
    std::erase_if(separator_, [&](Vertex vertex) { return cut_.sides[vertex] != kSeparator; });
  }

  const Graph& graph_;
  Cut& cut_;
  Index heaviest_side_;
  Side from_ = 0;
  std::uint32_t clock_ = 0;
  RawVector<std::int32_t> gains_;
  std::vector<std::uint8_t> marks_;
  std::vector<Vertex> separator_;
  std::vector<Vertex> touched_;
  std::vector<Offer> heap_;
  std::vector<Change> log_;
};

// Improves a cut by Fiduccia-Mattheyses passes, which let no side grow beyond `heaviest_side`.
Cut refined(const Graph& graph, std::vector<Side> sides, Index heaviest_side) {
  constexpr int kMostPasses = 12;
  Cut cut{std::move(sides)};
  Refiner refiner(graph, cut, heaviest_side);
  Side to = cut.weights[0] < cut.weights[1] ? 0 : 1;
  for (int pass = 0; pass < kMostPasses; ++pass, to = 1 - to) {
    if (!refiner.pass(to) && pass > 0) break;
  }
  return cut;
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
