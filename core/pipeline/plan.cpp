#include "core/pipeline/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "trivet/abi.h"

namespace trivet::core {
namespace {

using files::excerpt;

void store(Settings& settings, const Parameter& declared, const Setting& setting) {
  std::vector<Scalar> values = checked_values(declared, setting);
  if (values.empty()) return;
  settings.values[declared.name] = std::move(values);
  settings.places[declared.name] = setting.place;
}

[[noreturn]] void refuse_key(const Setting& setting, const std::string& owner,
                             const std::vector<std::string>& valid) {
  refuse(setting.name_place,
         fmt::format("{} has no key {}. {}", owner, excerpt(setting.name), suggestion(setting.name, valid)));
}

// Columns are named by text or by number.
Setting with_numbers_as_text(Setting setting) {
  for (Scalar& value : setting.values) {
    if (std::holds_alternative<Index>(value) ||
        (setting.name == "gaps" && std::holds_alternative<double>(value)))
      value = spelt(value);
  }
  return setting;
}

class Planner {
 public:
  Planner(const Pipeline& pipeline, Catalog& catalog) : pipeline_(pipeline), catalog_(catalog) {
    plan_.file = pipeline.file;
    plan_.keywords = pipeline.keywords;
  }

  Plan plan() && {
    for (const Setting& setting : pipeline_.run.settings) set_run(setting);
    for (const Section& input : pipeline_.inputs) add_input(input);
    for (const Section& step : pipeline_.steps) add_step(step);
    if (plan_.steps.empty()) refuse(pipeline_.run.place, "there is no step. Each begins with [[steps]].");
    for (const Setting& output : pipeline_.outputs) add_output(output);
    return std::move(plan_);
  }

 private:
  void set_run(const Setting& setting) {
    if (setting.name == "backend") {
      plan_.backend = backend(setting);
    } else if (setting.name == "threads") {
      const Parameter threads{.name = "threads", .least = 1, .most = kMostThreads};
      plan_.threads = static_cast<int>(std::get<Index>(checked_values(threads, setting).front()));
    } else {
      refuse_key(setting, "a run", {"backend", "threads"});
    }
  }

  [[nodiscard]] BackendName backend(const Setting& setting) const {
    const std::string name = checked_text(setting);
    if (name == "auto") return {};
    std::vector<std::string> valid = catalog_.backends();
    if (std::ranges::count(valid, name) != 0) return {name, setting.place};
    valid.emplace_back("auto");
    refuse(setting.place, fmt::format("there is no backend {}: no plugin folder holds its device file. {}",
                                      excerpt(name), suggestion(name, valid)));
  }

  void check_name(const Section& section) const {
    if (section.name.empty() || section.name.find('.') != std::string::npos)
      refuse(section.place, fmt::format("the name {} is empty or holds a dot.", excerpt(section.name)));
    if (find_named(plan_.inputs, section.name) != nullptr ||
        find_named(plan_.steps, section.name) != nullptr) {
      refuse(section.place, fmt::format("an input or an earlier step is already called {}. Set another name.",
                                        excerpt(section.name)));
    }
  }

  void add_input(const Section& section) {
    check_name(section);
    InputPlan input{.name = section.name, .place = section.place, .value = section.value};
    for (const Setting& setting : section.settings) {
      if (setting.name == "path") {
        input.path = checked_text(setting);
        input.place = setting.place;
        if (!setting.from_flag && !input.path.empty() && input.path != "-")
          input.path = plan_.file.parent_path() / input.path;
      } else if (const Parameter* option = find_named(reading_options(), setting.name)) {
        store(input.options, *option, option->type == TRIVET_TEXT ? with_numbers_as_text(setting) : setting);
        // An empty list of marks says something too: that only the empty cell is a gap.
        if (setting.name == "gaps" && input.options.texts("gaps").empty())
          store(input.options, *option, {.values = {std::string()}, .place = setting.place});
      } else {
        refuse_key(setting, "an input", names_of(reading_options(), {"path"}));
      }
    }
    if (input.path.empty() && !input.value)
      refuse(input.place, fmt::format("the input {} needs a path.", excerpt(input.name)));
    plan_.inputs.push_back(std::move(input));
  }

  const Declaration& declaration(const Section& section) {
    const Setting* setting = find_named(section.settings, "algorithm");
    if (setting == nullptr) {
      for (const Setting& other : section.settings) {
        if (suggestion(other.name, {"algorithm"}).ends_with('?')) refuse_key(other, "a step", {"algorithm"});
      }
      refuse(section.place, "this step needs an algorithm. " + suggestion("", catalog_.algorithms()));
    }
    const std::string name = checked_text(*setting);
    const std::vector<std::string> valid = catalog_.algorithms();
    if (std::ranges::count(valid, name) == 0)
      refuse(setting->place,
             fmt::format("there is no algorithm {}. {}", excerpt(name), suggestion(name, valid)));
    try {
      return catalog_.declaration(name);
    } catch (const BadInput& error) {
      refuse(setting->place, error.what());
    }
  }

  void add_step(const Section& section) {
    const Declaration& declared = declaration(section);
    check_name(section);
    StepPlan step{section.name, section.place, &declared};
    for (const Setting& setting : section.settings) {
      if (const Parameter* parameter = find_named(declared.parameters, setting.name)) {
        store(step.parameters, *parameter, setting);
      } else if (setting.name == "backend") {
        step.backend = backend(setting);
      } else if (setting.name == "name") {
        checked_text(setting);
      } else if (setting.name != "algorithm" && find_named(declared.inputs, setting.name) == nullptr) {
        refuse_key(
            setting, declared.name,
            names_of(declared.parameters, names_of(declared.inputs, {"name", "algorithm", "backend"})));
      }
    }
    for (const Input& input : declared.inputs) check_presence(section, declared, input);
    for (const Parameter& parameter : declared.parameters) fill_default(step, parameter);
    for (const Input& input : declared.inputs) {
      if (const Setting* setting = find_named(section.settings, input.name))
        step.arguments.push_back({input.name, form(step, input),
                                  resolve(checked_text(*setting), setting->place),
                                  input.form == TRIVET_FORM_SPARSE && accepts(input, TRIVET_VECTOR),
                                  (input.flags & TRIVET_OR_EDGES) != 0});
    }
    check_backend_serves(step);
    plan_.steps.push_back(std::move(step));
  }

  void fill_default(StepPlan& step, const Parameter& parameter) const {
    if (step.parameters.values.contains(parameter.name)) return;
    if (parameter.fallback) {
      step.parameters.values[parameter.name] = {*parameter.fallback};
    } else if ((parameter.flags & TRIVET_OPTIONAL) == 0) {
      refuse(step.place, fmt::format("{} needs {}: {}.", step.declaration->name,
                                     plan_.spell_key(parameter.name), allowed_values(parameter)));
    }
  }

  // Of an input and those that may stand instead of it, one is given, or none if it is optional.
  void check_presence(const Section& section, const Declaration& declared, const Input& input) const {
    if (!input.instead_of.empty()) return;
    std::vector<std::string> keys;
    std::vector<std::string> rivals;  // of which at most one is given
    int given = 0;
    int given_rivals = 0;
    for (const Input& other : declared.inputs) {
      if (other.name != input.name && other.instead_of != input.name) continue;
      keys.push_back(plan_.spell_key(other.name));
      const int present = find_named(section.settings, other.name) != nullptr ? 1 : 0;
      given += present;
      if ((other.flags & TRIVET_OR_BESIDE) != 0) continue;
      rivals.push_back(keys.back());
      given_rivals += present;
    }
    if (given_rivals > 1)
      refuse(section.place, fmt::format("{} takes only one of {}.", declared.name, joined(rivals, " and ")));
    if (given == 0 && ((input.flags & TRIVET_OPTIONAL) == 0 || keys.size() > 1))
      refuse(section.place, fmt::format("{} needs {}.", declared.name, joined(keys, " or ")));
  }

  static trivet_form form(const StepPlan& step, const Input& input) {
    const std::vector<std::string> condition = split(input.table_when, '=');
    const bool table =
        !condition.empty() && std::ranges::count(step.parameters.texts(condition[0]), condition[1]) != 0;
    return table ? TRIVET_FORM_TABLE : input.form;
  }

  void check_backend_serves(const StepPlan& step) {
    const std::string& algorithm = step.declaration->name;
    const std::string& name = step.backend.name;
    if (name.empty() || !catalog_.file(algorithm, name).empty()) return;
    if (catalog_.pair(algorithm, name) == nullptr)
      refuse(step.backend.place,
             fmt::format("{0} has no plugin for {1}: there is no {0}.{1}.so.", algorithm, name));
  }

  // Against the inputs, and the steps planned so far.
  [[nodiscard]] Reference resolve(const std::string& text, const std::string& place) const {
    const std::size_t dot = text.find('.');
    Reference reference{text.substr(0, dot), dot == std::string::npos ? "" : text.substr(dot + 1), {}, place};
    if (find_named(plan_.inputs, reference.source) != nullptr) return reference;
    const StepPlan* step = find_named(plan_.steps, reference.source);
    if (step == nullptr && find_named(pipeline_.steps, reference.source) != nullptr) {
      refuse(place, fmt::format("the step {} has not run by then; steps run in file order.",
                                excerpt(reference.source)));
    }
    if (step == nullptr) {
      refuse(place, fmt::format("there is no input or step {}. {}", excerpt(reference.source),
                                suggestion(reference.source, names_of(plan_.steps, names_of(plan_.inputs)))));
    }
    if (find_named(step->declaration->outputs, reference.part) == nullptr) {
      const std::string fault = reference.part.empty()
                                    ? "is a step, so add one of its outputs, as STEP.OUTPUT"
                                    : "has no output " + excerpt(reference.part);
      refuse(place, fmt::format("{} {}. {}", excerpt(step->name), fault,
                                suggestion(reference.part, names_of(step->declaration->outputs))));
    }
    reference.step = step - plan_.steps.data();
    return reference;
  }

  // With one step, "labels" is short for "STEP.labels".
  [[nodiscard]] std::string in_full(const std::string& text) const {
    if (plan_.steps.size() != 1 || text.find('.') != std::string::npos) return text;
    const StepPlan& step = plan_.steps.front();
    const bool output = find_named(step.declaration->outputs, text) != nullptr;
    return output || (find_named(plan_.inputs, text) == nullptr && text != step.name) ? step.name + "." + text
                                                                                      : text;
  }

  void add_output(const Setting& setting) {
    if (setting.name.find('\0') != std::string::npos)
      refuse(setting.name_place, "a file's name holds a zero byte.");
    OutputPlan output{setting.name, setting.name_place, !setting.from_flag};
    Setting references = setting;
    references.from_flag = false;
    for (const Scalar& value : checked_values({"an output", "", TRIVET_TEXT, TRIVET_LIST}, references)) {
      const auto& text = std::get<std::string>(value);
      output.parts.push_back(resolve(setting.from_flag ? in_full(text) : text, setting.place));
      output.last_step = std::max(output.last_step, output.parts.back().step.value_or(0));
    }
    plan_.outputs.push_back(std::move(output));
  }

  const Pipeline& pipeline_;
  Catalog& catalog_;
  Plan plan_;
};

}  // namespace

std::vector<std::string> Settings::texts(const std::string& key) const {
  std::vector<std::string> result;
  if (const auto found = values.find(key); found != values.end()) {
    for (const Scalar& value : found->second) result.push_back(spelt(value));
  }
  return result;
}

const Argument* StepPlan::first_given(const std::string& inputs) const {
  for (const std::string& input : split(inputs, '|')) {
    if (const Argument* argument = find_named(arguments, input)) return argument;
  }
  return nullptr;
}

std::string Plan::spell_key(std::string key) const {
  if (keywords || !file.empty()) return key;
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

std::string Plan::spell_option(const std::string& key, const std::string& value) const {
  if (keywords) return fmt::format("{}=\"{}\"", key, value);
  return file.empty() ? fmt::format("--{} {}", key, value) : fmt::format("{} = \"{}\"", key, value);
}

Plan make_plan(const Pipeline& pipeline, Catalog& catalog) { return Planner(pipeline, catalog).plan(); }

}  // namespace trivet::core
