// The data of a condensed tree's plot: its largest branches as icicles, as wide as the rows that they still
// hold.
#pragma once

#include "core/base/json.hpp"
#include "core/binding/data.hpp"

namespace trivet::report {

// Shows at most `most_branches`. A root that was chosen has no row in the table, so the caller says whether
// the step found any cluster. Null if the tree has no density above 0.
core::Json condensed_tree(const core::Data& output, bool has_clusters, Index most_branches);

}  // namespace trivet::report
