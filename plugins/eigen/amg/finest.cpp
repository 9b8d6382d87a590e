#include "plugins/eigen/amg/finest.hpp"

#include <cmath>

#include "plugins/eigen/amg/nodes.hpp"
#include "plugins/eigen/row_facts.hpp"

namespace trivet::eigen::amg {
namespace {

template <int Size>
BlockMatrix scaled_blocks(const Device& device, const Csr& matrix, const Nodes& nodes,
                          const RawVector<double>& scales) {
  return assemble(
      device, {nodes.count(), nodes.count(), Size, Size},
      [&](Index node, int /*worker*/, const auto& touch) {
        const Index end = matrix.offsets[nodes.starts[node + 1]];
        for (Index at = matrix.offsets[nodes.starts[node]]; at < end; ++at) {
          touch(nodes.slots[matrix.columns[at]] / Size);
        }
      },
      [&](Index node, int /*worker*/, const auto& block_at) {
        for (Index row = nodes.starts[node]; row < nodes.starts[node + 1]; ++row) {
          const std::uint32_t place = nodes.slots[row] % Size;
          for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
            const std::uint32_t slot = nodes.slots[matrix.columns[at]];
            block_at(slot / Size)[slot % Size * Size + place] =
                static_cast<float>(scales[row] * matrix.values[at] * scales[matrix.columns[at]]);
          }
        }
      });
}

// Turns a block-diagonal map from the nodes' slots into one from the matrix's own rows.
BlockMatrix without_empty_slots(const Device& device, const BlockMatrix& map, const Nodes& nodes) {
  const auto for_rows = [&](Index node, const auto& body) {
    for (std::int32_t row = nodes.starts[node]; row < nodes.starts[node + 1]; ++row) body(row);
  };
  return assemble(
      device, {map.rows, std::ssize(nodes.slots), nodes.size, 1},
      [&](Index node, int /*worker*/, const auto& touch) { for_rows(node, touch); },
      [&](Index node, int /*worker*/, const auto& block_at) {
        for_rows(node, [&](std::int32_t row) {
          std::copy_n(&map.values[Index{nodes.slots[row]} * nodes.size], nodes.size, block_at(row));
        });
      });
}

}  // namespace

Coarsening finest_level(const Device& device, const Csr& matrix) {
  const Nodes nodes = find_nodes(device, matrix);
  RawVector<double> scales = diagonal(device, matrix);
  for_each_index(device, matrix.rows, [&](Index row) { scales[row] = 1 / std::sqrt(scales[row]); });
  Coarsening level{
      block_diagonal(device, nodes.count(), nodes.size),
      block_diagonal(device, nodes.count(), nodes.size),
      with_node_size(nodes.size,
                     [&](auto size) { return scaled_blocks<size>(device, matrix, nodes, scales); }),
      {nodes.size, nodes.size, RawVector<float>(nodes.count() * nodes.size * nodes.size, 0)}};
  // Dividing by the middle scale keeps vectors in the middle of float32's range.
  const auto [least, most] = std::ranges::minmax(scales);
  const double middle = std::sqrt(least * most);
  for_each_index(device, matrix.rows, [&](Index row) {
    const Index cell = Index{nodes.slots[row]} * nodes.size + nodes.slots[row] % nodes.size;
    level.restriction.values[cell] = level.prolongation.values[cell] =
        static_cast<float>(scales[row] / middle);
    level.candidates.values[cell] = static_cast<float>(middle / scales[row]);
  });
  if (nodes.size > 1) scale_nodes(device, level);
  if (nodes.has_empty_slots()) {
    level.restriction = without_empty_slots(device, level.restriction, nodes);
    level.prolongation = transposed(device, level.restriction);
  }
  return level;
}

}  // namespace trivet::eigen::amg
