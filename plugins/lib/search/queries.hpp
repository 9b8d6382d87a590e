// What the drivers that search share: their inputs `points` and `queries`, and the checks on them.
#pragma once

#include <optional>

#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// The input `queries`, if it was given. Throws BadInput unless it has the columns of the input `points`.
std::optional<Points> read_queries(const Call& call);

// Throws BadInput unless each query has k neighbours among `rows` rows, which `kind` names in the message.
void check_neighbor_count(Index k, Index rows, bool leaves_own_row_out, const char* kind = "rows");

// The greatest of the ranks' shares of some queries.
inline Index queries_per_rank(const Call& call, Index queries) {
  return (queries + call.communicator().ranks() - 1) / call.communicator().ranks();
}

// The search that falls to one rank, from the shapes of the inputs.
SearchShape search_shape(const Call& call, Index k);

// Turns reduced distances into the metric's distances.
void to_distances(const Device& device, Metric metric, std::span<double> reduced);

}  // namespace trivet::kernels
