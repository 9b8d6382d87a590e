#include "plugins/lib/linalg/factor/elimination.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/linalg/ordering/dissection.hpp"

namespace trivet::linalg {
namespace {

void find_places(SymbolicFactor& plan) {
  plan.place.resize(plan.nodes());
  for (Vertex node = 0; node < plan.nodes(); ++node) plan.place[plan.order[node]] = node;
}

// Liu's algorithm: a node adopts the roots of the trees that hold its earlier neighbours.
void find_parents(SymbolicFactor& plan) {
  plan.parents.assign(plan.nodes(), -1);
  std::vector<Vertex> shortcuts(plan.nodes(), -1);
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    for (const Vertex neighbour : plan.graph.of(plan.order[node])) {
      for (Vertex below = plan.place[neighbour]; below >= 0 && below < node;) {
        if (shortcuts[below] < 0) plan.parents[below] = node;
        below = std::exchange(shortcuts[below], node);
      }
    }
  }
}

// Renumbers the nodes so that each subtree is a run, which changes no fill. The tallest child comes just
// before its parent, where the two can share a supernode.
void postorder(SymbolicFactor& plan) {
  const Vertex count = plan.nodes();
  std::vector<Vertex> sizes(count, 1);
  std::vector<Vertex> tallest(count, -1);
  for (Vertex node = 0; node < count; ++node) {
    const Vertex parent = plan.parents[node];
    if (parent < 0) continue;
    sizes[parent] += sizes[node];
    if (tallest[parent] < 0 || plan.heights[node] >= plan.heights[tallest[parent]]) tallest[parent] = node;
  }
  std::vector<Vertex> moved(count);
  std::vector<Vertex> room_end(count);  // where the next of a node's other children ends
  Vertex root_end = count;
  for (Vertex node = count - 1; node >= 0; --node) {
    const Vertex parent = plan.parents[node];
    if (parent >= 0 && tallest[parent] == node) {
      moved[node] = moved[parent] - 1;
    } else {
      Vertex& end = parent >= 0 ? room_end[parent] : root_end;
      moved[node] = end - 1;
      end -= sizes[node];
    }
    room_end[node] = moved[node] - (tallest[node] >= 0 ? sizes[tallest[node]] : 0);
  }
  const auto order = plan.order;
  const auto parents = plan.parents;
  const auto heights = plan.heights;
  for (Vertex node = 0; node < count; ++node) {
    plan.order[moved[node]] = order[node];
    plan.parents[moved[node]] = parents[node] >= 0 ? moved[parents[node]] : -1;
    plan.heights[moved[node]] = heights[node];
  }
  find_places(plan);
}

// Gilbert, Ng and Peyton's counts. Row i of the factor covers the paths from its earlier neighbours up to i.
// So add its width at each of them, take it off where two successive paths meet and above i, and sum over
// subtrees.
void find_heights(SymbolicFactor& plan) {
  std::vector<Vertex> latest(plan.nodes(), -1);
  kernels::DisjointSets finished(plan.nodes());  // a root is where the paths from its set meet
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    const auto add_path = [&](Vertex vertex) {
      const Vertex row = plan.place[vertex];
      if (row < node) return;
      plan.heights[node] += plan.graph.weights[vertex];
      if (latest[row] >= 0) plan.heights[finished.root(latest[row])] -= plan.graph.weights[vertex];
      latest[row] = node;
    };
    add_path(plan.order[node]);
    for (const Vertex neighbour : plan.graph.of(plan.order[node])) add_path(neighbour);
    if (const Vertex parent = plan.parents[node]; parent >= 0) {
      plan.heights[parent] += plan.heights[node] - plan.width(node);
      finished.attach(node, parent);
    }
  }
}

// The work in each node's subtree, in operations of the factorisation. A cell of the factor and a row of the
// vectors take part in every step of the solver.
std::vector<double> subtree_work(const SymbolicFactor& plan) {
  constexpr double kPerCell = 1500;
  constexpr double kPerRow = 400000;
  std::vector<double> work(plan.nodes());
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    const auto height = static_cast<double>(plan.heights[node]);
    const auto width = static_cast<double>(plan.width(node));
    work[node] += width * ((height - width / 2) * (height - width / 2 + kPerCell) + kPerRow);
    if (plan.parents[node] >= 0) work[plan.parents[node]] += work[node];
  }
  return work;
}

// Shares as few nodes as leave subtrees that can be balanced (Geist and Ng 1989).
void assign_subtrees(SymbolicFactor& plan, int ranks) {
  constexpr double kEvenEnough = 1.06;
  constexpr double kStep = 0.85;
  constexpr int kMostRounds = 20;  // the largest subtree is then under a twentieth of a rank's share
  const std::vector<double> work = subtree_work(plan);
  double ceiling = 0;
  for (Vertex node = 0; node < plan.nodes(); ++node) ceiling += plan.parents[node] < 0 ? work[node] : 0;
  ceiling *= kEvenEnough / ranks;
  const auto is_root = [&](Vertex node) {
    return work[node] <= ceiling && (plan.parents[node] < 0 || work[plan.parents[node]] > ceiling);
  };
  const auto balance_roots = [&] {
    std::vector<double> loads;
    for (Vertex node = 0; node < plan.nodes(); ++node) {
      if (is_root(node)) loads.push_back(work[node]);
    }
    return LoadBalance(loads, ranks);
  };
  LoadBalance balance = balance_roots();
  for (int round = 0; round < kMostRounds && balance.excess > kEvenEnough; ++round) {
    ceiling *= kStep;
    balance = balance_roots();
  }
  for (Vertex node = plan.nodes() - 1; node >= 0; --node) {
    if (is_root(node)) {
      plan.owners[node] = balance.owners.back();
      balance.owners.pop_back();
    } else {
      plan.owners[node] = work[node] > ceiling ? kShared : plan.owners[plan.parents[node]];
    }
  }
}

// A shared node's rows of the vectors go with the subtree before it, which it borders.
RowDistribution distribute_rows(const SymbolicFactor& plan, const Communicator& ranks) {
  std::vector<std::int32_t> of_vertices(plan.nodes());
  std::int32_t owner = 0;
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    if (plan.owners[node] != kShared) owner = plan.owners[node];
    of_vertices[plan.order[node]] = owner;
  }
  return rows_by_node(ranks, plan.starts, of_vertices);
}

SymbolicFactor ordered_nodes(const Call& call, const Csr& matrix, const Communicator& ranks,
                             Ordering ordering) {
  SymbolicFactor plan{.starts = node_starts(call.device(), matrix)};
  plan.graph = node_graph(call.device(), matrix, plan.starts);
  if (ordering == Ordering::kDissection) {
    plan.order = nested_dissection(call, ranks, plan.graph);
  } else {
    plan.order.resize(plan.nodes());
    std::iota(plan.order.begin(), plan.order.end(), 0);
  }
  return plan;
}

// Moves a node with no diagonal behind its first neighbour that has one.
void postpone_zero_diagonals(SymbolicFactor& plan, std::span<const std::uint8_t> zero_diagonal) {
  const auto waits = [&](Vertex vertex) {
    return std::ranges::count(zero_diagonal.subspan(plan.starts[vertex], plan.graph.weights[vertex]), 0) == 0;
  };
  find_places(plan);
  std::vector<Index> turns(plan.nodes());
  for (Vertex vertex = 0; vertex < plan.nodes(); ++vertex) {
    turns[vertex] = 2 * Index{plan.place[vertex]};
    if (!waits(vertex)) continue;
    Vertex first = plan.nodes();
    for (const Vertex neighbour : plan.graph.of(vertex)) {
      if (!waits(neighbour)) first = std::min(first, plan.place[neighbour]);
    }
    if (first < plan.nodes()) turns[vertex] = std::max(turns[vertex], 2 * Index{first} + 1);
  }
  std::ranges::stable_sort(plan.order, {}, [&](Vertex vertex) { return turns[vertex]; });
}

// Completes a plan that has its order.
void analyse(SymbolicFactor& plan, const Communicator& ranks) {
  plan.heights.resize(plan.nodes());
  find_places(plan);
  find_parents(plan);
  postorder(plan);
  find_heights(plan);
  postorder(plan);
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    for (Index column = 0; column < plan.width(node); ++column) {
      const auto height = static_cast<double>(plan.heights[node] - column);
      plan.entries += height;
      plan.operations += height * height;
    }
  }
  plan.owners.resize(plan.nodes());
  if (ranks.ranks() > 1) assign_subtrees(plan, ranks.ranks());
  plan.rows = std::make_shared<const RowDistribution>(
      ranks.ranks() > 1 ? distribute_rows(plan, ranks) : RowDistribution(plan.starts.back()));
}

}  // namespace

SymbolicFactor symbolic_factor(const Call& call, const Csr& matrix, const Communicator& ranks,
                               Ordering ordering) {
  SymbolicFactor plan = ordered_nodes(call, matrix, ranks, ordering);
  analyse(plan, ranks);
  return plan;
}

SymbolicFactor symbolic_indefinite_factor(const Call& call, const Csr& pattern,
                                          std::span<const std::uint8_t> zero_diagonal,
                                          const Communicator& ranks) {
  SymbolicFactor plan = ordered_nodes(call, pattern, ranks, Ordering::kDissection);
  postpone_zero_diagonals(plan, zero_diagonal);
  analyse(plan, lone_rank());
  return plan;
}

}  // namespace trivet::linalg
