// The symbolic Cholesky factorisation: a fill-reducing order of a matrix's nodes, its elimination tree (Liu
// 1990), and the column counts that tell what the factor will cost.
#pragma once

#include <memory>

#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "plugins/lib/linalg/ordering/graph.hpp"
#include "trivet/call.hpp"

namespace trivet::linalg {

// The owner of a node above the ranks' subtrees, in the border that they share.
inline constexpr std::int32_t kShared = -1;

// Nodes are counted by their place in the order, in which every subtree of the elimination tree is a run.
struct SymbolicFactor {
  std::vector<std::int32_t> starts;  // see node_starts
  Graph graph;                       // of the nodes, in their order in the matrix
  std::vector<Vertex> order;         // the vertex at each place
  std::vector<Vertex> place;         // of each vertex
  std::vector<Vertex> parents;       // in the elimination tree; -1 for a root
  std::vector<Index> heights;        // the rows of the factor in a node's first column
  double entries = 0;                // of the factor
  double operations = 0;             // additions and multiplications that make it
  std::vector<std::int32_t> owners;  // of each node: the rank that has its subtree, or kShared
  std::shared_ptr<const RowDistribution>
      rows;  // of the vectors: a rank has those of its subtrees, and some shared ones

  [[nodiscard]] Vertex nodes() const { return graph.size(); }
  [[nodiscard]] Index width(Vertex node) const { return graph.weights[order[node]]; }
};

enum class Ordering { kDissection, kAsGiven };

// Takes time and memory in proportion to the matrix, however large the factor would be.
SymbolicFactor symbolic_factor(const Call& call, const Csr& matrix, const Communicator& ranks = lone_rank(),
                               Ordering ordering = Ordering::kDissection);

// For an indefinite factor that each rank makes by itself; the ranks share only the work of ordering. The
// values of `pattern` are not read. A row that is marked in `zero_diagonal` is no pivot until a neighbour has
// been eliminated, so it comes after one.
SymbolicFactor symbolic_indefinite_factor(const Call& call, const Csr& pattern,
                                          std::span<const std::uint8_t> zero_diagonal,
                                          const Communicator& ranks);

}  // namespace trivet::linalg
