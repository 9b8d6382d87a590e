#include "core/binding/given_alone.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/columns.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/numbers.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

// A column that a step takes as labels, weights or the like.
struct LoneColumn {
  const StepPlan* step;
  const Argument* argument;
  const files::Table* table;
  Index column;
  std::string name;  // empty if it has none
  bool in_memory;
};

// A column of the points that may be a lone one, and why that is not sure.
struct Doubt {
  Index column;
  std::string place;
  std::string message;
};

std::optional<LoneColumn> lone_column(const StepPlan& step, const Argument& argument, const Source& source,
                                      const InputPlan& input) {
  const files::Table& table = *source.data.table;
  const Reference& reference = argument.reference;
  const std::vector<Index> columns = !reference.part.empty()
                                         ? find_columns(table, reference.part, reference.place)
                                     : table.width() == 1 ? std::vector<Index>{0}
                                                          : choose_columns(source, argument.form).used;
  if (columns.size() != 1) return std::nullopt;
  const std::string_view name = input.value && input.value->lone
                                    ? files::trimmed(input.value->columns.front().name)
                                    : table.columns[columns.front()].name;
  return LoneColumn{&step, &argument, &table, columns.front(), std::string(name), input.value.has_value()};
}

bool is_left_out(const Source& source, Index column) {
  const files::Column& facts = source.data.table->columns[column];
  return source.named.contains(column) || source.excluded.contains(column) || source.id == column ||
         facts.id_like || facts.row_names || (facts.kind == files::ColumnKind::kText && !source.takes_text);
}

// Labels may equal a column of another name by chance in a few rows, or because they are clusters that split
// the points just as that column does. A class to predict has no such excuse.
bool may_equal_innocently(const StepPlan& step, Index rows) {
  constexpr Index kBeyondChance = 20;
  if (rows < kBeyondChance) return true;
  const auto is_points = [](const Argument& given) {
    return given.form == TRIVET_FORM_POINTS || given.form == TRIVET_FORM_TABLE;
  };
  return std::ranges::any_of(step.arguments, is_points) &&
         std::ranges::count(step.declaration->outputs, TRIVET_ROLE_CLASSES, &Output::role) == 0;
}

// Labels that have been made text may still spell a column of numbers. The first row rules out most columns.
bool may_spell(const LoneColumn& lone, const files::Table& table, Index column) {
  if (table.columns[column].has_text()) return false;
  const std::string text = lone.table->cell_text(0, lone.column);
  const double number = files::read_number(text, {}).value_or(files::read_truth(text).value_or(NAN));
  return number == table.cells(0, column);
}

void mark(Source& source, const LoneColumn& lone, std::vector<Doubt>& doubts, const files::Control& control) {
  const files::Table& table = *source.data.table;
  const std::string& input = lone.argument->name;
  const std::string& place = lone.argument->reference.place;
  const bool labels = lone.argument->form == TRIVET_FORM_LABELS && !is_clusters(lone.table->cells.role);
  // Unrelated frames share the default names 0, 1 ...
  const bool telling_name = lone.name.find_first_not_of("0123456789") != std::string::npos;
  for (Index column = 0; column < table.width(); ++column) {
    const bool words = table.columns[column].has_text();
    const bool namesake = !lone.name.empty() && table.columns[column].name == lone.name;
    const bool comparable =
        labels && (words == lone.table->columns[lone.column].has_text() || may_spell(lone, table, column));
    if ((!namesake && !comparable) || is_left_out(source, column)) continue;
    const bool equal = files::first_difference(table, column, *lone.table, lone.column, control) < 0;
    const bool claimed = namesake && telling_name && lone.in_memory;
    if ((claimed && words) || (equal && (namesake || !may_equal_innocently(*lone.step, table.rows())))) {
      source.named.insert(column);
    } else if (equal) {
      doubts.push_back(
          {column, place,
           fmt::format("{} equals the column {} in every row. To leave that column out of the points, "
                       "name it in exclude; to keep it, list the points' columns in columns.",
                       input, files::excerpt(table.column_name(column)))});
    } else if (claimed) {
      doubts.push_back(
          {column, place,
           fmt::format("{} is named after the column {}, but differs from it. To leave that column "
                       "out of the points, name it in exclude; to keep it, rename the Series.",
                       input, files::excerpt(lone.name))});
    }
  }
}

}  // namespace

void mark_columns_given_alone(Source& source, const std::map<std::string, Source>& sources, const Plan& plan,
                              const files::Control& control) {
  if (!source.gives_points || source.data.table->is_array || !source.columns.empty()) return;
  std::vector<Doubt> doubts;
  for (const StepPlan& step : plan.steps) {
    for (const Argument& argument : step.arguments) {
      const std::string& name = argument.reference.source;
      const bool one_column = argument.form == TRIVET_FORM_LABELS || argument.form == TRIVET_FORM_COLUMN;
      if (!one_column || argument.reference.step || name == source.data.name) continue;
      const auto lone = lone_column(step, argument, sources.at(name), *find_named(plan.inputs, name));
      if (lone && lone->table->rows() == source.data.table->rows()) mark(source, *lone, doubts, control);
    }
  }
  for (const Doubt& doubt : doubts) {
    if (!source.named.contains(doubt.column)) refuse(doubt.place, doubt.message);
  }
}

}  // namespace trivet::core
