#include "core/run/compare.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/wording.hpp"
#include "core/data/gather.hpp"
#include "core/plugin/agreement.hpp"
#include "core/run/backend_choice.hpp"
#include "core/run/run.hpp"
#include "core/run/step.hpp"

namespace trivet::core {
namespace {

// Centers are compared by their rows.
Outcome outcome_of(const StepResult& result) {
  Outcome outcome{.figures = result.figures};
  for (const auto& [name, data] : result.outputs)
    outcome.outputs.emplace(name, data.centers ? vector_of(data.centers->rows) : data.value());
  return outcome;
}

std::vector<std::string> usable_backends(const Plan& plan, Host& host, const RunOptions& options,
                                         Comparison& comparison) {
  std::vector<std::string> usable;
  for (const std::string& backend : host.catalog().backends()) {
    try {
      const bool accelerator = host.catalog().backend(backend).abi.host_memory == 0;
      host.open({backend, accelerator ? options.device : 0, threads_of(plan)});
      usable.push_back(backend);
    } catch (const BadInput& error) {
      comparison.unusable.push_back(placed(backend, error.what()));
    }
  }
  return usable;
}

// Gives the first backend's result. A failure there ends the comparison, as it would a run.
StepResult compare_step(const Plan& plan, StepPlan step, const std::vector<std::string>& backends,
                        Workspace& workspace, Host& host, const RunOptions& options, Comparison& comparison) {
  std::optional<StepResult> first;
  for (const std::string& backend : backends) {
    Trial trial{step.name, backend};
    try {
      if (host.catalog().pair(step.declaration->name, backend) == nullptr) continue;
      step.backend.name = backend;
      RunOptions own = options;
      if (host.catalog().backend(backend).abi.host_memory != 0) own.device = 0;
      const StepResult result = run_step(plan, step, workspace, host, own);
      if (!first) first = result;
      trial.device = result.device;
      trial.seconds = result.seconds - result.phases.front().second;
      Agreement agreement = agreement_of(*step.declaration, outcome_of(*first), outcome_of(result));
      trial.differences = std::move(agreement.differences);
      trial.identical = agreement.identical;
    } catch (const Error& error) {
      if (!first || error.status() == TRIVET_STOPPED) throw;
      trial.failure = error.what();
    }
    comparison.trials.push_back(std::move(trial));
  }
  if (!first) refuse(step.place, fmt::format("no backend can run {} here.", step.name));
  return *first;
}

}  // namespace

bool Comparison::agrees() const {
  return std::ranges::all_of(
      trials, [](const Trial& trial) { return trial.differences.empty() && trial.failure.empty(); });
}

Comparison compare(const Plan& plan, Host& host, RunOptions options) {
  options.extras = Extras::kAll;
  Comparison comparison;
  Workspace workspace(plan, file_control(plan, options));
  const std::vector<std::string> backends = usable_backends(plan, host, options, comparison);
  for (const StepPlan& step : plan.steps) {
    const StepResult first = compare_step(plan, step, backends, workspace, host, options, comparison);
    for (const auto& [name, output] : first.outputs) workspace.add(output);
  }
  return comparison;
}

}  // namespace trivet::core
