#include "core/report/disclosure.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace trivet::report {
namespace {

std::set<Index> columns_in(const core::InputPlan& input, const char* option, const files::Table& table) {
  std::set<Index> columns;
  for (const std::string& name : input.options.texts(option)) {
    for (const Index column : table.find_all(name)) columns.insert(column);
  }
  return columns;
}

}  // namespace

Disclosure::Disclosure(const core::Plan& plan, const core::RunResult& result) {
  for (const core::Data& data : result.inputs) {
    const core::InputPlan& input = *std::ranges::find(plan.inputs, data.name, &core::InputPlan::name);
    const files::Table& table = *data.table;
    for (const Index column : columns_in(input, "exclude", table)) {
      columns_.emplace(&table, column);
      if (!table.columns[column].name.empty()) names_.insert(files::lowercase(table.columns[column].name));
    }
    if (input.options.texts("columns").empty()) continue;
    chosen_[&table] = columns_in(input, "columns", table);
    chosen_[&table].merge(columns_in(input, "id", table));
  }
  for (const core::StepResult& step : result.steps) {
    if (!is_private(step)) continue;
    for (const auto& [name, output] : step.outputs) outputs_.insert(output.table.get());
  }
}

bool Disclosure::is_private(const files::Table& table, Index column) const {
  return outputs_.contains(&table) || columns_.contains({&table, column}) ||
         names_.contains(files::lowercase(table.columns[column].name));
}

bool Disclosure::is_private(const core::Binding& input) const {
  const files::Table& table = *input.data.table;
  return outputs_.contains(&table) ||
         std::ranges::any_of(input.columns.used, [&](Index column) { return is_private(table, column); });
}

bool Disclosure::is_private(const core::StepResult& step) const {
  return std::ranges::any_of(step.inputs, [&](const core::Binding& input) { return is_private(input); });
}

std::vector<Index> Disclosure::shown_columns(const files::Table& table) const {
  const auto chosen = chosen_.find(&table);
  std::vector<Index> shown;
  for (Index column = 0; column < std::ssize(table.columns); ++column) {
    if (!is_private(table, column) && (chosen == chosen_.end() || chosen->second.contains(column)))
      shown.push_back(column);
  }
  return shown;
}

}  // namespace trivet::report
