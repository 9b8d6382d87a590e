// Finds the nodes of the finest level: the groups of unknowns that belong to one point of a mesh.
#pragma once

#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

namespace trivet::eigen::amg {

// A roller or a plane of symmetry takes some of a node's unknowns out of the matrix. Such a node keeps its
// size, with empty slots.
struct Nodes {
  int size = 1;
  RawVector<std::int32_t> starts;  // each node's first row, and last the number of rows
  RawVector<std::uint32_t> slots;  // of each row: its node * size + its place in the node

  [[nodiscard]] Index count() const { return std::ssize(starts) - 1; }
  [[nodiscard]] bool has_empty_slots() const { return count() * size != std::ssize(slots); }
};

Nodes find_nodes(const Device& device, const Csr& matrix);

}  // namespace trivet::eigen::amg
