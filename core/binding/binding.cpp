#include "core/binding/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/gaps.hpp"
#include "core/binding/remarks.hpp"
#include "core/binding/sparse.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/gather.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

constexpr Index kTreeColumns = 4;

[[noreturn]] void refuse_form(const Argument& argument, const std::string& wanted, const std::string& found) {
  refuse(argument.reference.place,
         fmt::format("{} takes {}, but {} {}.", argument.name, wanted, argument.reference.text(), found));
}

std::string nature_of(const Value& value) {
  if (value.kind == TRIVET_SPARSE) return "is a sparse matrix";
  return has_columns(value) ? "has " + counted(value.columns, "dense column") : "holds distances";
}

ColumnChoice columns_for(const Argument& argument, const Source& source, const Binding* leader) {
  const files::Table& table = *source.data.table;
  const Reference& reference = argument.reference;
  const bool single = argument.form == TRIVET_FORM_COLUMN || argument.form == TRIVET_FORM_LABELS;
  if (source.is_input && !reference.part.empty()) {
    ColumnChoice named{find_columns(table, reference.part, reference.place)};
    if (single && named.used.size() > 1) refuse_form(argument, "one column", "holds vectors");
    return named;
  }
  if (leader != nullptr) return match_columns(source, argument.form, leader->data, leader->columns.used);
  if (argument.form == TRIVET_FORM_TREE && table.rows() == 0) return {first_numbers(table.width())};
  if (single && table.columns.size() == 1) return {{0}};
  ColumnChoice choice = choose_columns(source, argument.form);
  if (single && choice.used.size() != 1) {
    refuse(reference.place, fmt::format("{} takes one column, but {} has {}. Name it, as INPUT.COLUMN in a "
                                        "pipeline or FILE:COLUMN in a flag.",
                                        argument.name, table.name, table.columns.size()));
  }
  if (choice.used.empty()) {
    std::vector<std::string> reasons;
    for (const LeftOut& left : choice.left_out)
      reasons.push_back(fmt::format("{} ({})", table.column_name(left.column), left.reason));
    refuse(reference.place, fmt::format("{} has no number column to compute with. Left out: {}.", table.name,
                                        listed(reasons)));
  }
  return choice;
}

// Among plain clusters, -1 marks a dropped row. Anywhere else it is a value, such as noise, and the plugin
// knows what it means.
void bind_labels(Binding& binding, const files::Control& control) {
  const files::Table& table = *binding.data.table;
  TableColumn column = table.column(binding.columns.used.front(), control, true);
  if (!table.has_header) column.name = binding.name;
  if (table.cells.role == TRIVET_ROLE_CLUSTERS) {
    const Value labels = Value::vector(TRIVET_FLOAT64, table.rows());
    for (Index row = 0; row < labels.rows; ++row)
      labels.cells<double>()[row] = column[row] < 0 ? std::nan("") : column[row];
    column = {column.name, TRIVET_FLOAT64, labels.data};
  }
  binding.value = Value::table_of(table.rows(), {std::move(column)});
}

void bind_table(Binding& binding, const files::Control& control) {
  std::vector<TableColumn> columns;
  for (const Index column : binding.columns.used)
    columns.push_back(binding.data.table->column(column, control));
  binding.value = Value::table_of(binding.data.table->rows(), std::move(columns));
}

void bind_tree(Binding& binding, const Argument& argument) {
  if (binding.value.columns != kTreeColumns || binding.value.dtype != TRIVET_FLOAT64)
    refuse_form(argument, "SciPy's four float64 columns", nature_of(binding.value));
  const bool knows_leaves = binding.data.value().role == TRIVET_ROLE_TREE && !binding.data.refers_to.empty();
  binding.rows = knows_leaves ? binding.data.refers_to.front() : leaves_in(*binding.data.table);
}

void bind_distances(Binding& binding, const Argument& argument, const Source& source,
                    const files::Control& control) {
  const Value& value = source.data.value();
  const bool one_column = source.is_input && !argument.reference.part.empty();
  const bool has_options = source.id || !source.columns.empty() || !source.excluded.empty();
  const std::vector<files::Column>& columns = source.data.table->columns;
  const bool stray_text = value.kind == TRIVET_TABLE && std::any_of(columns.begin() + 1, columns.end(),
                                                                    std::mem_fn(&files::Column::has_text));
  if (value.kind == TRIVET_SPARSE) refuse_form(argument, "distances", nature_of(value));
  if (!has_columns(value)) {
    binding.value = value;
  } else if (one_column || stray_text || (has_options && value.rows != value.columns)) {
    const ColumnChoice choice = columns_for(argument, source, nullptr);
    binding.value = table_of_value(source.data.name, source.data.table->numbers(choice.used, control))
                        ->distances(control);
  } else {
    binding.value = source.data.table->distances(control);
  }
  if (has_columns(value) && binding.value.kind == TRIVET_CONDENSED)
    binding.rows = binding.data.rows = all_rows_of({source.data.table->name, binding.value.rows});
  if (binding.value.kind == TRIVET_SQUARE) take_lone_triangle(binding, control);
  if (source.missing == Missing::kDrop) drop_blank_distances(binding, control);
}

void bind_columns(Binding& binding, const Plan& plan, const Argument& argument, const Source& source,
                  const files::Control& control) {
  if (argument.form == TRIVET_FORM_LABELS) return bind_labels(binding, control);
  if (argument.form == TRIVET_FORM_TABLE) {
    bind_table(binding, control);
  } else {
    binding.value = source.data.table->numbers(binding.columns.used, control);
  }
  if (argument.form == TRIVET_FORM_TREE) return bind_tree(binding, argument);
  if (argument.form == TRIVET_FORM_COLUMN) binding.value.kind = TRIVET_VECTOR;
  treat_gaps(binding, source.missing, plan, control);
}

// The cells of a single row, or of a sparse matrix of one row or column.
Value as_vector(const files::Table& table, const files::Control& control) {
  const Value& cells = table.cells;
  const Value vector = Value::vector(TRIVET_FLOAT64, cells.rows * cells.columns);
  const std::span<double> numbers = vector.cells<double>();
  if (cells.kind != TRIVET_SPARSE) {
    const Value row = table.numbers(first_numbers(cells.columns), control);
    for (Index column = 0; column < row.columns; ++column) numbers[column] = row(0, column);
    return vector;
  }
  std::ranges::fill(numbers, 0);
  const Sparse matrix(cells.cells_abi());
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index at = matrix.row_offsets[row]; at < matrix.row_offsets[row + 1]; ++at)
      numbers[row + matrix.column_indices[at]] = matrix.values[at];
  }
  return vector;
}

// The source as one column, if what the argument names is a vector and no matrix.
std::optional<Source> vector_in(const Argument& argument, const Source& source,
                                const files::Control& control) {
  const Value& value = source.data.value();
  const bool named = source.is_input && !argument.reference.part.empty();
  if (has_columns(value) && (named || value.columns == 1)) return source;
  if (value.rows == value.columns) return std::nullopt;
  if (value.rows == 1 || value.columns == 1) {
    const auto column = table_of_value(source.data.table->name, as_vector(*source.data.table, control));
    return Source{{source.data.name, column, all_rows_of({column->name, column->rows(), column})}};
  }
  const bool lone = has_columns(value) && choose_columns(source, TRIVET_FORM_COLUMN).used.size() == 1;
  return lone ? std::optional(source) : std::nullopt;
}

// The likely cause, if there is one, of two inputs' unequal numbers of rows.
std::string advice_on_lengths(const Origin& first, const Origin& second) {
  for (const Origin* origin : {&first, &second}) {
    if (origin->table && origin->table->ends_in_empty_rows) {
      return fmt::format(
          R"( {} ends in empty rows: set empty_rows = "gaps" if they count, or "skip" if not.)",
          origin->name);
    }
  }
  const Origin& longer = first.rows > second.rows ? first : second;
  if (std::abs(first.rows - second.rows) == 1 && longer.table && may_have_zero_for_header(*longer.table))
    return fmt::format(" {} begins with a bare 0: set header = true if that is pandas' header.", longer.name);
  return "";
}

// Rows are paired by position, so two tables that name them in a like column must agree.
void check_same_ids(const Origin& first, const Origin& second, const files::Control& control) {
  if (!first.id || !second.id || first.table == second.table) return;
  const files::Table& a = *first.table;
  const files::Table& b = *second.table;
  const std::string& name = a.columns[*first.id].name;
  const bool alike = files::lowercase(name) == files::lowercase(b.columns[*second.id].name);
  if (name.empty() || !(alike || first.nodes || second.nodes)) return;
  if (a.columns[*first.id].row_names || b.columns[*second.id].row_names) return;
  const Index row = files::first_difference(a, *first.id, b, *second.id, control);
  if (row < 0) return;
  refuse(a.locate(row), fmt::format("{} is {} here, but {} at {}. Rows are paired by position, so sort both "
                                    "files alike, or rename the column in one.",
                                    files::excerpt(name), files::excerpt(a.cell_text(row, *first.id)),
                                    files::excerpt(b.cell_text(row, *second.id)), b.locate(row)));
}

}  // namespace

std::string Binding::locate(Index row, Index column) const {
  const bool tree = value.rows != rows.size();
  std::string place = row < 0 || row >= value.rows ? data.table->name : (tree ? data.rows : rows).locate(row);
  if (column < 0 || column >= value.columns) return place;
  if (!has_columns(value))
    return fmt::format("{}, column {}", place, value.columns == rows.size() ? rows[column] : column);
  return fmt::format("{}: {}", place, files::excerpt(data.table->column_name(columns.used[column])));
}

Binding make_binding(const Plan& plan, const Argument& argument, const Source& source, const Binding* leader,
                     const files::Control& control) {
  if (const auto vector = argument.may_be_vector ? vector_in(argument, source, control) : std::nullopt)
    return make_binding(plan, {argument.name, TRIVET_FORM_COLUMN, argument.reference}, *vector, leader,
                        control);
  const Data& data = source.data;
  Binding binding{.name = argument.name, .form = argument.form, .data = data, .rows = data.rows};
  if (argument.form == TRIVET_FORM_SPARSE) {
    if (data.value().kind != TRIVET_SPARSE && !(source.is_input && has_columns(data.value())))
      refuse_form(argument, "a sparse matrix", nature_of(data.value()));
    bind_sparse(binding, argument, source, control);
  } else if (argument.form == TRIVET_FORM_DISTANCES) {
    bind_distances(binding, argument, source, control);
  } else {
    if (!has_columns(data.value())) refuse_form(argument, "columns", nature_of(data.value()));
    if (data.centers && data.centers->columns.used.empty())
      refuse_form(argument, "columns", "has none, as its step was given only distances");
    binding.columns = columns_for(argument, source, leader);
    if (leader == nullptr && (argument.form == TRIVET_FORM_POINTS || argument.form == TRIVET_FORM_TABLE))
      refuse_doubtful_columns(source, binding.columns, plan);
    bind_columns(binding, plan, argument, source, control);
  }
  binding.value.role = role_in(*data.table);
  return binding;
}

void restore_truths(Value& output, const std::vector<Binding>& inputs) {
  const auto is_labels = [](const Binding& input) { return input.form == TRIVET_FORM_LABELS; };
  const auto is_other_labels = [&](const Binding& input) {
    return is_labels(input) && !input.value.table[0].truths;
  };
  if (std::ranges::none_of(inputs, is_labels) || std::ranges::any_of(inputs, is_other_labels)) return;
  // A name that a step makes of a class is that class, or ends in it, as "p_0" does.
  const auto respell = [](std::string& name) {
    const std::size_t last = name.rfind('_') + 1;
    if (name.substr(last) == "0" || name.substr(last) == "1")
      name.replace(last, 1, name.back() == '0' ? "False" : "True");
  };
  const auto lent_names = [&](const Binding& input) {
    return input.value.column_names == output.column_names;
  };
  if (output.columns <= 2 && std::ranges::none_of(inputs, lent_names))
    std::ranges::for_each(output.column_names, respell);
  if (output.role != TRIVET_ROLE_CLASSES && output.role != TRIVET_ROLE_CONFUSION) return;
  for (TableColumn& column : output.table) respell(column.name);
  TableColumn& classes = output.table.front();
  if (classes.is_text()) {
    auto texts = std::make_shared<std::vector<std::string>>(*classes.dictionary);
    std::ranges::for_each(*texts, respell);
    classes.dictionary = std::move(texts);
    return;
  }
  classes.truths = true;  // unless they are means
  for (Index row = 0; row < output.rows; ++row)
    classes.truths &= classes[row] == 0 || classes[row] == 1 || std::isnan(classes[row]);
}

void check_alignment(const Binding& a, const Binding& b, const std::string& place,
                     const files::Control& control) {
  const Origin& first = *a.rows.origin;
  const Origin& second = *b.rows.origin;
  if (first.rows == second.rows) return check_same_ids(first, second, control);
  refuse(place, fmt::format("{} and {} must match row for row, but {} has {} and {} has {}.{}", a.name,
                            b.name, first.name, counted(first.rows, "row"), second.name, second.rows,
                            advice_on_lengths(first, second)));
}

bool align(Binding& a, Binding& b, const files::Control& control) {
  if (a.rows.kept == b.rows.kept) return false;
  std::vector<Index> in_a;
  std::vector<Index> in_b;
  for (Index i = 0, j = 0; i < a.rows.size() && j < b.rows.size();) {
    const Index row = std::min(a.rows[i], b.rows[j]);
    if (a.rows[i] == b.rows[j]) {
      in_a.push_back(i);
      in_b.push_back(j);
    }
    i += a.rows[i] == row ? 1 : 0;
    j += b.rows[j] == row ? 1 : 0;
  }
  const bool changes = std::ssize(in_a) < std::max(a.rows.size(), b.rows.size());
  keep_rows(a, in_a, control);
  keep_rows(b, in_b, control);
  return changes;
}

}  // namespace trivet::core
