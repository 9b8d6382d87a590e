// The module trivet._core: the host's pipelines and runs. trivet/_core.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "core/base/wording.hpp"
#include "core/output/record.hpp"
#include "core/output/saver.hpp"
#include "core/output/summary.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/python/frames.hpp"
#include "core/python/runner.hpp"
#include "core/python/values.hpp"
#include "core/report/page.hpp"
#include "core/run/machine.hpp"
#include "core/run/run.hpp"

namespace trivet::python {
namespace {

namespace fs = std::filesystem;
namespace nb = nanobind;
using core::Host;
using core::Pipeline;
using core::RunOptions;

// A pipeline and the options of its run, as Python puts them together.
struct Job {
  Pipeline pipeline;
  RunOptions options{.extras = core::Extras::kAll};
  fs::path report;
};

Job job_of_step(const std::string& algorithm) {
  return {{.steps = {{.name = algorithm, .settings = {{"algorithm", {algorithm}}}}}, .keywords = true}};
}

void set_key(Job& job, const std::string& key, std::vector<Scalar> values, bool list,
             const std::string& place) {
  core::apply_setting(job.pipeline, {key, std::move(values), list, false, place, place});
}

// A pipeline file names its inputs, and a step made from keywords takes any.
core::Section& input_named(Pipeline& pipeline, const std::string& name) {
  const auto found = std::ranges::find(pipeline.inputs, name, &core::Section::name);
  if (found != pipeline.inputs.end()) return *found;
  if (pipeline.keywords) return pipeline.inputs.emplace_back(core::Section{name});
  std::vector<std::string> names;
  for (const core::Section& input : pipeline.inputs) names.push_back(input.name);
  core::refuse(pipeline.file, "there is no input \"" + name + "\". " + core::suggestion(name, names));
}

void give_frame(Job& job, const std::string& name, const files::Frame& frame) {
  input_named(job.pipeline, name).value = frame;
}

void give_file(Job& job, const std::string& name, const fs::path& file) {
  core::Section& input = input_named(job.pipeline, name);
  input.value.reset();
  input.set(core::flag_setting("path", {file}, name));
}

void save(Job& job, const fs::path& file, const std::string& references) {
  job.pipeline.outputs.push_back(core::flag_setting(file, core::split(references, ','), "save"));
}

void want_only(Job& job, std::set<std::string> outputs) {
  job.options.extras = core::Extras::kNone;
  job.options.outputs = std::move(outputs);
}

core::RunResult run_and_report(const Job& job, Host& host, const RunOptions& options) {
  const core::Plan plan = core::make_plan(job.pipeline, host.catalog());
  if (job.report.empty()) return core::run(plan, host, options);
  const fs::path page = options.out / job.report;
  if (page.extension() != ".html" && page.extension() != ".htm")
    core::refuse("report", "the file's name must end in .html.");
  core::check_destination(plan, page, "report");
  RunOptions drawn = options;
  drawn.extras = std::max(options.extras, core::Extras::kReport);
  core::RunResult result = core::run(plan, host, drawn);
  report::write(plan, result, page);
  result.written.push_back(page);
  return result;
}

RunOptions stoppable(RunOptions options, const StopTest& stop) {
  options.stop = stop;
  return options;
}

// Names from files need not be UTF-8.
nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "backslashreplace"));
}

core::RunResult perform(Host& host, const Job& job) {
  core::RunResult result;
  run_aside([&](const StopTest& stop) { result = run_and_report(job, host, stoppable(job.options, stop)); });
  return result;
}

// The arguments of `trivet.Result`.
nb::tuple parts_of(const core::StepResult& step) {
  nb::dict outputs;
  for (const auto& [name, output] : step.outputs) outputs[name.c_str()] = to_python(output);
  nb::dict figures;
  for (const auto& [name, figure] : step.figures) figures[name.c_str()] = to_python(figure);
  std::vector<std::string> on_request;
  for (const Output& output : step.declaration->outputs) {
    if (core::is_on_request(output.role)) on_request.push_back(output.name);
  }
  return nb::make_tuple(step.name, outputs, figures, core::to_json(step), on_request);
}

nb::tuple run_step(Host& host, const Job& job) { return parts_of(perform(host, job).steps.front()); }

nb::tuple run_pipeline(Host& host, const Job& job) {
  const core::RunResult result = perform(host, job);
  nb::list steps;
  for (const core::StepResult& step : result.steps) steps.append(parts_of(step));
  return nb::make_tuple(steps, core::to_json(result), text_of(core::summarise(result)));
}

// A required number that may vary can wait for the calls. A plugin counts on having one, and its state serves
// any, so it gets the allowed one nearest to 0.
Pipeline with_stand_ins(Pipeline pipeline, Host& host) {
  core::Section& step = pipeline.steps.front();
  for (const Parameter& parameter : host.catalog().declaration(step.name).parameters) {
    const bool required = !parameter.fallback && (parameter.flags & TRIVET_OPTIONAL) == 0;
    if (!required || (parameter.flags & TRIVET_VARIES) == 0 ||
        core::find_named(step.settings, parameter.name) != nullptr)
      continue;
    const double number = std::max(parameter.least, std::min(0.0, parameter.most));
    if (parameter.type == TRIVET_REAL) step.set({parameter.name, {number}});
    if (parameter.type == TRIVET_INTEGER) step.set({parameter.name, {static_cast<Index>(number)}});
  }
  return pipeline;
}

void prepare(Host& host, Job& job) {
  std::shared_ptr<const core::PreparedStep> prepared;
  run_aside([&](const StopTest& stop) {
    prepared = core::prepare(core::make_plan(with_stand_ins(job.pipeline, host), host.catalog()), host,
                             stoppable(job.options, stop));
  });
  job.options.prepared = std::move(prepared);
}

void bind_job(nb::module_& module) {
  nb::class_<Job>(module, "Job")
      .def_static("of_step", job_of_step)
      .def_static("of_file", [](const fs::path& file) { return Job{core::read_pipeline(file)}; })
      .def("copy", [](const Job& job) { return job; })
      .def("set", set_key)
      .def("give_frame", give_frame)
      .def("give_file", give_file)
      .def("save", save)
      .def("want_only", want_only)
      .def("has_threads",
           [](const Job& job) { return core::find_named(job.pipeline.run.settings, "threads") != nullptr; })
      .def("set_folder", [](Job& job, const fs::path& out) { job.options.out = out; })
      .def("set_device", [](Job& job, int device) { job.options.device = device; })
      .def("set_memory", [](Job& job, Index bytes) { job.options.memory = bytes; })
      .def("set_report", [](Job& job, const fs::path& file) { job.report = file; });
}

void bind_host(nb::module_& module) {
  nb::class_<Host>(module, "Host")
      // Never destroyed: prepared steps, and threads that run on as the interpreter ends, use its devices.
      .def_static(
          "create", [](std::vector<fs::path> folders) { return new Host(std::move(folders)); },
          nb::rv_policy::reference)
      .def("algorithms", [](Host& host) { return host.catalog().algorithms(); })
      .def("backends", [](Host& host) { return host.catalog().backends(); })
      .def("default_threads", default_threads)
      .def("count_devices",
           [](Host& host, const std::string& name) { return host.catalog().backend(name).count_devices(); })
      .def("declaration",
           [](Host& host, const std::string& name) { return to_python(host.catalog().declaration(name)); })
      .def("run_step", run_step)
      .def("run_pipeline", run_pipeline)
      .def("prepare", prepare);
}

void raise_in_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const char* kind = error.status() == TRIVET_BAD_INPUT ? "BadInput" : "Failure";
    PyErr_SetObject(nb::module_::import_("trivet._errors").attr(kind).ptr(), text_of(error.what()).ptr());
  }
}

}  // namespace
}  // namespace trivet::python

NB_MODULE(_core, module) {
  namespace python = trivet::python;
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::raise_in_python);
  module.def("version", trivet::core::version);
  module.def("usable_cores", [] { return trivet::core::usable_cores(); });
  module.def("reading_options", python::describe_reading_options);
  python::bind_frames(module);
  python::bind_job(module);
  python::bind_host(module);
}
