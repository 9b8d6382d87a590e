// Makes those of the outputs `pairs` and `graph` that are wanted, once each query's count is known.
#pragma once

#include <optional>
#include <vector>

#include "plugins/lib/search/graph_output.hpp"

namespace trivet::radius_neighbors {

class PairWriter {
 public:
  using List = std::span<const kernels::Neighbor>;

  PairWriter(const Call& call, std::span<const Index> counts);

  // Workers call it at once, for this rank's share of the queries.
  void write(Index query, List list, int worker);
  // Then every rank calls this, and gets what the others wrote.
  void complete();

 private:
  // A search meets the queries in their order in space, so each short list goes to cache lines of its own.
  // They wait until there are enough to fetch those together.
  struct alignas(64) Waiting {
    std::vector<Index> queries;
    std::vector<kernels::Neighbor> lists;
  };

  void write_waiting(int worker);
  void write_now(Index query, List list, int worker);

  const Call& call_;
  kernels::Buffer<Index> starts_;  // of each query's pairs, and the end of the last
  std::optional<kernels::GraphWriter> graph_;
  std::span<Index> rows_;
  std::span<double> distances_;
  std::vector<Waiting> waiting_;  // for each worker
};

}  // namespace trivet::radius_neighbors
