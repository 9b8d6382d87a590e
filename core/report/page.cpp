#include "core/report/page.hpp"

#include <algorithm>

#include "core/base/output_file.hpp"
#include "core/output/record.hpp"
#include "core/report/plots.hpp"
#include "core/run/machine.hpp"

namespace trivet::report {
namespace {

using core::Binding;
using core::Json;
using core::StepResult;

constexpr Index kMostNames = 30;  // of the columns that an input used

Json describe(const Binding& input, const Disclosure& disclosure) {
  Json json{{"name", input.name},
            {"from", input.data.name},
            {"rows", input.value.rows},
            {"columns", input.value.columns},
            {"dropped", input.rows.origin->rows - input.rows.size()}};
  if (!input.data.table->has_header || disclosure.is_private(input)) return json;
  for (const Index column :
       std::span(input.columns.used).first(std::min(std::ssize(input.columns.used), kMostNames)))
    json["used"].push_back(short_text(input.data.table->column_name(column)));
  return json;
}

Json describe(std::span<const StepResult> steps, const Disclosure& disclosure) {
  const StepResult& step = steps.back();
  const bool is_private = disclosure.is_private(step);
  Json json{{"name", step.name},
            {"algorithm", step.declaration->name},
            {"backend", step.backend},
            {"device", step.device},
            {"seconds", step.seconds},
            {"notes", step.notes},
            {"plots", plots_of(steps, disclosure)}};
  if (is_private)
    json["notes"] =
        Json::array({"This step draws on an excluded column, so whatever could show that is left out."});
  for (const char* key : {"phases", "figures", "parameters", "inputs"}) json[key] = Json::array();
  for (const auto& [name, seconds] : step.phases) json["phases"].push_back(Json::array({name, seconds}));
  for (const auto& [name, figure] : step.figures) {
    if (!is_private || !std::holds_alternative<std::string>(figure))
      json["figures"].push_back(Json::array({name, figure}));
  }
  for (const auto& [name, values] : step.parameters) {
    if (core::applies(name, step)) json["parameters"].push_back(Json::array({name, values}));
  }
  for (const Binding& input : step.inputs) json["inputs"].push_back(describe(input, disclosure));
  return json;
}

// What assets/page.js builds the page from. It holds nothing that the page does not show.
std::string page_data(const core::Plan& plan, const core::RunResult& result) {
  const Disclosure disclosure(plan, result);
  Json run{
      {"title", result.pipeline.empty() ? result.steps.front().name : result.pipeline.filename().string()},
      {"version", core::version()},
      {"ranks", result.ranks},
      {"seconds", result.seconds},
      {"peak_bytes", core::peak_memory()}};
  for (std::size_t count = 1; count <= result.steps.size(); ++count)
    run["steps"].push_back(describe(std::span(result.steps).first(count), disclosure));
  return run.dump();
}

// Only "<" can end a script element, and in JSON it occurs only in strings, where it has another spelling.
std::string for_script(const std::string& json) {
  std::string safe;
  for (const char c : json) safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

}  // namespace

void write(const core::Plan& plan, const core::RunResult& result, const std::filesystem::path& file) {
  constexpr std::string_view kMark = "{{data}}";
  const std::string_view page = page_template();
  const std::size_t mark = page.find(kMark);
  files::OutputFile draft(file);
  draft.write(page.substr(0, mark));
  draft.write(for_script(page_data(plan, result)));
  draft.write(page.substr(mark + kMark.size()));
  draft.commit();
}

}  // namespace trivet::report
