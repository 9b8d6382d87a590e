#include "core/verify/cases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::verify {
namespace {

constexpr double kUsualNumber = 3;  // for a parameter with no default: small, and more than a pair

constexpr double kLargeNumber = 40;  // in the middle of the samples' numbers

// The allowed number that lies nearest to `wish`.
Scalar number_near(const Parameter& parameter, double wish) {
  if (parameter.type == TRIVET_REAL) return std::clamp(wish, parameter.least, parameter.most);
  const double whole = std::min(std::max(wish, std::ceil(parameter.least)), std::floor(parameter.most));
  if (whole >= 0x1p63) return std::numeric_limits<Index>::max();
  return static_cast<Index>(std::max(whole, -0x1p63));
}

Scalar usual_value(const Parameter& parameter) {
  if (parameter.fallback) return *parameter.fallback;
  if (parameter.type == TRIVET_BOOLEAN) return true;
  if (parameter.type != TRIVET_TEXT) return number_near(parameter, kUsualNumber);
  return parameter.choices.empty() ? "text" : parameter.choices.front();
}

std::vector<Scalar> values_to_try(const Parameter& parameter) {
  if (parameter.type == TRIVET_BOOLEAN) return {false, true};
  if (parameter.type != TRIVET_TEXT)
    return {number_near(parameter, -kInfinity), usual_value(parameter), number_near(parameter, kInfinity)};
  if (parameter.choices.empty()) return {""};
  return {parameter.choices.begin(), parameter.choices.end()};
}

// `substitute` is null, or an input that stands instead of another.
Case case_of(const Declaration& declaration, const Input* substitute, bool optional) {
  Case made;
  std::vector<std::string> names;
  for (const Input& input : declaration.inputs) {
    if (!input.instead_of.empty() && &input != substitute) continue;
    if (substitute != nullptr && substitute->instead_of == input.name) continue;
    const bool one_of_two =
        &input == substitute || std::ranges::count(declaration.inputs, input.name, &Input::instead_of) != 0;
    if ((input.flags & TRIVET_OPTIONAL) != 0 && !optional && !one_of_two) continue;
    made.inputs.push_back(&input);
    names.push_back(input.name);
  }
  made.name = "given " + (names.empty() ? "no input" : core::joined(names, " and "));
  for (const Parameter& parameter : declaration.parameters) {
    if (parameter.fallback || (parameter.flags & TRIVET_OPTIONAL) == 0)
      made.parameters[parameter.name] = {usual_value(parameter)};
  }
  return made;
}

Case with_values(Case base, const Parameter& parameter, const std::vector<Scalar>& values) {
  std::vector<std::string> texts;
  for (const Scalar& value : values) texts.push_back(core::spelt(value));
  base.name += fmt::format(", {} = {}", parameter.name, core::joined(texts, ","));
  base.parameters[parameter.name] = values;
  base.may_be_endless = parameter.type == TRIVET_INTEGER || parameter.type == TRIVET_REAL;
  return base;
}

trivet_form form_of(const Input& input, const Case& sought) {
  if (sought.sample.vectors && input.form == TRIVET_FORM_SPARSE && core::accepts(input, TRIVET_VECTOR))
    return TRIVET_FORM_COLUMN;
  const std::vector<std::string> condition = core::split(input.table_when, '=');
  const auto given = condition.empty() ? sought.parameters.end() : sought.parameters.find(condition[0]);
  const bool table = given != sought.parameters.end() && core::spelt(given->second.front()) == condition[1];
  return table ? TRIVET_FORM_TABLE : input.form;
}

}  // namespace

std::vector<Case> ordinary_cases(const Declaration& declaration) {
  std::vector<const Input*> substitutes{nullptr};
  for (const Input& input : declaration.inputs) {
    if (!input.instead_of.empty()) substitutes.push_back(&input);
  }
  std::vector<Case> cases;
  for (const Input* substitute : substitutes) {
    cases.push_back(case_of(declaration, substitute, false));
    Case full = case_of(declaration, substitute, true);
    if (full.inputs != cases.back().inputs) cases.push_back(std::move(full));
  }
  return cases;
}

std::vector<Case> lesser_cases(const Case& full) {
  std::vector<Case> cases;
  for (const Input* input : full.inputs) {
    if ((input->flags & TRIVET_OPTIONAL) == 0 || !input->instead_of.empty()) continue;
    Case& lesser = cases.emplace_back(full);
    std::erase(lesser.inputs, input);
    lesser.name += ", but without " + input->name;
  }
  return cases.size() > 1 ? cases : std::vector<Case>();
}

std::vector<Case> parameter_cases(const Declaration& declaration) {
  const Case base = case_of(declaration, nullptr, false);
  std::vector<Case> cases;
  for (const Parameter& parameter : declaration.parameters) {
    const std::vector<Scalar> values = values_to_try(parameter);
    for (const Scalar& value : values) {
      if (value != parameter.fallback) cases.push_back(with_values(base, parameter, {value}));
    }
    if ((parameter.flags & TRIVET_LIST) == 0) continue;
    const bool number = parameter.type == TRIVET_INTEGER || parameter.type == TRIVET_REAL;
    const Scalar other = number ? number_near(parameter, kUsualNumber - 1) : values.back();
    cases.push_back(with_values(base, parameter, {usual_value(parameter), other}));
    if (!number) continue;
    // Two ascending numbers may be an interval, which should hold some of a sample's values.
    cases.push_back(with_values(base, parameter, {other, number_near(parameter, kLargeNumber)}));
  }
  return cases;
}

std::vector<Case> odd_cases(const Declaration& declaration) {
  const std::vector<std::pair<const char*, Sample>> samples{
      {"no rows", {.rows = 0}},
      {"one row", {.rows = 1}},
      {"two rows", {.rows = 2}},
      {"1,100 rows", {.rows = 1100}},
      {"one column", {.columns = 1}},
      {"67 columns", {.rows = 41, .columns = 67}},
      {"float32", {.rows = 119, .columns = 3, .dtype = TRIVET_FLOAT32}},
      {"int64", {.dtype = TRIVET_INT64}},
      {"zeros", {.scale = 0}},
      {"negative numbers", {.scale = -1}},
      {"huge numbers", {.scale = 1e300}},
      {"tiny numbers", {.scale = 1e-310}},
      {"equal rows", {.equal_rows = true}},
      {"condensed distances, vectors or text labels with gaps",
       {.condensed = true, .vectors = true, .text_labels = true}}};
  std::vector<Case> cases;
  for (const Case& base : ordinary_cases(declaration)) {
    for (const auto& [name, sample] : samples) cases.push_back(with_sample(base, name, sample));
  }
  return cases;
}

Case with_sample(Case base, const std::string& name, const Sample& sample) {
  base.name += ", " + name;
  base.sample = sample;
  return base;
}

core::Request request_of(const Case& sought) {
  core::Request request{.parameters = sought.parameters};
  int seed = 0;
  for (const Input* input : sought.inputs) {
    Sample sample = sought.sample;
    // Rows that are matched only by their columns, as queries are, may be of any number.
    if (!input->columns_of.empty() && input->rows_of.empty()) sample.rows = (sample.rows + 1) / 2;
    request.inputs.emplace(input->name, sample_value(form_of(*input, sought), sample, ++seed));
  }
  return request;
}

}  // namespace trivet::verify
