// The output `graph` of a step that searches: a sparse matrix of queries by points, which holds the
// distances.
#pragma once

#include <vector>

#include "plugins/lib/search/shortlist.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

inline Output graph_output() {
  return {.name = "graph",
          .help = "The same as a sparse matrix of queries by points; a distance of 0 is an entry too",
          .role = TRIVET_ROLE_GRAPH,
          .rows_of = "queries|points",
          .refers_to = "points"};
}

class GraphWriter {
 public:
  static constexpr Index kEntryBytes = sizeof(double) + sizeof(std::int32_t);

  // Of the output, and of the workers' sorting of a query with the `most` entries.
  static Index bytes(const Call& call, Index queries, Index entries, Index most) {
    constexpr Index kSortingBytes = 80;
    return (queries + 1) * Index{sizeof(Index)} + entries * kEntryBytes +
           call.workers() * most * kSortingBytes;
  }

  // Makes the output. start_of(query) is the number of entries before that query's, up to and with `queries`.
  template <class StartOf>
  GraphWriter(const Call& call, Index queries, const StartOf& start_of)
      : graph_(call.make_sparse("graph", queries, call.input("points").rows, start_of(queries))),
        workers_(call.device().workers()) {
    for (Index query = 0; query <= queries; ++query) graph_.row_offsets[query] = start_of(query);
  }

  [[nodiscard]] const Sparse& graph() const { return graph_; }

  // neighbor(i) is the query's i-th Neighbor, and holds its distance. Workers may write different queries.
  template <class NeighborAt>
  void write(Index query, int worker, const NeighborAt& neighbor) {
    const Index first = graph_.row_offsets[query];
    auto& [sorter, by_row] = workers_[worker];
    // Columns must ascend, so the places are sorted by their rows, as rows otherwise are by their distances.
    by_row.resize(graph_.row_offsets[query + 1] - first);
    for (std::int32_t i = 0; i < std::ssize(by_row); ++i) by_row[i] = Neighbor::at(neighbor(i).row(), i, 0);
    Index entry = first;
    for (const Neighbor& place : sorter.sort(by_row)) {
      const Neighbor found = neighbor(place.row());
      graph_.column_indices[entry] = found.row();
      graph_.values[entry++] = found.reduced();
    }
  }

 private:
  struct Worker {
    NeighborSorter sorter;
    std::vector<Neighbor> by_row;
  };

  Sparse graph_;
  std::vector<Worker> workers_;
};

}  // namespace trivet::kernels
