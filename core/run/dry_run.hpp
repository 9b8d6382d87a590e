// Takes a pipeline's steps through their plugins' estimates without running one, for `trivet check`.
//
// A step that waits for another gets stand-ins: values of the shapes that the earlier estimate foretold,
// whose cells are all 0. Where a shape is unknown, the steps that take it go unchecked.
#pragma once

#include "core/binding/workspace.hpp"
#include "core/run/host.hpp"
#include "core/run/options.hpp"

namespace trivet::core {

// Throws what a run would, as far as shapes tell: a parameter that does not suit them, a step that does not
// fit in memory, or an output that is needed and will not be made.
void dry_run(const Plan& plan, Workspace& workspace, Host& host, const RunOptions& options);

}  // namespace trivet::core
