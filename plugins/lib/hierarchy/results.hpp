// Turns the merges into the step's outputs and figures.
#pragma once

#include "plugins/lib/distance/metric.hpp"
#include "plugins/lib/hierarchy/edges.hpp"
#include "trivet/call.hpp"

namespace trivet::single_linkage {

// `merges` is a forest on `rows` rows, in any order, of which only the least `most` count.
void write_results(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most);

}  // namespace trivet::single_linkage
