#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "plugins/laplacian/graph.hpp"

namespace trivet::laplacian {
namespace {

// Weights that were computed apart for the two triangles, in float32 too, differ by less than this share.
constexpr double kAsymmetry = 1e-5;
// Fewer than 2^31 weights of this size have a finite sum.
constexpr double kHeaviest = 1e298;

bool is_weight(double weight) { return weight >= 0 && weight <= kHeaviest; }
bool mirrors(double weight, double mirror) { return !(std::abs(mirror - weight) > kAsymmetry * weight); }

double entry_of(const Sparse& matrix, Index row, Index column) {
  const auto begin = matrix.column_indices.begin() + matrix.row_offsets[row];
  const auto end = matrix.column_indices.begin() + matrix.row_offsets[row + 1];
  const auto found = std::lower_bound(begin, end, column);
  return found != end && *found == column ? matrix.values[found - matrix.column_indices.begin()] : 0;
}

void refuse_first_fault(const Sparse& adjacency) {
  for (Index row = 0; row < adjacency.rows; ++row) {
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const Index column = adjacency.column_indices[entry];
      const double weight = adjacency.values[entry];
      if (!is_weight(weight)) {
        throw BadInput(fmt::format("{} is not an edge's weight, which lies from 0 to {}", weight, kHeaviest),
                       {"adjacency", row, column});
      }
      const double mirror = entry_of(adjacency, column, row);
      if (mirrors(weight, mirror)) continue;
      throw BadInput(
          fmt::format("{} differs from {}, its mirror image across the diagonal. A graph's adjacency "
                      "must be symmetric: give each edge in both directions.",
                      weight, mirror),
          {"adjacency", row, column});
    }
  }
}

// Only the edges below the diagonal look for their mirror images. If each has one, and there are as many
// edges above, all have.
struct Tally {
  Index faults = 0;
  Index excess_above = 0;

  Tally& operator+=(const Tally& other) {
    faults += other.faults;
    excess_above += other.excess_above;
    return *this;
  }
};

Tally count_edges(const Sparse& adjacency, Range rows, std::span<std::int32_t> edges) {
  Tally tally;
  for (Index row = rows.begin; row < rows.end; ++row) {
    std::int32_t count = 0;
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const Index column = adjacency.column_indices[entry];
      const int is_edge = static_cast<int>(adjacency.values[entry] != 0) & static_cast<int>(column != row);
      tally.faults += is_weight(adjacency.values[entry]) ? 0 : 1;
      tally.excess_above += column > row ? is_edge : -is_edge;
      count += is_edge;
    }
    edges[row] = count;
  }
  return tally;
}

// An edge below the diagonal.
struct Below {
  Index place;  // in the graph
  std::int32_t row;
  std::int32_t column;
};

// Gives each edge the weight of its mirror image, and returns how many differ from it. The binary searches
// go step by step side by side, so that their cache misses overlap.
Index take_mirror_images(const Sparse& adjacency, std::span<const Below> edges, const Graph& graph) {
  std::vector<Range> ranges(edges.size());
  std::vector<std::size_t> open(edges.size());
  std::size_t left = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    ranges[i] = {adjacency.row_offsets[edges[i].column], adjacency.row_offsets[edges[i].column + 1]};
    __builtin_prefetch(adjacency.column_indices.data() + ranges[i].begin + ranges[i].size() / 2);
    __builtin_prefetch(adjacency.values.data() + ranges[i].begin + ranges[i].size() / 2);
    open[left] = i;
    left += ranges[i].size() > 1 ? 1 : 0;
  }
  while (left > 0) {
    for (const std::size_t i : std::span(open).first(std::exchange(left, 0))) {
      const Index half = ranges[i].size() / 2;
      const Index up = half & -Index{adjacency.column_indices[ranges[i].begin + half] <= edges[i].row};
      ranges[i] = {ranges[i].begin + up, ranges[i].end - half + up};
      __builtin_prefetch(&adjacency.column_indices[ranges[i].begin + ranges[i].size() / 2]);
      open[left] = i;
      left += ranges[i].size() > 1 ? 1 : 0;
    }
  }
  for (const Range& range : ranges) __builtin_prefetch(adjacency.values.data() + range.begin);
  Index faults = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const bool is_there = ranges[i].size() == 1 && adjacency.column_indices[ranges[i].begin] == edges[i].row;
    const double mirror = is_there ? adjacency.values[ranges[i].begin] : 0;
    const double weight = std::exchange(graph.values[edges[i].place], mirror);
    faults += mirrors(weight, mirror) && mirrors(mirror, weight) ? 0 : 1;
  }
  return faults;
}

// Copies the edges, and returns how many have no mirror image.
Index copy_edges(const Sparse& adjacency, Range rows, const Graph& graph) {
  RawVector<Below> below(adjacency.row_offsets[rows.end] - adjacency.row_offsets[rows.begin]);
  Index count = 0;
  for (auto row = static_cast<std::int32_t>(rows.begin); row < rows.end; ++row) {
    Index next = graph.row_offsets[row];
    const Index count_before = count;
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const std::int32_t column = adjacency.column_indices[entry];
      if (column == row || adjacency.values[entry] == 0) continue;
      const Index place = next++ + Index{column > row};
      graph.column_indices[place] = column;
      graph.values[place] = adjacency.values[entry];
      below[count] = {place, row, column};
      count += Index{column < row};
    }
    const Index diagonal = graph.row_offsets[row] + count - count_before;
    graph.column_indices[diagonal] = row;
    graph.values[diagonal] = 0;
  }
  constexpr Index kTogether = 256;
  Index faults = 0;
  for (Index first = 0; first < count; first += kTogether)
    faults += take_mirror_images(adjacency,
                                 std::span(below).subspan(first, std::min(kTogether, count - first)), graph);
  return faults;
}

}  // namespace

Graph adjacency_graph(const Call& call, const Sparse& adjacency) {
  if (adjacency.rows != adjacency.columns) {
    throw BadInput(
        fmt::format("an adjacency matrix is square, not {} by {}", adjacency.rows, adjacency.columns),
        {"adjacency"});
  }
  if (adjacency.rows == 0) throw BadInput("there are no rows", {"adjacency"});
  const Phase phase(call, "graph");
  std::vector<Tally> tallies(call.workers());
  RawVector<std::int32_t> edges(adjacency.rows);
  for_own_nodes(call, adjacency.rows,
                [&](Range rows, int worker) { tallies[worker] += count_edges(adjacency, rows, edges); });
  const Graph graph = make_graph(call, edges);
  for_own_nodes(call, adjacency.rows, [&](Range rows, int worker) {
    tallies[worker].faults += copy_edges(adjacency, rows, graph);
  });
  Tally total;
  for (const Tally& tally : tallies) total += tally;
  call.communicator().sum(std::span(&total, 1));
  if (total.faults != 0 || total.excess_above != 0) refuse_first_fault(adjacency);
  return graph;
}

}  // namespace trivet::laplacian
