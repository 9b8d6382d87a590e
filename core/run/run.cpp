#include "core/run/run.hpp"

#include <fmt/core.h>

#include "core/base/wording.hpp"
#include "core/run/backend_choice.hpp"
#include "core/run/dry_run.hpp"
#include "core/run/machine.hpp"
#include "core/run/step.hpp"

namespace trivet::core {
namespace {

void check_inputs_exist(const Plan& plan, const HeldInputs& held = {}) {
  for (const InputPlan& input : plan.inputs) {
    if (held.sources.contains(input.name)) continue;
    std::error_code unknown;  // reading will say why
    if (input.value || input.path == "-" || std::filesystem::exists(input.path, unknown) || unknown) continue;
    std::vector<std::string> siblings;
    const std::filesystem::path folder = input.path.parent_path();
    for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, unknown))
      siblings.push_back(entry.path().filename());
    const std::string nearest = suggestion(input.path.filename().string(), siblings);
    refuse(input.place, fmt::format("there is no file {}.{}", input.path.string(),
                                    nearest.ends_with('?') ? " " + nearest : ""));
  }
}

void check_suits(const PreparedStep& prepared, const Plan& plan, const RunOptions& options) {
  if (plan.steps.size() == 1 && threads_of(plan) == prepared.threads && options.device == prepared.device)
    return;
  throw BadInput("a prepared step runs alone, with the threads and the device that it was prepared with.");
}

}  // namespace

files::Control file_control(const Plan& plan, const RunOptions& options) {
  return {.threads = threads_of(plan), .memory_bytes = recently_available_memory(), .stop = options.stop};
}

RunResult run(const Plan& plan, Host& host, const RunOptions& options, Sink& sink) {
  const Stopwatch whole;
  if (options.prepared) check_suits(*options.prepared, plan, options);
  HeldInputs held = options.prepared ? options.prepared->inputs : HeldInputs();
  check_inputs_exist(plan, held);
  open_named_backends(plan, host, options);
  check_backend_serves(plan, host.catalog());
  const Stopwatch reading;
  Workspace workspace(plan, file_control(plan, options), std::move(held));
  sink.check_contents(workspace);
  RunResult result{.pipeline = plan.file,
                   .threads = threads_of(plan),
                   .ranks = host.ranks().count(),
                   .inputs = workspace.inputs(),
                   .read_seconds = reading.seconds()};
  std::exception_ptr first_unwritten;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    result.steps.push_back(run_step(plan, plan.steps[index], workspace, host, options));
    for (const auto& [name, output] : result.steps.back().outputs) workspace.add(output);
    const Stopwatch writing;
    try {
      sink.write_after(index, workspace);
    } catch (const BadInput&) {
      // Such as an output that the step did not make, which must not cost the later steps' files.
      if (!first_unwritten) first_unwritten = std::current_exception();
    }
    result.write_seconds += writing.seconds();
  }
  if (first_unwritten) std::rethrow_exception(first_unwritten);
  result.seconds = whole.seconds();
  return result;
}

std::shared_ptr<const PreparedStep> prepare(const Plan& plan, Host& host, const RunOptions& options) {
  if (plan.steps.size() != 1) throw BadInput("only a pipeline of one step can be prepared.");
  check_inputs_exist(plan);
  open_named_backends(plan, host, options);
  check_backend_serves(plan, host.catalog());
  Workspace workspace(plan, file_control(plan, options));
  return std::make_shared<PreparedStep>(prepare_step(plan, plan.steps.front(), workspace, host, options));
}

void check(const Plan& plan, Host& host, const RunOptions& options, const Sink& sink) {
  check_inputs_exist(plan);
  check_backend_serves(plan, host.catalog());
  Workspace workspace(plan, file_control(plan, options));
  sink.check_contents(workspace);
  dry_run(plan, workspace, host, options);
}

}  // namespace trivet::core
