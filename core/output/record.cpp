#include "core/output/record.hpp"

#include <algorithm>

#include "core/base/json.hpp"
#include "core/run/machine.hpp"

namespace trivet::core {
namespace {

Json size_of(const Value& value) {
  Json json{{"rows", value.rows}, {"columns", value.columns}};
  if (value.kind == TRIVET_SPARSE) json["entries"] = value.entries;
  return json;
}

Json json_of(const Binding& input) {
  Json json = size_of(input.value);
  json["from"] = input.data.name;
  json["dropped_rows"] = input.rows.origin->rows - input.rows.size();
  const files::Table& table = *input.data.table;
  if (table.has_header) {
    for (const Index column : input.columns.used) json["used"].push_back(table.column_name(column));
  }
  for (const LeftOut& left : input.columns.left_out)
    json["left_out"].push_back({{"column", table.column_name(left.column)}, {"reason", left.reason}});
  if (!input.notes.empty()) json["notes"] = input.notes;
  return json;
}

Json json_of(const StepResult& step) {
  Json json{{"name", step.name},     {"algorithm", step.declaration->name}, {"backend", step.backend},
            {"device", step.device}, {"plugin", step.plugin.string()},      {"seconds", step.seconds}};
  for (const char* key : {"phases", "figures", "parameters", "inputs"}) json[key] = Json::object();
  for (const auto& [name, seconds] : step.phases) json["phases"][name] = seconds;
  for (const auto& [name, figure] : step.figures) json["figures"][name] = figure;
  for (const auto& [name, values] : step.parameters) {
    if (!applies(name, step)) continue;
    json["parameters"][name] = values.size() == 1 ? Json(values.front()) : Json(values);
  }
  for (const Binding& input : step.inputs) json["inputs"][input.name] = json_of(input);
  json["notes"] = step.notes;
  return json;
}

std::string dump(const Json& json) { return json.dump(2) + '\n'; }

}  // namespace

bool has_points(const Binding& input, const StepResult& step) {
  const trivet_form form = std::ranges::find(step.declaration->inputs, input.name, &Input::name)->form;
  return form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE;
}

bool applies(const std::string& parameter, const StepResult& step) {
  const auto replaces_points = [&](const Binding& input) {
    return !has_columns(input.value) || input.form == TRIVET_FORM_TREE;
  };
  return parameter != "metric" || std::ranges::none_of(step.inputs, replaces_points) ||
         std::ranges::any_of(step.inputs, [&](const Binding& input) { return has_points(input, step); });
}

std::string to_json(const RunResult& result) {
  Json json{{"version", version()},
            {"abi_version", TRIVET_ABI_VERSION},
            {"threads", result.threads},
            {"ranks", result.ranks}};
  if (!result.pipeline.empty()) json["pipeline"] = result.pipeline.string();
  json["inputs"] = Json::object();
  for (const Data& input : result.inputs) {
    Json& entry = json["inputs"][input.name] = size_of(input.value());
    entry["path"] = input.table->name;
    entry["notes"] = input.table->notes;
  }
  for (const StepResult& step : result.steps) json["steps"].push_back(json_of(step));
  json["written"] = Json::array();
  for (const auto& path : result.written) json["written"].push_back(path.string());
  json["read_seconds"] = result.read_seconds;
  json["write_seconds"] = result.write_seconds;
  json["seconds"] = result.seconds;
  json["peak_bytes"] = peak_memory();
  return dump(json);
}

std::string to_json(const StepResult& step) { return dump(json_of(step)); }

std::string to_json(const Comparison& comparison) {
  Json json{{"version", version()}, {"agree", comparison.agrees()}, {"unusable", comparison.unusable}};
  for (const Trial& trial : comparison.trials) {
    Json entry{{"step", trial.step}, {"backend", trial.backend}};
    if (trial.failure.empty()) {
      entry["device"] = trial.device;
      entry["seconds"] = trial.seconds;
      entry["identical"] = trial.identical;
      entry["differences"] = trial.differences;
    } else {
      entry["failure"] = trial.failure;
    }
    json["trials"].push_back(std::move(entry));
  }
  return dump(json);
}

}  // namespace trivet::core
