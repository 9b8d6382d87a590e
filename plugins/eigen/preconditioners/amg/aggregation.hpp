// Greedy aggregation for multigrid: groups each node of a level with its strongly coupled neighbours. The
// aggregates become the nodes of the next level.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

namespace trivet::eigen::amg {

// Each has at least two nodes, all of one rank, unless a node's strong links all lead to other ranks. A node
// with no neighbour is in none: the smoother solves it.
struct Aggregates {
  RawVector<Index> offsets;
  RawVector<std::int32_t> members;

  [[nodiscard]] Index count() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] std::span<const std::int32_t> members_of(Index aggregate) const {
    return {members.data() + offsets[aggregate], members.data() + offsets[aggregate + 1]};
  }
};

// The diagonal blocks of `matrix` are the identity. A link is strong, and may join two nodes, if its norm is
// at least `strong_share` of the largest in its row.
Aggregates aggregate(const Device& device, const BlockMatrix& matrix, float strong_share);

// Whether a smoothed prolongator would keep the next level sparse. It does on meshes. On a graph with hubs or
// short cuts, where a few steps reach most nodes, it does not.
bool smoothing_stays_sparse(const BlockMatrix& matrix, const Aggregates& aggregates);

}  // namespace trivet::eigen::amg
