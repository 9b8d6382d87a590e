#include "plugins/eigen/preconditioners/amg/finest.hpp"

#include <cmath>

#include "plugins/eigen/preconditioners/amg/distributed.hpp"
#include "plugins/eigen/preconditioners/amg/nodes.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen::amg {
namespace {

// This rank's nodes, on its own rows, and where every row of the matrix stands among the nodes of all ranks.
struct DistributedNodes {
  Nodes own;
  RankRanges ranges;
  RawVector<std::uint32_t> all_slots;  // empty if `own` has them all

  [[nodiscard]] const std::uint32_t* slots() const {
    return (all_slots.empty() ? own.slots : all_slots).data();
  }
};

DistributedNodes distribute_nodes(Nodes all, const RowDistribution& rows) {
  const Index count = all.count();
  if (!rows.distributed()) return {std::move(all), {lone_rank(), {count}}};
  const int ranks = rows.ranks().ranks();
  std::vector<std::int32_t> owners(count);
  for (Index node = 0, owner = 0; node < count; ++node) {
    const Index number = rows.number(all.starts[node]);
    while (number < rows.ranges().of(static_cast<int>(owner)).begin) --owner;
    while (owner + 1 < ranks && number >= rows.ranges().of(static_cast<int>(owner)).end) ++owner;
    owners[node] = static_cast<std::int32_t>(owner);
  }
  const RowDistribution nodes(rows.ranks(), owners);
  Nodes own{all.size, {0}};
  own.slots.reserve(rows.own_rows());
  for (Index node = 0; node < count; ++node) {
    const Index place = nodes.place(node);
    for (Index row = all.starts[node]; row < all.starts[node + 1]; ++row) {
      const Index axis = all.slots[row] - node * all.size;
      all.slots[row] = nodes.number(node) * all.size + axis;
      if (place >= 0) own.slots.push_back(place * all.size + axis);
    }
    if (place >= 0) own.starts.push_back(static_cast<std::int32_t>(own.slots.size()));
  }
  return {std::move(own), nodes.ranges(), std::move(all.slots)};
}

// Its columns are the nodes of all ranks.
template <int Size>
BlockMatrix scaled_blocks(const Device& device, const Csr& matrix, const RowDistribution& rows,
                          const DistributedNodes& nodes, const RawVector<double>& scales) {
  const std::uint32_t* slots = nodes.slots();
  const auto rows_of = [&](Index node) {
    const Index first = rows.row(nodes.own.starts[node]);
    return Range{first, first + nodes.own.starts[node + 1] - nodes.own.starts[node]};
  };
  return assemble(
      device, {nodes.own.count(), nodes.ranges.total(), Size, Size},
      [&](Index node, int /*worker*/, const auto& touch) {
        const auto [first, end] = rows_of(node);
        for (Index at = matrix.offsets[first], stop = matrix.offsets[end]; at < stop; ++at) {
          touch(slots[matrix.columns[at]] / Size);
        }
      },
      [&](Index node, int /*worker*/, const auto& block_at) {
        const auto [first, end] = rows_of(node);
        for (Index row = first; row < end; ++row) {
          const std::uint32_t place = slots[row] % Size;
          for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
            const std::uint32_t slot = slots[matrix.columns[at]];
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

Coarsening finest_level(const Device& device, const Csr& matrix, const RowDistribution& rows) {
  const DistributedNodes distributed = distribute_nodes(find_nodes(device, matrix), rows);
  const Nodes& nodes = distributed.own;
  RawVector<double> scales = diagonal(device, matrix);
  for_each_index(device, matrix.rows, [&](Index row) { scales[row] = 1 / std::sqrt(scales[row]); });
  Coarsening level{block_diagonal(device, nodes.count(), nodes.size),
                   block_diagonal(device, nodes.count(), nodes.size),
                   with_node_size(nodes.size,
                                  [&](auto size) {
                                    return scaled_blocks<size>(device, matrix, rows, distributed, scales);
                                  }),
                   {nodes.size, nodes.size, RawVector<float>(nodes.count() * nodes.size * nodes.size, 0)}};
  if (rows.distributed()) distribute_columns(device, distributed.ranges, level.matrix);
  // Dividing by the middle scale keeps vectors in the middle of float32's range.
  const auto [least, most] = std::ranges::minmax(scales);
  const double middle = std::sqrt(least * most);
  for_each_index(device, rows.own_rows(), [&](Index row) {
    const double scale = scales[rows.row(row)];
    const Index cell = Index{nodes.slots[row]} * nodes.size + nodes.slots[row] % nodes.size;
    level.restriction.values[cell] = level.prolongation.values[cell] = static_cast<float>(scale / middle);
    level.candidates.values[cell] = static_cast<float>(middle / scale);
  });
  if (nodes.size > 1) scale_nodes(device, level);
  if (nodes.has_empty_slots()) {
    level.restriction = without_empty_slots(device, level.restriction, nodes);
    level.prolongation = transposed(device, level.restriction);
  }
  return level;
}

}  // namespace trivet::eigen::amg
