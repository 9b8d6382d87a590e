// Runs one step.
#pragma once

#include "core/run/host.hpp"
#include "core/run/options.hpp"
#include "core/run/result.hpp"
#include "core/run/workspace.hpp"

namespace trivet::core {

// The plugin's errors come out with the user's file, line and column. The outputs are not added to
// `workspace`.
StepResult run_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                    const RunOptions& options);

}  // namespace trivet::core
