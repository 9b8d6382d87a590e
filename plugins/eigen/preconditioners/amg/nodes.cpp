#include "plugins/eigen/preconditioners/amg/nodes.hpp"

#include <array>
#include <optional>

#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen::amg {
namespace {

constexpr int kSolid = 3;

Nodes equal_nodes(const Device& device, Index rows, int size) {
  Nodes nodes{size, RawVector<std::int32_t>(rows / size + 1), RawVector<std::uint32_t>(rows)};
  for_each_index(device, rows / size + 1, [&](Index node) { nodes.starts[node] = node * size; });
  for_each_index(device, rows, [&](Index row) { nodes.slots[row] = row; });
  return nodes;
}

// Runs of up to three rows with the same columns, if nearly all rows are in runs of three.
std::optional<RawVector<std::int32_t>> solid_starts(const Device& device, const Csr& matrix) {
  constexpr double kLeastWholeShare =
      0.7;  // a face of rollers on a slender part holds a quarter of its nodes
  RawVector<std::uint8_t> continues(matrix.rows);
  for_each_index(device, matrix.rows, [&](Index row) {
    continues[row] = row > 0 && std::ranges::equal(matrix.columns_of(row), matrix.columns_of(row - 1));
  });
  RawVector<std::int32_t> starts{0};
  Index whole = 0;
  for (std::int32_t row = 1; row <= matrix.rows; ++row) {
    const bool full = row - starts.back() == kSolid;
    whole += full ? kSolid : 0;
    if (full || row == matrix.rows || continues[row] == 0) starts.push_back(row);
  }
  if (static_cast<double>(whole) < kLeastWholeShare * static_cast<double>(matrix.rows)) return std::nullopt;
  return starts;
}

// A translation takes no force, so a row's entries along its own axis add up to zero, and those in whole
// nodes, which lack the diagonal, to a negative number. Along the other axes they mostly cancel.
void place_short_node(const Csr& matrix, const Nodes& before, Index node, RawVector<std::uint32_t>& slots) {
  const Index end = before.starts[node + 1];
  Index next_axis = 0;
  for (Index row = before.starts[node]; row < end; ++row) {
    std::array<double, kSolid> pulls{};
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const std::uint32_t slot = before.slots[matrix.columns[at]];
      const bool whole = before.starts[slot / kSolid + 1] - before.starts[slot / kSolid] == kSolid;
      if (whole) pulls[slot % kSolid] += matrix.values[at];
    }
    const Index later_rows = end - row - 1;
    const Index axis = std::min_element(pulls.begin() + next_axis, pulls.end() - later_rows) - pulls.begin();
    slots[row] = node * kSolid + axis;
    next_axis = axis + 1;
  }
}

Nodes solid_nodes(const Device& device, const Csr& matrix, RawVector<std::int32_t> starts) {
  Nodes nodes{kSolid, std::move(starts), RawVector<std::uint32_t>(matrix.rows)};
  for_each_index(device, nodes.count(), [&](Index node) {
    for (Index row = nodes.starts[node]; row < nodes.starts[node + 1]; ++row) {
      nodes.slots[row] = node * kSolid + row - nodes.starts[node];
    }
  });
  RawVector<std::uint32_t> placed = nodes.slots;
  for_each_index(device, nodes.count(), [&](Index node) {
    if (nodes.starts[node + 1] - nodes.starts[node] < kSolid) place_short_node(matrix, nodes, node, placed);
  });
  nodes.slots = std::move(placed);
  return nodes;
}

}  // namespace

Nodes find_nodes(const Device& device, const Csr& matrix) {
  constexpr Index kLeastSolidRow = 12;  // the entries of a row in a single tetrahedron
  const int size = node_size(matrix);
  if (size <= kSolid && matrix.entries() >= kLeastSolidRow * matrix.rows) {
    if (auto starts = solid_starts(device, matrix)) return solid_nodes(device, matrix, std::move(*starts));
  }
  return equal_nodes(device, matrix.rows, size);
}

}  // namespace trivet::eigen::amg
