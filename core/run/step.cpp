#include "core/run/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/run/backend_choice.hpp"
#include "core/run/sharing.hpp"

namespace trivet::core {
namespace {

bool is_summarised(const Output& output, const StepPlan& step) {
  const trivet_role role = output.role;
  if (role == TRIVET_ROLE_PER_VALUE)
    return output.refers_to.empty() || step.first_given(output.refers_to) != nullptr;
  return is_clusters(role) || role == TRIVET_ROLE_CENTERS || role == TRIVET_ROLE_CURVE ||
         role == TRIVET_ROLE_CONFUSION || role == TRIVET_ROLE_SPECTRUM;
}

bool is_extra(const Output& output, const StepPlan& step, Extras extras) {
  if (extras == Extras::kAll) return !is_on_request(output.role);
  if (extras >= Extras::kSummary && is_summarised(output, step)) return true;
  return extras == Extras::kReport &&
         (output.role == drawn_tree(*step.declaration) || output.role == TRIVET_ROLE_CLASSES);
}

std::set<std::string> wanted_outputs(const Plan& plan, const StepPlan& step, const RunOptions& options) {
  std::set<std::string> wanted;
  const auto want = [&](const Reference& reference) {
    if (reference.source == step.name) wanted.insert(reference.part);
  };
  for (const StepPlan& other : plan.steps) {
    for (const Argument& argument : other.arguments) want(argument.reference);
  }
  for (const OutputPlan& file : plan.outputs) std::ranges::for_each(file.parts, want);
  const std::vector<Output>& outputs = step.declaration->outputs;
  // Centers are written with their clusters' sizes.
  const bool sizes = std::ranges::any_of(outputs, [&](const Output& output) {
    return output.role == TRIVET_ROLE_CENTERS && wanted.contains(output.name);
  });
  for (const Output& output : outputs) {
    if (is_extra(output, step, options.extras) || options.outputs.contains(step.name + "." + output.name) ||
        (sizes && is_clusters(output.role)))
      wanted.insert(output.name);
  }
  return wanted;
}

std::string place_of(const Place& place, const StepPlan& step, const std::vector<Binding>& inputs) {
  if (const Binding* input = find_named(inputs, place.subject)) return input->locate(place.row, place.column);
  const auto given = step.parameters.places.find(place.subject);
  return given != step.parameters.places.end() ? given->second : placed(step.place, step.name);
}

std::vector<std::pair<std::string, double>> with_start(double start, const Outcome& outcome) {
  std::vector<std::pair<std::string, double>> phases{{"start", start}, {"transfer", 0}};
  for (const auto& phase : outcome.phases) {
    const auto same = std::ranges::find(phases, phase.first, &std::pair<std::string, double>::first);
    if (same == phases.end()) {
      phases.push_back(phase);
    } else {
      same->second += phase.second;
    }
  }
  return phases;
}

// A plugin that is not distributed runs on the leader alone.
Outcome run_on_ranks(const AlgorithmPlugin& plugin, const Request& request, const trivet_device& device,
                     const Ranks& ranks) {
  if (plugin.declaration.distributed) return run(plugin, request, device);
  Outcome outcome = ranks.leads() ? run(plugin, request, device) : Outcome();
  share(ranks.communicator(), outcome.outputs);
  return outcome;
}

// Gives the time that went into opening the device before the step began.
double invoke(const Plan& plan, const StepPlan& step, Host& host, const RunOptions& options,
              const files::Control& control, StepResult& result) {
  Outcome outcome;
  BackendChoice choice =
      on_best_backend(plan, step, request_for(plan, step, result.inputs, options), host, options, Runs::kOne,
                      [&](const BackendChoice& on, const Request& request) {
                        outcome = run_on_ranks(*on.plugin, request, host.open(on.device), host.ranks());
                      });
  const double start = host.claim_start_seconds(choice.device);
  result.plugin = choice.plugin->file;
  result.backend = choice.device.backend;
  result.device = host.open(choice.device).description;
  result.outputs = adopt_outputs(step, result.inputs, outcome.outputs, control);
  result.figures = std::move(outcome.figures);
  result.phases = with_start(start, outcome);
  result.notes = std::move(choice.notes);
  result.notes.insert(result.notes.end(), outcome.notes.begin(), outcome.notes.end());
  return choice.was_open ? start : 0;
}

// A gap in an input that varies and is paired with others takes a row from those too, so no state fits all
// runs.
bool has_fixed_rows(const Declaration& declaration) {
  return std::ranges::none_of(declaration.inputs, [](const Input& input) {
    return (input.flags & TRIVET_VARIES) != 0 && !input.rows_of.empty();
  });
}

}  // namespace

Request request_for(const Plan& plan, const StepPlan& step, const std::vector<Binding>& inputs,
                    const RunOptions& options) {
  Request request{.parameters = step.parameters.values, .wanted = wanted_outputs(plan, step, options)};
  for (const Binding& input : inputs) request.inputs.emplace(input.name, input.value);
  request.progress = [&](const char* stage, double done, double total) {
    if (stage != nullptr && options.progress) options.progress(step.name, stage, done, total);
    return options.stop && options.stop();
  };
  return request;
}

void in_users_terms(const StepPlan& step, const std::vector<Binding>& inputs,
                    const std::function<void()>& work) {
  try {
    work();
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    throw Error(error.status(), placed(place_of(error.place(), step, inputs), error.what()));
  }
}

PreparedStep prepare_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                          const RunOptions& options) {
  const std::vector<Binding> inputs = workspace.bind(step);
  PreparedStep prepared{
      .inputs = workspace.hold(step), .threads = threads_of(plan), .device = options.device};
  in_users_terms(step, inputs, [&] {
    on_best_backend(plan, step, request_for(plan, step, inputs, options), host, options, Runs::kMany,
                    [&](const BackendChoice& on, const Request& request) {
                      prepared.backend = on.device.backend;
                      if (has_fixed_rows(*step.declaration))
                        prepared.state = prepare(*on.plugin, request, host.open(on.device));
                    });
  });
  return prepared;
}

StepResult run_step(const Plan& plan, const StepPlan& step, Workspace& workspace, Host& host,
                    const RunOptions& options) {
  files::check_stop(workspace.control());
  const Stopwatch stopwatch;
  StepResult result{.name = step.name,
                    .declaration = step.declaration,
                    .parameters = step.parameters.values,
                    .inputs = workspace.bind(step)};
  in_users_terms(step, result.inputs,
                 [&] { result.seconds = invoke(plan, step, host, options, workspace.control(), result); });
  result.seconds += stopwatch.seconds();
  return result;
}

}  // namespace trivet::core
