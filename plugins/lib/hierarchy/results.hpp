// What every agglomerative step gives: the outputs `labels` and `tree`, and the figures `clusters` and
// `weight`.
#pragma once

#include "plugins/lib/distance/metric.hpp"
#include "plugins/lib/hierarchy/edges.hpp"
#include "trivet/call.hpp"

namespace trivet::hierarchy {

// `merges` is a forest on `rows` rows, weighted by reduced distances. The tree holds all of it, and the rest
// follows from its least `most` edges. Returns those, weighted by distances. They are in order if `sorts`.
Edges write_results(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most,
                    bool sorts);
// The same, with the edges in the order in which they are given.
Edges write_results_in_order(const Call& call, Index rows, kernels::Metric metric, Edges merges, Index most);

}  // namespace trivet::hierarchy
