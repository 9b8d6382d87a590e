#include "trivet/runner.hpp"

#include <algorithm>

#include "core/base/wording.hpp"
#include "core/output/record.hpp"
#include "core/output/saver.hpp"
#include "core/output/summary.hpp"
#include "core/plugin/affinity.hpp"

namespace trivet {
namespace {

template <class Item>
const Item& item_named(const std::map<std::string, Item>& items, const std::string& name, const char* noun) {
  if (const auto found = items.find(name); found != items.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& item : items) names.push_back(item.first);
  throw BadInput(std::string("the run made no ") + noun + " \"" + name + "\". " +
                 core::suggestion(name, names));
}

void lend(core::Pipeline& pipeline, const std::string& name, const trivet_value& array) {
  const auto input = std::ranges::find(pipeline.inputs, name, &core::Section::name);
  if (input == pipeline.inputs.end()) core::refuse(pipeline.file, "it has no input \"" + name + "\".");
  if (array.kind != TRIVET_VECTOR && array.kind != TRIVET_MATRIX && array.kind != TRIVET_SQUARE)
    core::refuse(name, "a table, condensed distances or a sparse matrix cannot be given as an Array.");
  std::erase_if(input->settings, [](const core::Setting& setting) { return setting.name == "path"; });
  core::Value value{.dtype = array.dtype,
                    .rows = array.rows,
                    .columns = array.columns,
                    .data = {array.data, [](void* /*borrowed*/) {}},
                    .row_stride = array.row_stride,
                    .column_stride = array.column_stride};
  if (array.column_names != nullptr)
    value.column_names.assign(array.column_names, array.column_names + array.columns);
  input->value = std::move(value);
}

}  // namespace

struct Results::State {
  std::shared_ptr<core::Host> host;  // which the result points into
  core::RunResult result;
  std::map<std::string, core::LentValue> outputs;
  std::map<std::string, Scalar> figures;
};

const trivet_value& Results::output(const std::string& name) const {
  return item_named(state_->outputs, name, "output").abi();
}

Scalar Results::figure(const std::string& name) const { return item_named(state_->figures, name, "figure"); }
std::string Results::summary() const { return core::summarise(state_->result); }
std::string Results::record() const { return core::to_json(state_->result); }

Runner::Runner(std::vector<std::filesystem::path> plugin_folders)
    : host_(std::make_shared<core::Host>(std::move(plugin_folders))) {}

Results Runner::run(const std::filesystem::path& pipeline, const RunSettings& settings) const {
  const core::Unpinned while_running;
  core::Pipeline stated = core::read_pipeline(pipeline);
  for (const std::string& assignment : settings.set) core::apply_override(stated, assignment);
  for (const auto& [name, array] : settings.inputs) lend(stated, name, array.raw());
  const auto state = std::make_shared<Results::State>();
  state->host = host_;
  state->result = core::run(core::make_plan(stated, host_->catalog()), *host_,
                            {.out = settings.out, .extras = core::Extras::kAll, .stop = settings.stop});
  for (const core::StepResult& step : state->result.steps) {
    for (const auto& [name, data] : step.outputs) state->outputs.try_emplace(data.name, data.value());
    for (const auto& [name, figure] : step.figures) state->figures.emplace(step.name + "." + name, figure);
  }
  return Results(state);
}

}  // namespace trivet
