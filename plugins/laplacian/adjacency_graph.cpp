// Makes the graph of a given matrix. A symmetric one is copied in parallel; one that lists some edges in one
// direction only, as a graph of nearest neighbours does, is merged with its transpose.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plugins/laplacian/graph.hpp"
#include "plugins/lib/base/random.hpp"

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

[[noreturn]] void refuse_first_fault(const Sparse& adjacency) {
  for (Index row = 0; row < adjacency.rows; ++row) {
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const Index column = adjacency.column_indices[entry];
      const double weight = adjacency.values[entry];
      if (!is_weight(weight)) {
        throw BadInput(fmt::format("{} is not an edge's weight, which lies from 0 to {}", weight, kHeaviest),
                       {"adjacency", row, column});
      }
      const double mirror = entry_of(adjacency, column, row);
      if (weight == 0 || mirror == 0 || mirrors(weight, mirror)) continue;
      throw BadInput(
          fmt::format("{} differs from {}, its mirror image across the diagonal. An edge has one weight: "
                      "make the matrix symmetric, for instance as the mean of itself and its transpose.",
                      weight, mirror),
          {"adjacency", row, column});
    }
  }
  throw Failure("the graph is not symmetric, and no cell shows why");
}

// Only the edges below the diagonal look for their mirror images. If each has one, and there are as many
// edges above, all have.
struct Tally {
  Index faults = 0;
  Index excess_above = 0;
  // The edges' hashes, joined by exclusive or. An edge and its mirror image cancel, so this tells before the
  // graph is laid out whether any edge lacks one.
  std::uint64_t unmatched = 0;

  Tally& operator+=(const Tally& other) {
    faults += other.faults;
    excess_above += other.excess_above;
    unmatched ^= other.unmatched;
    return *this;
  }
};

Tally total_of(const Call& call, std::span<const Tally> tallies) {
  Tally total;
  for (const Tally& tally : tallies) total += tally;
  call.communicator().sum(std::span(&total, 1));
  return total;
}

std::uint64_t edge_hash(Index a, Index b) {
  return kernels::Random((std::min(a, b) << 32) | std::max(a, b)).next();
}

Tally count_edges(const Sparse& adjacency, Range rows, std::span<std::int32_t> edges) {
  Tally tally;
  for (Index row = rows.begin; row < rows.end; ++row) {
    std::int32_t count = 0;
    for (Index entry = adjacency.row_offsets[row]; entry < adjacency.row_offsets[row + 1]; ++entry) {
      const Index column = adjacency.column_indices[entry];
      const int is_edge = static_cast<int>(adjacency.values[entry] != 0) & static_cast<int>(column != row);
      tally.faults += is_weight(adjacency.values[entry]) ? 0 : 1;
      tally.excess_above += column > row ? is_edge : -is_edge;
      tally.unmatched ^= edge_hash(row, column) & -static_cast<std::uint64_t>(is_edge);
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

// A matrix's weights, column by column. Each column's rows ascend.
struct Transpose {
  explicit Transpose(const Sparse& matrix)
      : starts(matrix.rows + 2), rows(matrix.values.size()), values(rows.size()) {
    for (const std::int32_t column : matrix.column_indices) ++starts[column + 2];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (std::int32_t row = 0; row < matrix.rows; ++row) {
      for (Index entry = matrix.row_offsets[row]; entry < matrix.row_offsets[row + 1]; ++entry) {
        const Index place = starts[matrix.column_indices[entry] + 1]++;
        rows[place] = row;
        values[place] = matrix.values[entry];
      }
    }
  }

  std::vector<Index> starts;
  RawVector<std::int32_t> rows;
  RawVector<double> values;
};

// Calls visit(other, weight, mirror) in order for the node itself, with weights of 0, and for each node that
// it has an edge to or from.
template <class Visit>
void for_either_direction(const Sparse& adjacency, const Transpose& transpose, std::int32_t node,
                          const Visit& visit) {
  Range out{adjacency.row_offsets[node], adjacency.row_offsets[node + 1]};
  Range in{transpose.starts[node], transpose.starts[node + 1]};
  for (std::int32_t own = node; out.size() > 0 || in.size() > 0 || own == node;) {
    const std::int32_t to = out.size() > 0 ? adjacency.column_indices[out.begin] : INT32_MAX;
    const std::int32_t from = in.size() > 0 ? transpose.rows[in.begin] : INT32_MAX;
    const std::int32_t other = std::min({to, from, own});
    const double weight = to == other ? adjacency.values[out.begin++] : 0;
    const double mirror = from == other ? transpose.values[in.begin++] : 0;
    if (other == node) {
      visit(node, 0.0, 0.0);
      own = INT32_MAX;
    } else if (weight != 0 || mirror != 0) {
      visit(other, weight, mirror);
    }
  }
}

// The estimate is that of a symmetric matrix, since shapes do not tell. `edges` is scratch.
Graph join_directions(const Call& call, const Sparse& adjacency, std::span<std::int32_t> edges) {
  // An entry is stored in the transpose, and at both ends of its edge.
  constexpr Index kEntryBytes = 3 * (sizeof(std::int32_t) + sizeof(double));
  const Index needed = kEntryBytes * std::ssize(adjacency.values) + kNodeBytes * adjacency.rows;
  if (needed > call.memory_bytes()) {
    throw Failure(fmt::format("joining the edges' directions needs {} MB of memory, and it may use {} MB",
                              needed / 1'000'000 + 1, call.memory_bytes() / 1'000'000));
  }
  const Transpose transpose(adjacency);
  for_own_nodes(call, adjacency.rows, [&](Range nodes, int /*worker*/) {
    for (auto node = static_cast<std::int32_t>(nodes.begin); node < nodes.end; ++node) {
      edges[node] = -1;
      for_either_direction(adjacency, transpose, node, [&](auto... /*edge*/) { ++edges[node]; });
    }
  });
  const Graph graph = make_graph(call, edges);
  std::vector<Tally> tallies(call.workers());
  for_own_nodes(call, adjacency.rows, [&](Range nodes, int worker) {
    Index place = graph.row_offsets[nodes.begin];
    for (auto node = static_cast<std::int32_t>(nodes.begin); node < nodes.end; ++node) {
      for_either_direction(adjacency, transpose, node, [&](std::int32_t other, double weight, double mirror) {
        const bool both = weight != 0 && mirror != 0;
        if (both && !mirrors(weight, mirror)) ++tallies[worker].faults;
        graph.column_indices[place] = other;
        graph.values[place++] = !both ? weight + mirror : node < other ? weight : mirror;
      });
    }
  });
  if (total_of(call, tallies).faults != 0) refuse_first_fault(adjacency);
  call.note("Some edges are given in one direction only. Two rows are joined if either lists the other.");
  return graph;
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
  const Tally counted = total_of(call, tallies);
  if (counted.faults != 0) refuse_first_fault(adjacency);
  if (counted.excess_above != 0 || counted.unmatched != 0) return join_directions(call, adjacency, edges);
  const Graph graph = make_graph(call, edges);
  for_own_nodes(call, adjacency.rows, [&](Range rows, int worker) {
    tallies[worker].faults += copy_edges(adjacency, rows, graph);
  });
  if (total_of(call, tallies).faults != 0) refuse_first_fault(adjacency);
  return graph;
}

}  // namespace trivet::laplacian
