// Spells a plan as a pipeline file.
#include <fmt/core.h>

#include "core/base/wording.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/pipeline/plan.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

std::string toml_key(const std::string& name) { return is_name(name) ? name : toml_literal(name); }

std::string line(const std::string& key, const std::vector<Scalar>& values) {
  std::vector<std::string> literals;
  for (const Scalar& value : values) literals.push_back(toml_literal(value));
  const std::string all = joined(literals);
  return fmt::format("{} = {}\n", toml_key(key), values.size() == 1 ? all : "[" + all + "]");
}

// Those that the user gave, in the order declared.
std::string lines(const std::vector<Parameter>& declared, const Settings& settings) {
  std::string text;
  for (const Parameter& parameter : declared) {
    if (settings.places.contains(parameter.name))
      text += line(parameter.name, settings.values.at(parameter.name));
  }
  return text;
}

std::string section(const InputPlan& input) {
  const std::filesystem::path path = input.path == "-" ? input.path : std::filesystem::absolute(input.path);
  return fmt::format("\n[inputs.{}]\n", toml_key(input.name)) + line("path", {path.string()}) +
         lines(reading_options(), input.options);
}

std::string section(const StepPlan& step) {
  std::string text = "\n[[steps]]\n";
  if (step.name != step.declaration->name) text += line("name", {step.name});
  text += line("algorithm", {step.declaration->name});
  if (!step.backend.name.empty()) text += line("backend", {step.backend.name});
  for (const Argument& argument : step.arguments) text += line(argument.name, {argument.reference.text()});
  return text + lines(step.declaration->parameters, step.parameters);
}

}  // namespace

std::string to_toml(const Plan& plan) {
  std::string text = "format = 1\n";
  if (!plan.backend.name.empty()) text += line("backend", {plan.backend.name});
  if (plan.threads) text += line("threads", {Index{*plan.threads}});
  for (const InputPlan& input : plan.inputs) text += section(input);
  for (const StepPlan& step : plan.steps) text += section(step);
  if (!plan.outputs.empty()) text += "\n[outputs]\n";
  for (const OutputPlan& output : plan.outputs) {
    std::vector<Scalar> parts;
    for (const Reference& part : output.parts) parts.emplace_back(part.text());
    // A pipeline file names no place outside the output folder.
    text += line((output.path.is_absolute() ? output.path.filename() : output.path).string(), parts);
  }
  return text;
}

}  // namespace trivet::core
