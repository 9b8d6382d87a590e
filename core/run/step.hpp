// Runs one step, or prepares for many runs of it.
#pragma once

#include "core/binding/workspace.hpp"
#include "core/run/host.hpp"
#include "core/run/options.hpp"
#include "core/run/result.hpp"

namespace trivet::core {

// What repeated runs of one step share. Threads may share it, and the host must outlive it.
struct PreparedStep {
  HeldInputs inputs;
  std::string backend;
  int threads = 1;
  int device = 0;
  std::shared_ptr<void> state;  // the plugin's, such as an index; null if it keeps none
};

PreparedStep prepare_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                          const RunOptions& options);

// Throws what the serial plugin's estimate refuses, if the step waits for no other.
void check_shapes(const Plan& plan, const StepPlan& step, Workspace& workspace, Catalog& catalog,
                  const RunOptions& options);

// The plugin's errors come out with the user's file, line and column. The outputs are not added to
// `workspace`.
StepResult run_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                    const RunOptions& options);

}  // namespace trivet::core
