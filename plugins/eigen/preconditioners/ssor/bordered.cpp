#include "plugins/eigen/preconditioners/ssor/bordered.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "plugins/lib/linalg/ordering/dissection.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// The rows that a rank works on.
struct Permutation {
  std::vector<std::int32_t> order;  // the matrix's row at each permuted row
  std::vector<Range> ranges;        // of each block, and last of the border
  RowDistribution rows;
};

Permutation permute(const Call& call, const Communicator& ranks, const Csr& matrix, Index parts) {
  Permutation result{.rows = RowDistribution(matrix.rows)};
  std::vector<std::int32_t>& order = result.order;
  if (parts == 1 && ranks.ranks() == 1) {
    order.resize(matrix.rows);
    std::iota(order.begin(), order.end(), 0);
    result.ranges = {{0, matrix.rows}, {matrix.rows, matrix.rows}};
    return result;
  }
  const std::vector<std::int32_t> starts = node_starts(call.device(), matrix);
  const Dissection cut = dissect(call, node_graph(call.device(), matrix, starts), parts);
  const auto add_part = [&](const std::vector<Vertex>& nodes) {
    const Index first = std::ssize(order);
    for (const Vertex node : nodes) {
      for (std::int32_t row = starts[node]; row < starts[node + 1]; ++row) order.push_back(row);
    }
    result.ranges.push_back({first, std::ssize(order)});
  };
  std::vector<std::int32_t> owners = cut.owners(std::ssize(starts) - 1, ranks.ranks());
  for (const std::vector<Vertex>& block : cut.blocks) {
    if (owners[block.front()] == ranks.rank()) add_part(block);
  }
  add_part(cut.border);
  // The vectors' rows in the border go to the ranks in even runs.
  for (Index at = 0; at < std::ssize(cut.border); ++at) {
    owners[cut.border[at]] = static_cast<std::int32_t>(at * ranks.ranks() / std::ssize(cut.border));
  }
  if (ranks.ranks() > 1) result.rows = rows_by_node(ranks, starts, owners);
  return result;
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

BorderedMatrix bordered_form(const Call& call, const Csr& matrix, const std::optional<Csr>& mass, Index parts,
                             const Communicator& ranks) {
  Permutation permutation = permute(call, ranks, matrix, parts);
  BorderedMatrix result{.rows = std::make_shared<const RowDistribution>(std::move(permutation.rows))};
  std::vector<std::int32_t> place(matrix.rows, -1);
  double limit = std::numeric_limits<double>::infinity();
  for (const std::int32_t original : permutation.order) {
    place[original] = static_cast<std::int32_t>(result.order.size());
    result.order.push_back(static_cast<std::int32_t>(result.rows->place(original)));
    result.diagonal.push_back(entry(matrix, original, original));
    result.mass_diagonal.push_back(mass ? entry(*mass, original, original) : 1);
    limit = std::min(limit, result.diagonal.back() / result.mass_diagonal.back() / 2);
  }
  result.shift_limit = std::ranges::min(ranks.one_of_each(limit));
  result.blocks.resize(permutation.ranges.size());
  call.device().for_each(std::ssize(result.blocks), [&](Index index, int /*worker*/) {
    result.blocks[index] = store_part(matrix, permutation.order, place, permutation.ranges[index]);
  });
  result.border = std::move(result.blocks.back());
  result.blocks.pop_back();
  return result;
}

}  // namespace trivet::eigen
