// What the steps that search share: their inputs `points` and `queries`, the checks on them, and their cost.
#pragma once

#include <optional>

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// The input `points`, with no copy of its rows where their layout allows.
Points read_points(const Call& call);
// The input `queries`, if it was given. Throws BadInput unless it has the columns of the input `points`.
std::optional<Points> read_queries(const Call& call);

// Throws BadInput if the input `name` has no rows, or more than kMostIndexedRows.
void check_row_count(Index rows, const char* name);
// Throws BadInput unless each query has k neighbours among `rows` rows, which `kind` names in the message.
void check_neighbor_count(Index k, Index rows, bool leaves_own_row_out, const char* kind = "rows");

// The parameter `radius`, for a declaration, and its value. Throws BadInput unless it is finite.
Parameter radius_parameter(std::string help);
double read_radius(const Call& call);

// The greatest of the ranks' shares of some queries.
inline Index queries_per_rank(const Call& call, Index queries) {
  return (queries + call.communicator().ranks() - 1) / call.communicator().ranks();
}

// The search that falls to one rank, from the shapes of the inputs. Throws BadInput if those rule it out.
SearchShape search_shape(const Call& call, Index k);
// The engine's estimate, with the memory that read_points() and read_queries() take.
Estimate search_cost(const Call& call, const SearchEngine& engine, const SearchShape& shape);

}  // namespace trivet::kernels
