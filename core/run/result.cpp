#include "core/run/result.hpp"

#include <algorithm>

#include "core/data/gather.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/run/output_rules.hpp"

namespace trivet::core {
namespace {

// Numbers past the rows, which are a condensed tree's clusters, then count on from the origin's rows.
void count_in_origin(std::span<Index> numbers, const Rows& rows) {
  if (!rows.kept) return;
  const Index kept = rows.size();
  for (Index& number : numbers) {
    if (number >= 0) number = number < kept ? rows[number] : number - kept + rows.origin->rows;
  }
}

void count_in_origin(const Value& value, trivet_role role, const std::vector<Rows>& referred) {
  if (role == TRIVET_ROLE_ROW_NUMBERS) {
    for_row_numbers(value, referred.size(), [&](std::span<Index> numbers, std::size_t input) {
      count_in_origin(numbers, referred[input]);
    });
  } else if (role == TRIVET_ROLE_CONDENSED_TREE) {
    for (const TableColumn& nodes : std::span(value.table).first(2))
      count_in_origin(std::span(nodes.cells<Index>(), value.rows), referred.front());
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
    if (!is_clusters(output.role) || !made.contains(output.name)) continue;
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

trivet_role drawn_tree(const Declaration& declaration) {
  const bool condensed =
      std::ranges::count(declaration.outputs, TRIVET_ROLE_CONDENSED_TREE, &Output::role) > 0;
  return condensed ? trivet_role{TRIVET_ROLE_CONDENSED_TREE} : trivet_role{TRIVET_ROLE_TREE};
}

std::vector<const Output*> spectrum_columns(const StepResult& step) {
  const std::vector<Output>& outputs = step.declaration->outputs;
  const auto spectrum = std::ranges::find(outputs, TRIVET_ROLE_SPECTRUM, &Output::role);
  if (spectrum == outputs.end() || !step.outputs.contains(spectrum->name)) return {};
  std::vector<const Output*> columns{&*spectrum};
  for (const Output& output : outputs) {
    const auto is_referred = [&](const std::string& input) {
      return find_named(step.inputs, input) != nullptr;
    };
    if (output.role == TRIVET_ROLE_PER_VALUE && step.outputs.contains(output.name) &&
        step.outputs.at(output.name).value().rows == step.outputs.at(spectrum->name).value().rows &&
        (output.refers_to.empty() || std::ranges::any_of(split(output.refers_to, '|'), is_referred)))
      columns.push_back(&output);
  }
  return columns;
}

std::map<std::string, Data> adopt_outputs(const StepPlan& step, const std::vector<Binding>& inputs,
                                          const std::map<std::string, Value>& made,
                                          const files::Control& control) {
  const auto first_given = [&](const std::string& names) {
    const Argument* argument = step.first_given(names);
    return argument != nullptr ? find_named(inputs, argument->name) : nullptr;
  };
  const auto related = [&](const std::string& names) {
    const Binding* input = first_given(names);
    return input != nullptr ? std::optional(RelatedInput{input->name, input->rows.size()}) : std::nullopt;
  };
  for (const auto& [name, value] : made)
    check_output(*find_named(step.declaration->outputs, name), value, related, control);
  std::map<std::string, Data> outputs;
  for (auto [name, value] : made) {
    const Output& output = *find_named(step.declaration->outputs, name);
    const Binding* followed = first_given(output.rows_of);
    Data data{.name = step.name + "." + name};
    for (const std::string& names : split(output.refers_to, ',')) {
      if (const Binding* referred = first_given(names)) data.refers_to.push_back(referred->rows);
    }
    count_in_origin(value, output.role, data.refers_to);
    if (output.role == TRIVET_ROLE_CENTERS)
      data.centers = take_centers(value, *first_given(output.refers_to), control);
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
