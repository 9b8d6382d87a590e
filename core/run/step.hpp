// Runs one step, or prepares for many runs of it.
#pragma once

#include "core/binding/workspace.hpp"
#include "core/plugin/invocation.hpp"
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

// What any backend is asked for the step.
Request request_for(const Plan& plan, const StepPlan& step, const std::vector<Binding>& inputs,
                    const RunOptions& options);

// Gives the errors of `work` the user's file, line and column.
void in_users_terms(const StepPlan& step, const std::vector<Binding>& inputs,
                    const std::function<void()>& work);

// The plugin's errors come out with the user's file, line and column. The outputs are not added to
// `workspace`.
StepResult run_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                    const RunOptions& options);

}  // namespace trivet::core
