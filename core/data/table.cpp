#include "core/data/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/buffer.hpp"
#include "core/data/gather.hpp"
#include "core/data/numbers.hpp"
#include "core/data/text_column.hpp"

namespace trivet::files {
namespace {

using core::TableColumn;
using core::Value;

constexpr std::string_view kNameless = "column_";

// One column of an array or a table, where it lies.
TableColumn view_of(const Value& cells, Index column) {
  if (cells.kind == TRIVET_TABLE) return cells.table[column];
  const Index offset = column * cells.column_stride * core::dtype_bytes(cells.dtype);
  return {.dtype = cells.dtype,
          .data = core::Storage(cells.data, static_cast<char*>(cells.data.get()) + offset),
          .stride = cells.row_stride};
}

// Rows [begin, end) of a column, into every `width`th cell of `to`.
template <class To>
void copy_cells(const TableColumn& column, Index begin, Index end, To* to, Index width) {
  with_cells(column.dtype, column.data.get(), [&, stride = column.stride](const auto* from) {
    for (Index row = begin; row < end; ++row) to[row * width] = static_cast<To>(from[row * stride]);
  });
}

template <class To>
void copy_columns(const Value& cells, std::span<const Index> chosen, const Value& result,
                  const Control& control) {
  To* to = result.cells<To>().data();
  const Index width = result.columns;
  const Index row_bytes = width * Index{sizeof(To)};
  if (cells.kind != TRIVET_TABLE && cells.column_stride == 1) {
    return with_cells(cells.dtype, cells.data.get(), [&](const auto* from) {
      for_each_range(control, result.rows, row_bytes, [&](Index begin, Index end) {
        for (Index row = begin; row < end; ++row) {
          const auto* source = from + row * cells.row_stride;
          std::ranges::transform(chosen, to + row * width,
                                 [&](Index c) { return static_cast<To>(source[c]); });
        }
      });
    });
  }
  constexpr Index kRowsToATile = 64;  // whose lines stay in the cache until all their columns are filled
  std::vector<TableColumn> views;
  for (const Index column : chosen) views.push_back(view_of(cells, column));
  for_each_range(control, result.rows, row_bytes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; row += kRowsToATile) {
      for (Index c = 0; c < width; ++c)
        copy_cells(views[c], row, std::min(end, row + kRowsToATile), to + c, width);
    }
  });
}

// The chosen columns, if they are all of a float array, or lie row by row as a frame's column of vectors
// does.
std::optional<Value> whole_matrix(const Value& cells, std::span<const Index> chosen) {
  const Index width = std::ssize(chosen);
  const auto apart = [](Index a, Index b) { return b != a + 1; };
  if (chosen.empty() || std::ranges::adjacent_find(chosen, apart) != chosen.end()) return std::nullopt;
  const TableColumn first = view_of(cells, chosen.front());
  if (first.dtype == TRIVET_INT64) return std::nullopt;
  const bool table = cells.kind == TRIVET_TABLE;
  if (width != (table ? first.stride : cells.columns)) return std::nullopt;
  for (Index c = 1; table && c < width; ++c) {
    const TableColumn& next = cells.table[chosen[c]];
    const bool same_owner = !next.data.owner_before(first.data) && !first.data.owner_before(next.data);
    if (!same_owner || next.dtype != first.dtype || next.stride != width ||
        next.data.get() != static_cast<char*>(first.data.get()) + c * core::dtype_bytes(first.dtype))
      return std::nullopt;
  }
  return Value{.dtype = first.dtype,
               .rows = cells.rows,
               .columns = width,
               .data = first.data,
               .row_stride = first.stride,
               .column_stride = table ? 1 : cells.column_stride,
               .role = cells.role};
}

std::string spell_cell(const TableColumn& column, Index row, ColumnKind kind) {
  if (column.is_text()) return column[row] < 0 ? "NA" : (*column.dictionary)[static_cast<Index>(column[row])];
  if (std::isnan(column[row])) return "NaN";
  if (kind == ColumnKind::kTruths || column.truths) return column[row] != 0 ? "True" : "False";
  if (column.dtype == TRIVET_INT64) return std::to_string(column.cells<Index>()[row * column.stride]);
  return fmt::format("{}", column[row]);
}

bool has_long_whole_numbers(const Table& table, Index index) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (std::abs(table.cells(row, index)) >= kFirstInexact) {
      return table.cell_text(row, index).find_first_not_of("-0123456789") == std::string::npos;
    }
  }
  return false;
}

std::optional<StrayCell> first_stray_cell(const Table& table, Index index, const Control& control) {
  if (table.columns[index].fault != Fault::kNumbersAsText) return table.text->stray(index);
  const TableColumn column = table.column_as_text(index, control);
  for (Index row = 0; row < table.rows(); ++row) {
    const Index code = column.cells<Index>()[row];
    if (code >= 0 && std::isnan(read_number((*column.dictionary)[code], {}).value_or(NAN)))
      return StrayCell{row, "Convert the column to numbers"};
  }
  return std::nullopt;
}

void require_numbers(const Table& table, Index index, const Control& control) {
  if (!table.columns[index].has_text()) return;
  const std::string name =
      table.has_header ? excerpt(table.column_name(index)) : fmt::format("column {}", index);
  if (table.columns[index].fault == Fault::kNone)
    throw BadInput(fmt::format("{}: {} is a column of text, where numbers are wanted.", table.name, name));
  if (table.columns[index].fault == Fault::kUnreadable) {
    throw BadInput(fmt::format("{}: {} {}. Mend it, or name it in exclude.", table.name, name,
                               table.text->stray(index).cure));
  }
  const auto stray = first_stray_cell(table, index, control);
  if (!stray) {
    throw BadInput(fmt::format(
        "{}: {} holds numbers as text. Convert it to numbers, or name it in exclude or categorical.",
        table.name, name));
  }
  throw BadInput(fmt::format(
      "{}: {} is a column of numbers, but holds {}. {}; or name the column in exclude or categorical.",
      table.locate(stray->row), name, excerpt(table.cell_text(stray->row, index)), stray->cure));
}

}  // namespace

Table table_of_value(std::string name, Value value) {
  Table table{.name = std::move(name), .has_header = !value.column_names.empty()};
  if (has_columns(value)) table.columns.resize(value.columns);
  for (std::size_t c = 0; c < value.column_names.size(); ++c) table.columns[c].name = value.column_names[c];
  for (std::size_t c = 0; c < value.table.size(); ++c) {
    const TableColumn& own = value.table[c];
    table.columns[c] = {own.name, own.is_text() ? ColumnKind::kText
                                  : own.truths  ? ColumnKind::kTruths
                                                : ColumnKind::kNumbers};
    table.has_header |= !own.name.empty();
  }
  table.is_array = !table.has_header;
  table.index_names();
  table.cells = std::move(value);
  return table;
}

void Table::make_categorical(Index column) {
  if (columns[column].fault == Fault::kUnreadable && !is_spelt(column)) return;
  columns[column].kind = ColumnKind::kText;
  columns[column].fault = Fault::kNone;
}

void Table::index_names() {
  for (Index column = 0; column < std::ssize(columns); ++column) {
    const std::string& given = columns[column].name;
    if (!given.empty()) by_name.emplace_back(std::hash<std::string>()(lowercase(given)), column);
  }
  std::ranges::sort(by_name);
}

std::optional<Index> Table::find(std::string_view name_or_number) const {
  std::string_view wanted = trimmed(name_or_number);
  const std::string small = lowercase(wanted);
  const std::size_t hash = std::hash<std::string>()(small);
  const auto first = std::lower_bound(by_name.begin(), by_name.end(), std::pair(hash, Index{0}));
  for (const bool exact : {true, false}) {
    std::vector<Index> matches;
    for (auto entry = first; entry != by_name.end() && entry->first == hash; ++entry) {
      const std::string& given = columns[entry->second].name;
      if (exact ? given == wanted : lowercase(given) == small) matches.push_back(entry->second);
    }
    if (matches.size() == 1) return matches.front();
    if (matches.empty()) continue;
    throw BadInput(
        fmt::format("{}: columns {} and {} are both called {}. Give the number of the one you mean.", name,
                    matches[0], matches[1], excerpt(wanted)));
  }
  const bool prefixed = small.starts_with(kNameless);
  wanted.remove_prefix(prefixed ? kNameless.size() : 0);
  Index number = -1;
  const char* end = wanted.data() + wanted.size();
  const bool numbered = std::from_chars(wanted.data(), end, number).ptr == end;
  if (!numbered || number < 0 || number >= std::ssize(columns)) return std::nullopt;
  return !prefixed || columns[number].name.empty() ? std::optional(number) : std::nullopt;
}

std::vector<Index> Table::find_all(std::string_view name_or_number) const {
  const std::optional<Index> column = find(name_or_number);
  const std::string_view wanted = trimmed(name_or_number);
  std::vector<Index> found;
  for (const ColumnGroup& group : groups) {
    if (group.name != wanted && (column || lowercase(group.name) != lowercase(wanted))) continue;
    for (Index c = 0; c < group.count; ++c) found.push_back(group.first + c);
  }
  if (found.empty() && column) found.push_back(*column);
  return found;
}

Index Table::index_of(std::string_view name_or_number) const {
  if (const auto index = find(name_or_number)) return *index;
  constexpr std::size_t kMostListed = 20;
  std::string known = fmt::format("numbered 0 to {}", columns.size() - 1);
  for (std::size_t i = 0; has_header && i < std::min(columns.size(), kMostListed + 1); ++i) {
    known += (i == 0 ? ": " : ", ") + (i < kMostListed ? excerpt(columns[i].name) : "..");
  }
  throw BadInput(
      fmt::format("{}: there is no column {}. The columns are {}.", name, excerpt(name_or_number), known));
}

std::string Table::column_name(Index column) const {
  return columns[column].name.empty() ? fmt::format("{}{}", kNameless, column) : columns[column].name;
}

std::string Table::locate(Index row) const {
  const auto line = text ? text->line_of(row) : std::nullopt;
  return line ? fmt::format("{}:{}", name, *line) : fmt::format("{}, row {}", name, row);
}

std::string Table::cell_text(Index row, Index column) const {
  return is_spelt(column) ? text->cell(row, column)
                          : spell_cell(view_of(cells, column), row, columns[column].kind);
}

Value Table::numbers(std::span<const Index> chosen, const Control& control) const {
  for (const Index index : chosen) require_numbers(*this, index, control);
  std::optional<Value> result = whole_matrix(cells, chosen);
  if (!result) {
    const bool narrow = std::ranges::all_of(chosen, [&](Index column) {
      return (cells.kind == TRIVET_TABLE ? cells.table[column].dtype : cells.dtype) == TRIVET_FLOAT32;
    });
    result = new_matrix(narrow ? TRIVET_FLOAT32 : TRIVET_FLOAT64, rows(), std::ssize(chosen), name, control);
    (narrow ? copy_columns<float> : copy_columns<double>)(cells, chosen, *result, control);
  }
  for (std::size_t i = 0; has_header && i < chosen.size(); ++i)
    result->column_names.push_back(column_name(chosen[i]));
  return std::move(*result);
}

TableColumn Table::column_as_text(Index index, const Control& control) const {
  TableColumn result = is_spelt(index) ? text->coded(index, control) : view_of(cells, index);
  if (!result.is_text()) {
    TextCoder coder(rows());
    for (Index row = 0; row < rows(); ++row)
      coder.add(std::isnan(result[row]) ? "" : spell_cell(result, row, columns[index].kind));
    result = std::move(coder).finish();
  }
  result.name = column_name(index);
  return result;
}

TableColumn Table::column(Index index, const Control& control, bool classes) const {
  const Column& facts = columns[index];
  const bool classes_are_text = facts.fault == Fault::kDressed || facts.fault == Fault::kNumbersAsText;
  if (facts.kind == ColumnKind::kText || (classes && classes_are_text)) return column_as_text(index, control);
  require_numbers(*this, index, control);
  TableColumn result = view_of(cells, index);
  // A column with a type of its own keeps it. One of a matrix becomes float64.
  const bool typed = cells.kind == TRIVET_TABLE && result.stride == 1;
  if (classes && (!typed || is_spelt(index)) && has_long_whole_numbers(*this, index))
    return column_as_text(index, control);
  if (!typed) {
    const TableColumn view = std::exchange(result, {.data = core::allocate(rows() * Index{sizeof(double)})});
    copy_cells(view, 0, rows(), result.cells<double>(), 1);
  }
  result.name = column_name(index);
  result.truths = facts.kind == ColumnKind::kTruths;
  return result;
}

Value Table::distances(const Control& control) const {
  const Column& first = columns.front();
  const bool named = cells.columns > 1 && (first.row_names || (first.id_like && width() != rows()) ||
                                           first.kind == ColumnKind::kText ||
                                           (has_header && cells.columns == rows() + 1 && rows() > 2));
  const std::vector<Index> all = core::first_numbers(width());
  Value result = numbers(std::span(all).subspan(named ? 1 : 0), control);
  const bool one_distance = result.cell_count() == 1 && (cells.kind == TRIVET_VECTOR || result(0, 0) != 0);
  if (result.rows == result.columns && !one_distance) {
    result.kind = TRIVET_SQUARE;
    return result;
  }
  const Index count = result.cell_count();
  const Index order = std::llround((1 + std::sqrt(1 + 8 * static_cast<double>(count))) / 2);
  if (std::min(result.rows, result.columns) != 1 || order * (order - 1) / 2 != count) {
    throw BadInput(fmt::format(
        "{}: has {} rows of {} numbers. Distances between n rows are n by n, or one column of n(n - 1)/2. "
        "If its rows are coordinates, give it as points.",
        name, result.rows, result.columns));
  }
  return {.kind = TRIVET_CONDENSED,
          .dtype = result.dtype,
          .rows = order,
          .columns = order,
          .data = result.data,
          .row_stride = result.columns == 1 ? result.row_stride : result.column_stride,
          .column_stride = 1};
}

}  // namespace trivet::files
