#include "core/run/result.hpp"

#include "core/data/gather.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/run/output_rules.hpp"

namespace trivet::core {
namespace {

std::optional<RelatedInput> related(const Binding* input) {
  return input != nullptr ? std::optional(RelatedInput{input->name, input->rows.size()}) : std::nullopt;
}

void count_in_origin(const Value& value, const Rows& rows) {
  if (!rows.kept) return;
  const auto recount = [&](std::span<Index> numbers) {
    for (Index& number : numbers) number = number < 0 ? number : rows[number];
  };
  if (value.kind != TRIVET_TABLE && value.dtype == TRIVET_INT64) recount(value.cells<Index>());
  for (const TableColumn& column : value.table) {
    if (column.dtype == TRIVET_INT64 && !column.is_text())
      recount(std::span(column.cells<Index>(), value.rows));
  }
}

// Replaces the positions of the centers by their computed columns.
Centers take_centers(Value& value, const Binding& points, const files::Control& control) {
  Centers centers;
  for (const Index position : value.cells<Index>()) centers.rows.push_back(points.rows[position]);
  if (has_columns(points.value)) {
    centers.columns = points.data.centers
                          ? points.data.centers->columns
                          : ColumnSet{std::ssize(points.data.table->columns), points.columns.used};
    value = gather_rows(points.value, value.cells<Index>(), control);
  } else {
    value = vector_of(centers.rows);
  }
  return centers;
}

std::vector<Index> sizes_of_centers(const StepPlan& step, const std::map<std::string, Value>& made,
                                    Index count) {
  for (const Output& output : step.declaration->outputs) {
    if (output.role != TRIVET_ROLE_CLUSTERS || !made.contains(output.name)) continue;
    std::vector<Index> sizes = cluster_sizes(made.at(output.name));
    sizes.resize(count);
    return sizes;
  }
  return {};
}

}  // namespace

std::vector<Index> cluster_sizes(const Value& labels) {
  std::vector<Index> sizes;
  for (Index row = 0; row < labels.rows; ++row) {
    const auto label = static_cast<Index>(labels(row));
    if (label >= std::ssize(sizes)) sizes.resize(label + 1);
    if (label >= 0) ++sizes[label];
  }
  return sizes;
}

std::map<std::string, Data> adopt_outputs(const StepPlan& step, const std::vector<Binding>& inputs,
                                          const std::map<std::string, Value>& made,
                                          const files::Control& control) {
  const auto first_given = [&](const std::string& names) {
    const Argument* argument = step.first_given(names);
    return argument != nullptr ? find_named(inputs, argument->name) : nullptr;
  };
  for (const auto& [name, value] : made) {
    const Output& output = *find_named(step.declaration->outputs, name);
    check_output(output, value, related(first_given(output.rows_of)), related(first_given(output.refers_to)),
                 control);
  }
  std::map<std::string, Data> outputs;
  for (auto [name, value] : made) {
    const Output& output = *find_named(step.declaration->outputs, name);
    const Binding* followed = first_given(output.rows_of);
    const Binding* referred = first_given(output.refers_to);
    Data data{.name = step.name + "." + name};
    if (referred != nullptr) data.refers_to = referred->rows;
    if (output.role == TRIVET_ROLE_ROW_NUMBERS) count_in_origin(value, referred->rows);
    if (output.role == TRIVET_ROLE_CENTERS) data.centers = take_centers(value, *referred, control);
    value.role = output.role;
    restore_truths(value, inputs);
    data.table = table_of_value(data.name, value);
    data.rows = followed != nullptr
                    ? followed->rows
                    : all_rows_of({data.name, value.rows, data.table, {}, has_columns(value)});
    outputs.emplace(name, std::move(data));
  }
  for (auto& [name, data] : outputs) {
    if (data.centers) data.centers->sizes = sizes_of_centers(step, made, data.value().rows);
  }
  return outputs;
}

}  // namespace trivet::core
