#include "core/cli/running.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/output_file.hpp"
#include "core/base/wording.hpp"
#include "core/cli/terminal.hpp"
#include "core/output/record.hpp"
#include "core/output/saver.hpp"
#include "core/output/summary.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/report/page.hpp"

namespace trivet::cli {
namespace {

core::Plan plan_with_flags(core::Pipeline pipeline, const CommandLine& line, core::Host& host) {
  for (const char* key : {"backend", "threads"}) {
    if (line.has(key)) pipeline.run.set(core::flag_setting(key, line.all(key), spell_flag(key)));
  }
  for (const std::string& assignment : line.all("set")) core::apply_override(pipeline, assignment);
  for (const std::string& assignment : line.all("save")) core::add_save(pipeline, assignment);
  core::Plan plan = core::make_plan(pipeline, host.catalog());
  if (host.ranks().count() == 1) return plan;
  plan.threads = plan.threads.value_or(host.ranks().share_of_cores());
  for (const core::InputPlan& input : plan.inputs) {
    if (input.path == "-") core::refuse(input.place, "standard input reaches only one rank. Give a file.");
  }
  return plan;
}

core::RunOptions options_of(const CommandLine& line) {
  core::RunOptions options;
  if (line.has("out")) options.out = line.all("out").front();
  if (line.has("memory")) options.memory = parse_bytes(line.all("memory").front(), "--memory");
  if (line.has("device")) {
    const Parameter ordinal{.name = "device", .least = 0, .most = std::numeric_limits<int>::max()};
    const auto values =
        core::checked_values(ordinal, core::flag_setting("device", line.all("device"), "--device"));
    options.device = static_cast<int>(std::get<Index>(values.front()));
  }
  if (!line.has("json") && !line.has("quiet")) options.extras = core::Extras::kSummary;
  if (line.has("report")) options.extras = core::Extras::kReport;
  stop_on_interrupt(options);
  return options;
}

// Calls `work` under a progress bar, then prints what it gives.
template <class Work>
auto perform(Work work, const core::Plan& plan, const CommandLine& line, core::Host& host) {
  core::RunOptions options = options_of(line);
  const bool piped = std::ranges::any_of(plan.outputs, [&](const core::OutputPlan& output) {
    return files::is_standard_output(options.out / output.path);
  });
  if (piped && line.has("json"))
    core::refuse("--json", "standard output already takes a saved result. Save that to a file.");
  std::optional<ProgressBar> bar;
  if (!line.has("quiet")) bar.emplace().follow(options);
  auto result = work(plan, host, options);
  bar.reset();
  if (line.has("json")) {
    print(core::to_json(result));
  } else if (!line.has("quiet")) {
    (piped ? print_aside : print)(core::summarise(result));
  }
  return result;
}

// Empty if there is none to write. Throws BadInput if it could not be written.
std::filesystem::path report_file(const core::Plan& plan, const CommandLine& line, core::Host& host) {
  if (!line.has("report") || !host.ranks().leads()) return {};
  std::filesystem::path file = line.all("report").front();
  if (file.extension() != ".html" && file.extension() != ".htm")
    core::refuse("--report", "the file's name must end in .html.");
  if (line.has("out")) file = line.all("out").front() / file;
  core::check_destination(plan, file, "--report");
  return file;
}

}  // namespace

const std::vector<Flag>& run_flags() {
  static const std::vector<Flag> flags{
      {"backend", Takes::kOne, "NAME", "auto (the default), or one that trivet devices lists"},
      {"threads", Takes::kOne, "N",
       "By default OMP_NUM_THREADS, or else every core that the process may use"},
      {"device", Takes::kOne, "N", "Which GPU, from 0"},
      {"memory", Takes::kOne, "SIZE", "What a step may use beyond its inputs, such as 4GB"},
      {"set", Takes::kSeveral, "NAME.KEY=VALUE", "Changes a key of a step or an input"},
      {"save", Takes::kSeveral, "OUTPUT=FILE",
       "Writes .csv, .tsv, .npy, .mtx or .npz; A,B=FILE puts two side by side"},
      {"out", Takes::kOne, "DIR", "The folder of the files written"},
      {"report", Takes::kOne, "FILE.html", "Writes a page with the run's steps and plots"},
      {"mpi", Takes::kNothing, "", "Shares the run among the ranks that mpirun or srun started"},
      {"plugin_dir", Takes::kSeveral, "DIR", "Looks for plugins here first"},
      {"print_pipeline", Takes::kNothing, "", "Prints the run as a pipeline file instead"},
      {"quiet", Takes::kNothing, "", "Prints nothing but errors"},
      {"json", Takes::kNothing, "", "Prints the run record instead of the summary"}};
  return flags;
}

int run_pipeline(core::Pipeline pipeline, const CommandLine& line, core::Host& host) {
  const core::Plan plan = plan_with_flags(std::move(pipeline), line, host);
  if (line.has("print_pipeline")) {
    print(core::to_toml(plan));
  } else {
    const std::filesystem::path report = report_file(plan, line, host);
    const auto run = [&](const core::Plan& checked, core::Host& on, const core::RunOptions& options) {
      core::RunResult result = core::run(checked, on, options);
      if (!report.empty()) {
        report::write(checked, result, report);
        result.written.push_back(report);
      }
      return result;
    };
    perform(run, plan, line, host);
  }
  return 0;
}

int check_pipeline(core::Pipeline pipeline, const CommandLine& line, core::Host& host) {
  const core::Plan plan = plan_with_flags(std::move(pipeline), line, host);
  report_file(plan, line, host);
  core::check(plan, host, options_of(line));
  if (line.has("print_pipeline")) {
    print(core::to_toml(plan));
  } else if (!line.has("quiet") && !line.has("json")) {
    print(fmt::format(
        "{} is sound: {}, {}, {}.\n", plan.file.string(), core::counted(std::ssize(plan.inputs), "input"),
        core::counted(std::ssize(plan.steps), "step"), core::counted(std::ssize(plan.outputs), "output")));
  }
  return 0;
}

int compare_backends(core::Pipeline pipeline, const CommandLine& line, core::Host& host) {
  for (const char* name : {"backend", "save", "report", "print_pipeline"}) {
    if (line.has(name)) core::refuse(spell_flag(name), "compare runs on every backend, and writes nothing.");
  }
  if (host.ranks().count() > 1) core::refuse("--mpi", "compare runs in one process.");
  const core::Plan plan = plan_with_flags(std::move(pipeline), line, host);
  return perform(core::compare, plan, line, host).agrees() ? 0 : kExitFailed;
}

}  // namespace trivet::cli
