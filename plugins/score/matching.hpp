// The assignment of clusters to classes under which most rows agree, by the Hungarian method on a sparse
// table: each class in turn takes a label along a shortest augmenting path (Jonker and Volgenant 1987).
#pragma once

#include <optional>

#include "plugins/score/contingency.hpp"
#include "trivet/call.hpp"

namespace trivet::score {

// The most rows that agree when each predicted label is given to at most one true class, and the reverse.
// Nothing if that takes more than about `most_visits` to cells: unrelated labels can take quadratically many.
std::optional<Index> best_matching(const Contingency& table, const Call& call, Index most_visits);

}  // namespace trivet::score
