// The values that the host owns and lends to plugins. abi.h explains the kinds and fields.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "trivet/views.hpp"

namespace trivet::core {

// Shared ownership of cells: an allocation, a mapped file or a caller's array.
using Storage = std::shared_ptr<void>;

// Uninitialised and 64-byte aligned. Throws std::bad_alloc.
Storage allocate(Index bytes);
Index dtype_bytes(trivet_dtype dtype);

struct TableColumn {
  std::string name;
  trivet_dtype dtype = TRIVET_FLOAT64;
  Storage data;
  std::shared_ptr<const std::vector<std::string>> dictionary;  // null for numbers
  bool truths = false;  // its numbers, 0 or 1, stand for false and true
  Index stride = 1;     // between rows, in cells. It is another only in an input, and never lent so

  [[nodiscard]] bool is_text() const { return dictionary != nullptr; }
  template <Cell T>
  [[nodiscard]] T* cells() const {
    return static_cast<T*>(data.get());
  }
  // The number, or the code of the text.
  double operator[](Index row) const { return cell_as_double(dtype, data.get(), row * stride); }
};

// Copies share their cells.
struct Value {
  trivet_kind kind = TRIVET_MATRIX;
  trivet_dtype dtype = TRIVET_FLOAT64;
  Index rows = 0;
  Index columns = 0;
  Storage data;
  Index row_stride = 0;
  Index column_stride = 0;
  std::vector<std::string> column_names;  // of an array; empty if it has none
  std::vector<TableColumn> table;
  Index entries = 0;
  Storage row_offsets;                  // Index
  Storage column_indices;               // std::int32_t
  trivet_role role = TRIVET_ROLE_NONE;  // told to the plugin that takes it as an input

  // These allocate contiguous, uninitialised cells.
  static Value vector(trivet_dtype dtype, Index rows);
  static Value matrix(trivet_dtype dtype, Index rows, Index columns);
  static Value distances(trivet_kind kind, trivet_dtype dtype, Index rows);
  static Value sparse(Index rows, Index columns, Index entries);
  static Value table_of(Index rows, std::vector<TableColumn> columns);

  // How many cells `data` holds.
  [[nodiscard]] Index cell_count() const;
  // Of a contiguous value whose dtype is T.
  template <Cell T>
  [[nodiscard]] std::span<T> cells() const {
    return {static_cast<T*>(data.get()), static_cast<std::size_t>(cell_count())};
  }
  // A cell of an array or a table.
  double operator()(Index row, Index column = 0) const {
    if (kind == TRIVET_TABLE) return table[column][row];
    return cell_as_double(dtype, data.get(), row * row_stride + column * column_stride);
  }
  // All but the names and the table: enough for the SDK's Array, Distances and Sparse.
  [[nodiscard]] trivet_value cells_abi() const;
};

// False for distances and sparse matrices, whose columns are rows again.
inline bool has_columns(const Value& value) {
  return value.kind == TRIVET_VECTOR || value.kind == TRIVET_MATRIX || value.kind == TRIVET_TABLE;
}

// A value as a plugin sees it.
class LentValue {
 public:
  explicit LentValue(Value value);
  LentValue(const LentValue&) = delete;
  LentValue& operator=(const LentValue&) = delete;

  [[nodiscard]] const Value& value() const { return value_; }
  [[nodiscard]] const trivet_value& abi() const { return abi_; }

 private:
  Value value_;
  std::vector<const char*> names_;
  std::vector<std::vector<const char*>> dictionaries_;
  std::vector<trivet_column> columns_;
  std::vector<trivet_column*> table_;
  trivet_value abi_;
};

// A value of the shape that a plugin asked for. Throws Failure if the shape makes no sense.
Value allocate_like(const trivet_value& shape);

}  // namespace trivet::core
