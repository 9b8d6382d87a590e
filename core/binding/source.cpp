#include "core/binding/source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/memory_input.hpp"
#include "core/formats/read.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

// How the steps use an input.
struct Uses {
  bool sparse = false;
  bool distances = false;
  bool table = false;
  bool tree = false;
  bool leading = false;  // its own options decide which columns some step computes with
  std::vector<Reference> columns;
};

Uses uses_of(const Plan& plan, const InputPlan& input) {
  Uses uses;
  for (const StepPlan& step : plan.steps) {
    for (const Argument& argument : step.arguments) {
      if (argument.reference.source != input.name) continue;
      if (!argument.reference.part.empty()) {
        uses.columns.push_back(argument.reference);
        continue;
      }
      const trivet_form form = argument.form;
      uses.sparse |= form == TRIVET_FORM_SPARSE;
      uses.distances |= form == TRIVET_FORM_DISTANCES;
      uses.tree |= form == TRIVET_FORM_TREE;
      uses.table |= form == TRIVET_FORM_TABLE;
      uses.leading |=
          (form == TRIVET_FORM_POINTS || form == TRIVET_FORM_NUMBERS || form == TRIVET_FORM_TABLE) &&
          find_named(step.declaration->inputs, argument.name)->columns_of.empty();
    }
  }
  return uses;
}

std::shared_ptr<files::Table> read(const InputPlan& input, const Uses& uses, const files::Control& control) {
  if (input.value) return table_in_memory(input, control);
  const Settings& options = input.options;
  const files::ReadOptions reading{.header = options.one<bool>("header"),
                                   .separator = options.one<std::string>("separator").value_or(""),
                                   .decimal = options.one<std::string>("decimal").value_or(""),
                                   .encoding = options.one<std::string>("encoding").value_or(""),
                                   .skip = options.one<Index>("skip")};
  auto table = std::make_shared<files::Table>(files::read_table(input.path, reading, control));
  if (table->rows() == 0 && !uses.tree)
    refuse(table->name, table->is_array ? "the array has no rows." : "the file has a header but no rows.");
  return table;
}

// Flags give every table the same options, though queries and labels may lack a column that the points have.
bool is_meant_for_another(const Plan& plan, const InputPlan& input, const std::string& option,
                          const std::string& name) {
  return std::ranges::any_of(plan.inputs, [&](const InputPlan& other) {
    return &other != &input && std::ranges::count(other.options.texts(option), name) != 0;
  });
}

std::vector<Index> columns_in_option(const Plan& plan, const InputPlan& input, const std::string& option,
                                     const files::Table& table, bool leading) {
  std::vector<Index> columns;
  for (const std::string& name : input.options.texts(option)) {
    if (leading || table.find(name) || !is_meant_for_another(plan, input, option, name))
      columns.push_back(find_column(table, name, input.options.places.at(option)));
  }
  return columns;
}

// A column that is listed twice would count twice in every distance.
void refuse_repeats(std::vector<Index> columns, const files::Table& table, const InputPlan& input) {
  std::ranges::sort(columns);
  const auto repeated = std::ranges::adjacent_find(columns);
  if (repeated == columns.end()) return;
  refuse(input.options.places.at("columns"),
         fmt::format("{} is listed twice.", files::excerpt(table.column_name(*repeated))));
}

std::optional<Index> implied_id(const files::Table& table, const Uses& uses) {
  for (const auto mark : {&files::Column::id_like, &files::Column::row_names}) {
    const auto found = std::ranges::find(table.columns, true, mark);
    if (found != table.columns.end()) return found - table.columns.begin();
  }
  if (uses.distances && std::ssize(table.columns) == table.rows() + 1) return 0;
  return std::nullopt;
}

Missing missing_of(const InputPlan& input) {
  const auto choice = input.options.one<std::string>("missing");
  return choice == "drop" ? Missing::kDrop : choice == "keep" ? Missing::kKeep : Missing::kError;
}

}  // namespace

Index find_column(const files::Table& table, const std::string& name, const std::string& place) {
  if (const auto column = table.find(name)) return *column;
  const std::string advice = table.has_header ? suggestion(name, names_of(table.columns))
                                              : fmt::format("It has no header, and {}, numbered from 0.",
                                                            counted(std::ssize(table.columns), "column"));
  refuse(place, fmt::format("{} has no column {}. {}", table.name, files::excerpt(name), advice));
}

Source load_source(const Plan& plan, const InputPlan& input, const files::Control& control) {
  const Uses uses = uses_of(plan, input);
  const std::shared_ptr<files::Table> table = read(input, uses, control);
  const auto columns_in = [&](const std::string& option) {
    return columns_in_option(plan, input, option, *table, uses.leading);
  };
  Source source{.is_input = true,
                .columns = columns_in("columns"),
                .takes_text = uses.table,
                .missing = missing_of(input)};
  refuse_repeats(source.columns, *table, input);
  for (const Index column : columns_in("exclude")) source.excluded.insert(column);
  for (const Index column : columns_in("id")) source.id = column;
  for (const Index column : columns_in("categorical")) table->make_categorical(column);
  for (const Reference& reference : uses.columns)
    source.named.insert(find_column(*table, reference.part, reference.place));
  const bool records = has_columns(table->cells) && !uses.distances;
  const std::optional<Index> id = source.id ? source.id : implied_id(*table, uses);
  source.data = {input.name, table, all_rows_of({table->name, table->rows(), table, id, records})};
  return source;
}

}  // namespace trivet::core
