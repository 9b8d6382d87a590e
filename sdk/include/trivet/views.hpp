// Typed views of the values that cross the boundary. None owns its data.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "trivet/error.hpp"

namespace trivet {

template <class T>
concept Cell = std::is_same_v<T, float> || std::is_same_v<T, double> || std::is_same_v<T, Index>;

template <Cell T>
inline constexpr trivet_dtype kDtype = std::is_same_v<T, float>    ? TRIVET_FLOAT32
                                       : std::is_same_v<T, double> ? TRIVET_FLOAT64
                                                                   : TRIVET_INT64;

// Calls `use` with `data` as a pointer to its true type.
template <class Use>
decltype(auto) with_cells(trivet_dtype dtype, const void* data, Use&& use) {
  if (dtype == TRIVET_FLOAT32) return use(static_cast<const float*>(data));
  if (dtype == TRIVET_FLOAT64) return use(static_cast<const double*>(data));
  return use(static_cast<const Index*>(data));
}

inline double cell_as_double(trivet_dtype dtype, const void* data, Index offset) {
  return with_cells(dtype, data, [offset](const auto* cells) { return static_cast<double>(cells[offset]); });
}

// A strided vector or matrix.
class Array {
 public:
  explicit Array(const trivet_value& value) : value_(value) {}
  template <Cell T>
  Array(const T* cells, Index rows, Index columns)
      : value_{.size = sizeof(trivet_value),
               .kind = TRIVET_MATRIX,
               .dtype = kDtype<T>,
               .rows = rows,
               .columns = columns,
               .data = const_cast<T*>(cells),
               .row_stride = columns,
               .column_stride = 1} {}

  [[nodiscard]] Index rows() const { return value_.rows; }
  [[nodiscard]] Index columns() const { return value_.columns; }
  [[nodiscard]] trivet_dtype dtype() const { return value_.dtype; }
  [[nodiscard]] const trivet_value& raw() const { return value_; }
  // True if row follows row with no room between.
  [[nodiscard]] bool contiguous() const {
    return (columns() <= 1 || value_.column_stride == 1) && (rows() <= 1 || value_.row_stride == columns());
  }
  // Empty if the columns have no names.
  [[nodiscard]] std::string_view column_name(Index column) const {
    return value_.column_names != nullptr ? value_.column_names[column] : "";
  }
  double operator()(Index row, Index column = 0) const {
    return cell_as_double(dtype(), value_.data, row * value_.row_stride + column * value_.column_stride);
  }

 private:
  trivet_value value_;
};

// Square or condensed distances.
class Distances {
 public:
  explicit Distances(const trivet_value& value) : value_(value) {}
  [[nodiscard]] Index rows() const { return value_.rows; }
  [[nodiscard]] bool condensed() const { return value_.kind == TRIVET_CONDENSED; }
  [[nodiscard]] const trivet_value& raw() const { return value_; }
  double operator()(Index a, Index b) const {
    if (!condensed()) return Array(value_)(a, b);
    if (a == b) return 0;
    return cell_as_double(value_.dtype, value_.data, position(rows(), a, b) * value_.row_stride);
  }
  // Where the pair of different rows a and b lies in the condensed distances of n rows.
  static Index position(Index n, Index a, Index b) {
    const Index low = a < b ? a : b;
    return low * (2 * n - low - 1) / 2 + (a + b - 2 * low - 1);
  }

 private:
  trivet_value value_;
};

// A column of a table.
class Column {
 public:
  Column(const trivet_value& table, Index column) : column_(table.table[column]), rows_(table.rows) {}
  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] std::string_view name() const { return column_->name; }
  [[nodiscard]] trivet_dtype dtype() const { return column_->dtype; }
  [[nodiscard]] bool is_text() const { return column_->dictionary != nullptr; }
  [[nodiscard]] std::span<const char* const> dictionary() const {
    return {column_->dictionary, static_cast<std::size_t>(column_->dictionary_size)};
  }
  // The number, or the code of the text.
  double operator[](Index row) const { return cell_as_double(dtype(), column_->data, row); }
  [[nodiscard]] bool is_gap(Index row) const {
    return is_text() ? (*this)[row] < 0 : std::isnan((*this)[row]);
  }
  template <Cell T>
  [[nodiscard]] std::span<T> cells() const {
    if (dtype() != kDtype<T>) throw Failure("the column \"" + std::string(name()) + "\" has another type");
    return {static_cast<T*>(column_->data), static_cast<std::size_t>(rows_)};
  }

 private:
  const trivet_column* column_;
  Index rows_;
};

class Table {
 public:
  explicit Table(const trivet_value& value) : value_(value) {}
  [[nodiscard]] Index rows() const { return value_.rows; }
  [[nodiscard]] Index columns() const { return value_.columns; }
  Column operator[](Index column) const { return {value_, column}; }

 private:
  trivet_value value_;
};

// A CSR matrix. Only an output may be written through it.
struct Sparse {
  explicit Sparse(const trivet_value& value)
      : rows(value.rows),
        columns(value.columns),
        row_offsets(value.row_offsets, value.rows + 1),
        column_indices(value.column_indices, value.entries),
        values(static_cast<double*>(value.data), value.entries) {}

  Index rows;
  Index columns;
  std::span<Index> row_offsets;
  std::span<std::int32_t> column_indices;
  std::span<double> values;
};

}  // namespace trivet
