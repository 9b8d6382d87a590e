#include "plugins/eigen/planning/partition.hpp"

#include <bit>

#include "plugins/eigen/preconditioners/amg/nodes.hpp"
#include "plugins/lib/linalg/ordering/dissection.hpp"

namespace trivet::eigen {
namespace {

using Owners = std::vector<std::int32_t>;

// Runs of nodes in the matrix's own order. A row of the vectors is as much work as this many entries.
Owners in_runs(const Csr& matrix, std::span<const std::int32_t> starts, int ranks) {
  constexpr Index kEntriesPerRow = 10;
  const auto work_before = [&](Index row) { return matrix.offsets[row] + kEntriesPerRow * row; };
  Owners owners(starts.size() - 1);
  int rank = 0;
  for (std::size_t node = 0; node < owners.size(); ++node) {
    while (work_before(starts[node]) * ranks >= work_before(matrix.rows) * (rank + 1)) ++rank;
    owners[node] = rank;
  }
  return owners;
}

// The share of entries that join two ranks, from a sample of nodes.
double crossing_share(const Csr& matrix, const amg::Nodes& nodes, const Owners& owners) {
  constexpr Index kSampledNodes = 4096;
  double crossing = 0;
  double all = 1;
  for (Index node = 0; node < nodes.count(); node += (nodes.count() / kSampledNodes) | 1) {
    for (const std::int32_t column : matrix.columns_of(nodes.starts[node])) {
      crossing += owners[nodes.slots[column] / nodes.size] != owners[node] ? 1 : 0;
      ++all;
    }
  }
  return crossing / all;
}

// The blocks of a bordered form, and each vertex of its border with the least loaded of its neighbours'
// ranks.
Owners by_dissection(const Call& call, const Graph& graph, int ranks) {
  constexpr Index kPartsPerRank = 4;  // halving gives equal parts only to a power of two
  const Dissection parts =
      dissect(call, graph, std::has_single_bit(static_cast<unsigned>(ranks)) ? ranks : kPartsPerRank * ranks);
  Owners owners = parts.owners(graph.size(), ranks);
  std::vector<Index> loads(ranks);
  for (const std::vector<Vertex>& block : parts.blocks) loads[owners[block.front()]] += std::ssize(block);
  for (const Vertex vertex : parts.border) {
    std::int32_t owner = -1;
    for (const Vertex other : graph.of(vertex)) {
      if (owners[other] >= 0 && (owner < 0 || loads[owners[other]] < loads[owner])) owner = owners[other];
    }
    if (owner < 0) owner = static_cast<std::int32_t>(std::ranges::min_element(loads) - loads.begin());
    ++loads[owners[vertex] = owner];
  }
  return owners;
}

}  // namespace

Partition partition_rows(const Context& context, const Problem& problem, Planner& planner,
                         PreconditionerKind first) {
  if (is_factor(first)) return {planner.symbolic().rows};
  const Phase phase(context.call, "order");
  if (first != PreconditionerKind::kSsor) {
    return {std::make_shared<const RowDistribution>(even_distribution(
        context.call, context.ranks, planner.matrix(), first != PreconditionerKind::kFilter))};
  }
  const Index parts = context.settings.parts.value_or(context.device.workers() * context.ranks.ranks());
  BorderedMatrix bordered = bordered_form(context.call, planner.matrix(), problem.mass, parts, context.ranks);
  return {bordered.rows, std::move(bordered)};
}

// Most meshes are numbered in a sweep, and cutting a graph takes as long as several steps of the solver.
RowDistribution even_distribution(const Call& call, const Communicator& ranks, const Csr& matrix,
                                  bool is_mesh) {
  constexpr double kFewCrossing = 0.06;
  if (ranks.ranks() == 1) return RowDistribution(matrix.rows);
  const amg::Nodes nodes = amg::find_nodes(call.device(), matrix);
  Owners owners = in_runs(matrix, nodes.starts, ranks.ranks());
  if (const double share = crossing_share(matrix, nodes, owners); is_mesh && share > kFewCrossing) {
    Owners cut = by_dissection(call, node_graph(call.device(), matrix, nodes.starts), ranks.ranks());
    if (crossing_share(matrix, nodes, cut) < share) owners = std::move(cut);
  }
  return rows_by_node(ranks, nodes.starts, owners);
}

}  // namespace trivet::eigen
