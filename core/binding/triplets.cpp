#include "core/binding/triplets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/sparse.hpp"
#include "core/data/gather.hpp"
#include "core/data/numbers.hpp"
#include "core/data/triplets.hpp"

namespace trivet::core {
namespace {

using files::kFreedomColumns;
using files::kLargestIndex;
using files::kTripletColumns;
using files::Table;

// The row, the column and the value, if their names tell which is which.
std::optional<std::vector<Index>> named_columns(const Table& table, std::vector<Index> columns) {
  const auto row = column_called(table, columns, {"row", "rows", "i"});
  const auto column = column_called(table, columns, {"col", "cols", "column", "columns", "j"});
  if (std::ssize(columns) != kTripletColumns || !row || !column || row == column) return std::nullopt;
  std::erase_if(columns, [&](Index other) { return other == row || other == column; });
  return std::vector{*row, *column, columns.front()};
}

Index least_index(const Value& cells, Index column) {
  return cells.columns == kFreedomColumns && column % 2 == 0 ? -kLargestIndex : 0;
}

bool is_index(const Value& cells, Index row, Index column) {
  return files::is_whole_within(cells(row, column), least_index(cells, column), kLargestIndex);
}

// Whether a few rows list no place twice, and the diagonal entry of every row and column that they name.
bool look_like_triplets(const Value& cells) {
  using Name = std::pair<double, double>;
  std::set<std::pair<Name, Name>> places;
  const Index step = cells.columns / 2;
  for (Index row = 0; row < cells.rows; ++row) {
    for (Index column = 0; column + 1 < cells.columns; ++column) {
      if (!is_index(cells, row, column)) return false;
    }
    const auto name_at = [&](Index column) {
      return Name(cells(row, column), cells(row, column + step - 1));
    };
    if (!places.emplace(name_at(0), name_at(step)).second) return false;
  }
  return std::ranges::all_of(places, [&](const auto& place) {
    return places.contains({place.first, place.first}) && places.contains({place.second, place.second});
  });
}

// Three rows of three numbers may be a square table, and one row may be a vector. Those spell their numbers
// alike, while CalculiX and Abaqus spell only the value in full.
bool are_triplets(const Source& source, const std::vector<Index>& columns, const Value& cells) {
  if (cells.rows != 1 && cells.rows != cells.columns) return true;
  if (!look_like_triplets(cells)) return false;
  const auto is_spelt_in_full = [&](Index column) {
    constexpr std::size_t kLeastDigits = 10;  // more than people type
    const std::size_t at = source.data.table->cell_text(0, column).find_first_of("eEdD");
    return at != std::string::npos && at > kLeastDigits;
  };
  if (is_spelt_in_full(columns.back()) && !is_spelt_in_full(columns.front())) return true;
  bool symmetric = true;
  for (Index row = 0; row < cells.rows; ++row) {
    for (Index column = 0; column < row; ++column) symmetric &= cells(row, column) == cells(column, row);
  }
  if (!symmetric || source.states_header) return !symmetric;
  refuse(
      source.data.table->name,
      fmt::format("this may be {} or a list of entries. Set first_index if it lists entries, and otherwise "
                  "header = {}.",
                  cells.rows == 1 ? "a vector" : "a square table", source.data.table->has_header));
}

Table matrix_of(const Table& table, const std::vector<Index>& columns, const Value& cells,
                const files::ReadOptions& options, const files::Control& control) {
  const Index last = cells.columns - 1;
  const bool five = cells.columns == kFreedomColumns;
  files::FreedomCoder coder;
  std::vector<files::Entry> entries;
  entries.reserve(cells.rows);
  for (Index row = 0; row < cells.rows; ++row) {
    for (Index c = 0; c <= last; ++c) {
      if (c == last ? std::isfinite(cells(row, c)) : is_index(cells, row, c)) continue;
      refuse(
          table.locate(row),
          fmt::format("{} is no {}. The table has {} columns and is not square, so it must list a matrix's "
                      "entries.",
                      files::excerpt(table.cell_text(row, columns[c])), c == last ? "finite number" : "index",
                      cells.columns));
    }
    const auto whole = [&](Index c) { return static_cast<std::int32_t>(cells(row, c)); };
    const auto index = [&](Index side) {
      return five ? coder.code({whole(2 * side), whole(2 * side + 1)}) : whole(side) - 1;
    };
    entries.push_back({index(0), index(1), cells(row, last)});
  }
  files::Triplets triplets{.runs = {files::Run(entries)}};
  if (five) triplets.freedoms.push_back(std::move(coder).finish());
  return files::table_of_triplets(table.name, std::move(triplets), options, control);
}

// Results show each row's node and degree of freedom, since no file lists the rows.
Rows rows_of_freedoms(const Table& matrix) {
  std::vector<Index> nodes;
  std::vector<Index> dofs;
  for (const auto [node, dof] : matrix.numbering->freedoms) {
    nodes.push_back(node);
    dofs.push_back(dof);
  }
  const Value names = Value::table_of(matrix.rows(), {{"node", TRIVET_INT64, vector_of(nodes).data},
                                                      {"dof", TRIVET_INT64, vector_of(dofs).data}});
  return all_rows_of({.name = matrix.name,
                      .rows = matrix.rows(),
                      .table = table_of_value(matrix.name, names),
                      .nodes = true});
}

Source source_of(const Source& given, Table matrix) {
  const auto table = std::make_shared<Table>(std::move(matrix));
  const Rows rows = table->numbering->freedoms.empty() ? all_rows_of({table->name, table->rows(), table})
                                                       : rows_of_freedoms(*table);
  return {.data = {given.data.name, table, rows}, .is_input = true, .in_memory = given.in_memory};
}

void settle(const std::vector<Source*>& given) {
  const auto is_unsettled = [](const Source* source) {
    return source->data.table->numbering && !source->data.table->numbering->settled;
  };
  if (std::ranges::none_of(given, is_unsettled)) return;
  std::vector<Table> matrices;
  for (const Source* source : given) matrices.push_back(*source->data.table);
  files::settle_numbering(matrices);
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (matrices[i].numbering) *given[i] = source_of(*given[i], std::move(matrices[i]));
  }
}

}  // namespace

void take_triplets(Source& source, const files::ReadOptions& options, const files::Control& control) {
  const Table& table = *source.data.table;
  if (table.is_array || !has_columns(table.cells)) return;
  const std::vector<Index> given = given_columns(source);
  const Index width = std::ssize(given);
  if (width != kTripletColumns && width != kFreedomColumns) return;
  const auto named = named_columns(table, given);
  // Beside names, the numbers are a square or a vector.
  const auto names_rows = [&](Index column) {
    return table.columns[column].kind == files::ColumnKind::kText ||
           (!named && table.columns[column].id_like);
  };
  if (std::ranges::any_of(given, names_rows)) return;
  const std::vector<Index> columns = named.value_or(given);
  const Value cells = table.numbers(columns, control);
  const bool told = (named && table.rows() != width) || options.first_index || options.triangle;
  if (!told && !are_triplets(source, columns, cells)) return;
  Table matrix = matrix_of(table, columns, cells, options, control);
  matrix.notes.insert(matrix.notes.begin(), table.notes.begin(), table.notes.end());
  source = source_of(source, std::move(matrix));
}

void settle_triplets(const Plan& plan, std::map<std::string, Source>& sources) {
  std::vector<std::vector<Source*>> of_steps;
  for (const StepPlan& step : plan.steps) {
    std::vector<Source*>& given = of_steps.emplace_back();
    for (const Argument& argument : step.arguments) {
      if (argument.form == TRIVET_FORM_SPARSE && !argument.reference.step)
        given.push_back(&sources.at(argument.reference.source));
    }
  }
  // A matrix tells more beside others than alone.
  std::ranges::stable_sort(of_steps, [](const auto& a, const auto& b) { return a.size() > b.size(); });
  for (const std::vector<Source*>& given : of_steps) settle(given);
}

}  // namespace trivet::core
