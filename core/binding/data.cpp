#include "core/binding/data.hpp"

#include <fmt/core.h>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"

namespace trivet::core {
namespace {

// Whether `Table::numbers` can serve: it gathers only from contiguous rows, and shares any others whole.
bool suits_table_numbers(const Value& cells, const std::vector<Index>& columns) {
  if (cells.kind == TRIVET_TABLE) return false;
  bool whole = cells.dtype != TRIVET_INT64 && std::ssize(columns) == cells.columns;
  for (Index c = 0; whole && c < cells.columns; ++c) whole = columns[c] == c;
  return whole || Array(cells.cells_abi()).contiguous();
}

// Some rows of one column of an array or a table, into a column of a contiguous float64 matrix.
void copy_column(const Value& from, Index column, Index begin, Index end, double* to, Index width) {
  const bool in_table = from.kind == TRIVET_TABLE;
  const Index step = in_table ? 1 : from.row_stride;
  const Index start = in_table ? 0 : column * from.column_stride;
  with_cells(in_table ? from.table[column].dtype : from.dtype,
             (in_table ? from.table[column].data : from.data).get(), [&](const auto* cells) {
               for (Index row = begin; row < end; ++row)
                 to[row * width] = static_cast<double>(cells[start + row * step]);
             });
}

Value copy_numbers(const files::Table& table, const std::vector<Index>& columns,
                   const files::Control& control) {
  for (const Index column : columns) {
    if (!table.columns[column].fault.empty()) throw BadInput(table.columns[column].fault);
    if (table.columns[column].kind != files::ColumnKind::kText) continue;
    refuse(table.name, fmt::format("{} is a column of text, where numbers are wanted.",
                                   files::excerpt(table.column_name(column))));
  }
  constexpr Index kRowsToATile = 64;  // whose lines stay in the cache until all their columns are filled
  const Index width = std::ssize(columns);
  Value matrix = Value::matrix(TRIVET_FLOAT64, table.rows(), width);
  double* to = matrix.cells<double>().data();
  files::for_each_range(control, matrix.rows, width * Index{sizeof(double)}, [&](Index begin, Index end) {
    for (Index row = begin; row < end; row += kRowsToATile) {
      for (Index c = 0; c < width; ++c)
        copy_column(table.cells, columns[c], row, std::min(end, row + kRowsToATile), to + c, width);
    }
  });
  return matrix;
}

}  // namespace

RowList Rows::positions() const {
  if (!kept) return nullptr;
  auto result = std::make_shared<std::vector<Index>>(origin->rows, -1);
  for (Index position = 0; position < size(); ++position) (*result)[(*kept)[position]] = position;
  return result;
}

std::string Rows::locate(Index position) const {
  const Index row = (*this)[position];
  return origin->table ? origin->table->locate(row) : fmt::format("{}, row {}", origin->name, row);
}

Rows all_rows_of(Origin origin) { return {std::make_shared<Origin>(std::move(origin))}; }

bool has_columns(const Value& value) {
  return value.kind == TRIVET_VECTOR || value.kind == TRIVET_MATRIX || value.kind == TRIVET_TABLE;
}

std::shared_ptr<files::Table> table_of_value(const std::string& name, Value value) {
  auto table = std::make_shared<files::Table>();
  table->name = name;
  table->has_header = value.kind == TRIVET_TABLE || !value.column_names.empty();
  if (has_columns(value)) table->columns.resize(value.columns);
  for (std::size_t c = 0; c < table->columns.size() && table->has_header; ++c) {
    const bool in_table = value.kind == TRIVET_TABLE;
    table->columns[c].name = in_table ? value.table[c].name : value.column_names[c];
    if (in_table && value.table[c].is_text()) table->columns[c].kind = files::ColumnKind::kText;
  }
  table->index_names();
  table->cells = std::move(value);
  return table;
}

Value numbers_of(const files::Table& table, const std::vector<Index>& columns,
                 const files::Control& control) {
  Value matrix = suits_table_numbers(table.cells, columns) ? table.numbers(columns, control)
                                                           : copy_numbers(table, columns, control);
  matrix.column_names.clear();
  for (const Index column : columns) {
    if (table.has_header) matrix.column_names.push_back(table.column_name(column));
  }
  return matrix;
}

TableColumn column_of(const files::Table& table, Index column, const files::Control& control, bool classes) {
  if (table.cells.kind != TRIVET_TABLE) return table.column(column, control, classes);
  const files::Column& facts = table.columns[column];
  if (!classes && !facts.fault.empty()) throw BadInput(facts.fault);
  const TableColumn& own = table.cells.table[column];
  const bool made_categorical = facts.kind == files::ColumnKind::kText && !own.is_text();
  return made_categorical ? table.column(column, control) : own;
}

}  // namespace trivet::core
