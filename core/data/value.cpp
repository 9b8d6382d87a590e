#include "core/data/value.hpp"

#include <cstdlib>
#include <new>

#include "trivet/memory.hpp"

namespace trivet::core {
namespace {

Index checked_product(Index a, Index b) {
  Index product = 0;
  if (a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product)) throw std::bad_alloc();
  return product;
}

// Ends in a null, so that data() is never null itself.
std::vector<const char*> pointers(const std::vector<std::string>& texts) {
  std::vector<const char*> result(texts.size() + 1, nullptr);
  for (std::size_t i = 0; i < texts.size(); ++i) result[i] = texts[i].c_str();
  return result;
}

Value with_cells(Value value) {
  value.data = allocate(checked_product(value.cell_count(), dtype_bytes(value.dtype)));
  return value;
}

TableColumn allocate_column(const trivet_column& shape, Index rows) {
  TableColumn column{shape.name, shape.dtype, allocate(checked_product(rows, dtype_bytes(shape.dtype)))};
  if (shape.dictionary != nullptr) {
    column.dictionary = std::make_shared<std::vector<std::string>>(shape.dictionary,
                                                                   shape.dictionary + shape.dictionary_size);
  }
  return column;
}

}  // namespace

Storage allocate(Index bytes) { return {allocate_aligned(bytes), &std::free}; }

Index dtype_bytes(trivet_dtype dtype) {
  if (dtype == TRIVET_FLOAT32) return 4;
  if (dtype == TRIVET_FLOAT64 || dtype == TRIVET_INT64) return 8;
  throw Failure(std::to_string(dtype) + " is not a number type");
}

Value Value::vector(trivet_dtype dtype, Index rows) {
  return with_cells({.kind = TRIVET_VECTOR,
                     .dtype = dtype,
                     .rows = rows,
                     .columns = 1,
                     .row_stride = 1,
                     .column_stride = 1});
}

Value Value::matrix(trivet_dtype dtype, Index rows, Index columns) {
  return with_cells(
      {.dtype = dtype, .rows = rows, .columns = columns, .row_stride = columns, .column_stride = 1});
}

Value Value::distances(trivet_kind kind, trivet_dtype dtype, Index rows) {
  return with_cells({.kind = kind,
                     .dtype = dtype,
                     .rows = rows,
                     .columns = rows,
                     .row_stride = kind == TRIVET_SQUARE ? rows : 1,
                     .column_stride = 1});
}

Value Value::sparse(Index rows, Index columns, Index entries) {
  return with_cells({.kind = TRIVET_SPARSE,
                     .rows = rows,
                     .columns = columns,
                     .entries = entries,
                     .row_offsets = allocate(checked_product(rows + 1, sizeof(Index))),
                     .column_indices = allocate(checked_product(entries, sizeof(std::int32_t)))});
}

Value Value::table_of(Index rows, std::vector<TableColumn> columns) {
  const Index count = std::ssize(columns);
  return {.kind = TRIVET_TABLE, .rows = rows, .columns = count, .table = std::move(columns)};
}

Index Value::cell_count() const {
  if (kind == TRIVET_TABLE) return 0;
  if (kind == TRIVET_SPARSE) return entries;
  if (kind == TRIVET_CONDENSED) return rows == 0 ? 0 : checked_product(rows, rows - 1) / 2;
  return checked_product(rows, columns);
}

trivet_value Value::cells_abi() const {
  return {.size = sizeof(trivet_value),
          .kind = kind,
          .dtype = dtype,
          .rows = rows,
          .columns = columns,
          .data = data.get(),
          .row_stride = row_stride,
          .column_stride = column_stride,
          .entries = entries,
          .row_offsets = static_cast<Index*>(row_offsets.get()),
          .column_indices = static_cast<std::int32_t*>(column_indices.get()),
          .role = role};
}

LentValue::LentValue(Value value)
    : value_(std::move(value)),
      names_(pointers(value_.column_names)),
      dictionaries_(value_.table.size()),
      columns_(value_.table.size()),
      table_(value_.table.size() + 1, nullptr),
      abi_(value_.cells_abi()) {
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    const TableColumn& column = value_.table[c];
    columns_[c] = {sizeof(trivet_column), column.name.c_str(), column.dtype, column.data.get()};
    if (column.is_text()) {
      dictionaries_[c] = pointers(*column.dictionary);
      columns_[c].dictionary = dictionaries_[c].data();
      columns_[c].dictionary_size = std::ssize(*column.dictionary);
    }
    table_[c] = &columns_[c];
  }
  if (!value_.column_names.empty()) abi_.column_names = names_.data();
  if (value_.kind == TRIVET_TABLE) abi_.table = table_.data();
}

Value allocate_like(const trivet_value& shape) {
  if (shape.rows < 0 || shape.columns < 0 || shape.entries < 0) throw Failure("its size is negative");
  switch (shape.kind) {
    case TRIVET_VECTOR:
    case TRIVET_MATRIX: {
      Value array = shape.kind == TRIVET_VECTOR ? Value::vector(shape.dtype, shape.rows)
                                                : Value::matrix(shape.dtype, shape.rows, shape.columns);
      if (shape.column_names != nullptr)
        array.column_names.assign(shape.column_names, shape.column_names + array.columns);
      return array;
    }
    case TRIVET_SQUARE:
    case TRIVET_CONDENSED:
      return Value::distances(shape.kind, shape.dtype, shape.rows);
    case TRIVET_SPARSE:
      return Value::sparse(shape.rows, shape.columns, shape.entries);
    case TRIVET_TABLE: {
      std::vector<TableColumn> columns;
      for (Index c = 0; c < shape.columns; ++c)
        columns.push_back(allocate_column(*shape.table[c], shape.rows));
      return Value::table_of(shape.rows, std::move(columns));
    }
    default:
      throw Failure(std::to_string(shape.kind) + " is not a kind of value");
  }
}

}  // namespace trivet::core
