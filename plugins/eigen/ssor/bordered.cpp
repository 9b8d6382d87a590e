#include "plugins/eigen/ssor/bordered.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "plugins/eigen/ordering/separator.hpp"
#include "plugins/eigen/row_facts.hpp"

namespace trivet::eigen {
namespace {

// The slowest block sets the time of a solve, so halves are kept nearly even.
constexpr double kLargestShare = 0.53;

// The vertices of each block, and last those of the border. Each round halves the largest pieces.
std::vector<std::vector<Vertex>> dissect(const Call& call, Graph graph, Index parts) {
  std::vector<Subgraph> pieces;
  pieces.push_back(whole(std::move(graph)));
  std::vector<Vertex> border;
  for (Index before = 0; std::ssize(pieces) < parts && std::ssize(pieces) > before;) {
    before = std::ssize(pieces);
    std::ranges::stable_sort(pieces, std::greater(),
                             [](const Subgraph& piece) { return piece.graph.size(); });
    std::vector<Bisection> cuts(std::min(before, parts - before));
    call.device().for_each(std::ssize(cuts), [&](Index index, int /*worker*/) {
      call.progress("ordering", 0);
      cuts[index] = bisect(pieces[index], kLargestShare);
    });
    for (std::size_t index = 0; index < cuts.size(); ++index) {
      auto& [halves, separator] = cuts[index];
      if (halves[0].names.empty() || halves[1].names.empty()) continue;
      pieces[index] = std::move(halves[0]);
      pieces.push_back(std::move(halves[1]));
      border.insert(border.end(), separator.begin(), separator.end());
    }
  }
  std::vector<std::vector<Vertex>> groups;
  for (Subgraph& piece : pieces) groups.push_back(std::move(piece.names));
  std::ranges::sort(border);
  groups.push_back(std::move(border));
  return groups;
}

// Fills `order`, and gives the permuted rows of each block, and last of the border.
std::vector<Range> permute(const Call& call, const Csr& matrix, Index parts,
                           std::vector<std::int32_t>& order) {
  if (parts == 1) {
    order.resize(matrix.rows);
    std::iota(order.begin(), order.end(), 0);
    return {{0, matrix.rows}, {matrix.rows, matrix.rows}};
  }
  const std::vector<std::int32_t> starts = node_starts(call.device(), matrix);
  std::vector<Range> ranges;
  for (const std::vector<Vertex>& group : dissect(call, node_graph(call.device(), matrix, starts), parts)) {
    const Index first = std::ssize(order);
    for (const Vertex node : group) {
      for (std::int32_t row = starts[node]; row < starts[node + 1]; ++row) order.push_back(row);
    }
    ranges.push_back({first, std::ssize(order)});
  }
  return ranges;
}

BorderedPart store_part(const Csr& matrix, std::span<const std::int32_t> order,
                        std::span<const std::int32_t> place, Range rows) {
  struct Coupling {
    std::int32_t border_row;
    Index column;
    double value;
  };
  BorderedPart part{.first = rows.begin};
  std::vector<Coupling> couplings;
  for (Index row = rows.begin; row < rows.end; ++row) {
    const std::size_t earlier = couplings.size();
    for (Index at = matrix.offsets[order[row]]; at < matrix.offsets[order[row] + 1]; ++at) {
      const std::int32_t column = place[matrix.columns[at]];
      if (column >= rows.end) {
        couplings.push_back({column, row, matrix.values[at]});
      } else if (column >= rows.begin && column != row) {
        (column < row ? part.lower : part.upper).add(column, matrix.values[at]);
      }
    }
    for (const Coupling& entry : std::span(couplings).subspan(earlier))
      part.upper.add(entry.border_row, entry.value);
    part.lower.end_row();
    part.upper.end_row();
  }
  std::ranges::stable_sort(couplings, {}, &Coupling::border_row);
  for (std::size_t i = 0; i < couplings.size(); ++i) {
    part.coupling.add(couplings[i].column, couplings[i].value);
    if (i + 1 < couplings.size() && couplings[i + 1].border_row == couplings[i].border_row) continue;
    part.coupling.end_row();
    part.coupled_rows.push_back(couplings[i].border_row);
  }
  return part;
}

}  // namespace

BorderedMatrix bordered_form(const Call& call, const Csr& matrix, const std::optional<Csr>& mass,
                             Index parts) {
  BorderedMatrix result{.shift_limit = std::numeric_limits<double>::infinity()};
  const std::vector<Range> ranges = permute(call, matrix, parts, result.order);
  std::vector<std::int32_t> place(matrix.rows);
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    const std::int32_t original = result.order[row];
    place[original] = row;
    result.diagonal.push_back(entry(matrix, original, original));
    result.mass_diagonal.push_back(mass ? entry(*mass, original, original) : 1);
    result.shift_limit =
        std::min(result.shift_limit, result.diagonal.back() / result.mass_diagonal.back() / 2);
  }
  result.blocks.resize(ranges.size());
  call.device().for_each(std::ssize(ranges), [&](Index index, int /*worker*/) {
    result.blocks[index] = store_part(matrix, result.order, place, ranges[index]);
  });
  result.border = std::move(result.blocks.back());
  result.blocks.pop_back();
  return result;
}

}  // namespace trivet::eigen
