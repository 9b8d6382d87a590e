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

// The search takes no branch on an index, which would be a coin toss.
double entry_of(const Sparse& matrix, Index row, Index column) {
  Index entry = matrix.row_offsets[row];
  Index count = matrix.row_offsets[row + 1] - entry;
  if (count == 0) return 0;
  for (; count > 1; count -= count / 2)
    entry += (count / 2) & -Index{matrix.column_indices[entry + count / 2] <= column};
  return matrix.column_indices[entry] == column ? matrix.values[entry] : 0;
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

// Copies the edges, and returns how many have no mirror image.
Index copy_edges(const Sparse& adjacency, Range rows, const Graph& graph) {
  struct Below {
    Index place;
    std::int32_t row;
    std::int32_t column;
  };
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
  constexpr Index kAhead = 16;
  Index faults = 0;
  for (Index i = 0; i < count; ++i) {
    __builtin_prefetch(&adjacency.row_offsets[below[std::min(i + 2 * kAhead, count - 1)].column]);
    const Index later = adjacency.row_offsets[below[std::min(i + kAhead, count - 1)].column + 1] - 1;
    __builtin_prefetch(adjacency.column_indices.data() + std::max<Index>(later, 0));
    __builtin_prefetch(adjacency.values.data() + std::max<Index>(later, 0));
    const double mirror = entry_of(adjacency, below[i].column, below[i].row);
    const double weight = std::exchange(graph.values[below[i].place], mirror);
    faults += mirrors(weight, mirror) && mirrors(mirror, weight) ? 0 : 1;
  }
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
