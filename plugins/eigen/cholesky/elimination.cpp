#include "plugins/eigen/cholesky/elimination.hpp"

#include <numeric>

#include "plugins/eigen/ordering/dissection.hpp"

namespace trivet::eigen {
namespace {

void find_places(Elimination& plan) {
  plan.place.resize(plan.nodes());
  for (Vertex node = 0; node < plan.nodes(); ++node) plan.place[plan.order[node]] = node;
}

// Liu's algorithm: a node adopts the roots of the trees that hold its earlier neighbours.
void find_parents(Elimination& plan) {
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
void postorder(Elimination& plan) {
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
void find_heights(Elimination& plan) {
  std::vector<Vertex> latest(plan.nodes(), -1);
  std::vector<Vertex> finished_into(plan.nodes());
  std::iota(finished_into.begin(), finished_into.end(), 0);
  const auto meeting_point = [&](Vertex node) {
    while (finished_into[node] != node) node = finished_into[node] = finished_into[finished_into[node]];
    return node;
  };
  for (Vertex node = 0; node < plan.nodes(); ++node) {
    const auto add_path = [&](Vertex vertex) {
      const Vertex row = plan.place[vertex];
      if (row < node) return;
      plan.heights[node] += plan.graph.weights[vertex];
      if (latest[row] >= 0) plan.heights[meeting_point(latest[row])] -= plan.graph.weights[vertex];
      latest[row] = node;
    };
    add_path(plan.order[node]);
    for (const Vertex neighbour : plan.graph.of(plan.order[node])) add_path(neighbour);
    if (const Vertex parent = plan.parents[node]; parent >= 0) {
      plan.heights[parent] += plan.heights[node] - plan.width(node);
      finished_into[node] = parent;
    }
  }
}

}  // namespace

Elimination plan_elimination(const Call& call, const Csr& matrix) {
  Elimination plan{.starts = node_starts(call.device(), matrix)};
  plan.graph = node_graph(call.device(), matrix, plan.starts);
  plan.order = nested_dissection(call, plan.graph);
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
  return plan;
}

}  // namespace trivet::eigen
