#include "core/pipeline/pipeline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

std::size_t equals_sign_in(const std::string& assignment, const std::string& place, const char* example) {
  const std::size_t at = assignment.find('=');
  if (at == std::string::npos || at == 0 || at + 1 == assignment.size())
    refuse(place, fmt::format("this takes NAME=VALUE, as in {}.", example));
  return at;
}

}  // namespace

Section& section_named(Pipeline& pipeline, const std::string& name, const std::string& place) {
  for (auto* sections : {&pipeline.steps, &pipeline.inputs}) {
    const auto found = std::ranges::find(*sections, name, &Section::name);
    if (found != sections->end()) return *found;
  }
  refuse(place, fmt::format("there is no step or input {}. {}", files::excerpt(name),
                            suggestion(name, names_of(pipeline.inputs, names_of(pipeline.steps)))));
}

void Section::set(Setting setting) {
  std::erase_if(settings, [&](const Setting& earlier) { return earlier.name == setting.name; });
  settings.push_back(std::move(setting));
}

Setting flag_setting(const std::string& name, const std::vector<std::string>& texts,
                     const std::string& flag) {
  return {name, {texts.begin(), texts.end()}, texts.size() > 1, true, flag, flag};
}

void apply_setting(Pipeline& pipeline, Setting setting) {
  std::string& key = setting.name;
  Section* section = &pipeline.run;
  if (const std::size_t dot = key.find('.'); dot != std::string::npos) {
    section = &section_named(pipeline, key.substr(0, dot), setting.name_place);
    key.erase(0, dot + 1);
  } else if (key != "backend" && key != "threads") {
    if (pipeline.steps.size() != 1)
      refuse(setting.name_place, fmt::format("name the step too, as in STEP.{}.", key));
    section = &pipeline.steps.front();
  }
  if (key == "name") refuse(setting.name_place, "a step's name cannot be set.");
  section->set(std::move(setting));
}

void apply_override(Pipeline& pipeline, const std::string& assignment) {
  const std::string place = "--set " + assignment;
  const std::size_t equals = equals_sign_in(assignment, place, "groups.k=4");
  apply_setting(pipeline, flag_setting(assignment.substr(0, equals), {assignment.substr(equals + 1)}, place));
}

void add_save(Pipeline& pipeline, const std::string& assignment) {
  const std::string place = "--save " + assignment;
  const std::size_t equals = equals_sign_in(assignment, place, "groups.labels=labels.csv");
  pipeline.outputs.push_back(
      flag_setting(assignment.substr(equals + 1), split(assignment.substr(0, equals), ','), place));
}

}  // namespace trivet::core
