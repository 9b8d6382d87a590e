#include "core/data/gather.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/data/buffer.hpp"

namespace trivet::core {
namespace {

Value gather_array(const Value& array, std::span<const Index> rows, const files::Control& control) {
  Value result = Value::matrix(array.dtype, std::ssize(rows), array.columns);
  result.kind = array.kind;
  result.column_names = array.column_names;
  with_cells(array.dtype, array.data.get(), [&]<class T>(const T* from) {
    T* to = result.cells<T>().data();
    files::for_each_range(
        control, result.rows, result.columns * Index{sizeof(T)}, [&](Index begin, Index end) {
          for (Index row = begin; row < end; ++row) {
            for (Index c = 0; c < array.columns; ++c)
              to[row * array.columns + c] = from[rows[row] * array.row_stride + c * array.column_stride];
          }
        });
  });
  return result;
}

Value gather_table(const Value& table, std::span<const Index> rows, const files::Control& control) {
  std::vector<TableColumn> columns = table.table;
  for (TableColumn& column : columns) {
    const Value cells{.dtype = column.dtype,
                      .rows = table.rows,
                      .columns = 1,
                      .data = column.data,
                      .row_stride = std::exchange(column.stride, 1)};
    column.data = gather_array(cells, rows, control).data;
  }
  return Value::table_of(std::ssize(rows), std::move(columns));
}

Value gather_sparse(const Value& matrix, std::span<const Index> rows) {
  const Sparse from(matrix.cells_abi());
  std::vector<Index> position(std::max(matrix.rows, matrix.columns), -1);
  for (Index i = 0; i < std::ssize(rows); ++i) {
    if (rows[i] >= 0) position[rows[i]] = i;
  }
  Value result = Value::sparse(std::ssize(rows), std::ssize(rows), matrix.entries);
  const Sparse to(result.cells_abi());
  Index count = 0;
  to.row_offsets[0] = 0;
  for (Index i = 0; i < result.rows; ++i) {
    const Index end = rows[i] < 0 ? 0 : from.row_offsets[rows[i] + 1];
    for (Index at = rows[i] < 0 ? 0 : from.row_offsets[rows[i]]; at < end; ++at) {
      const Index column = position[from.column_indices[at]];
      if (column < 0) continue;
      to.column_indices[count] = static_cast<std::int32_t>(column);
      to.values[count++] = from.values[at];
    }
    to.row_offsets[i + 1] = count;
  }
  result.entries = count;
  return result;
}

Value gather_any(const Value& value, std::span<const Index> rows, const files::Control& control) {
  if (value.kind == TRIVET_TABLE) return gather_table(value, rows, control);
  if (value.kind == TRIVET_SPARSE) return gather_sparse(value, rows);
  if (value.kind == TRIVET_SQUARE || value.kind == TRIVET_CONDENSED)
    return gather_distances(value, rows, value.kind, control);
  return gather_array(value, rows, control);
}

}  // namespace

Value gather_distances(const Value& distances, std::span<const Index> rows, trivet_kind kind,
                       const files::Control& control) {
  const Index n = std::ssize(rows);
  const bool square = kind == TRIVET_SQUARE;
  const Index row_bytes = n * Index{sizeof(double)} / (square ? 1 : 2);
  files::check_memory(static_cast<double>(n) * static_cast<double>(row_bytes), "the distances", control);
  const Distances from(distances.cells_abi());
  Value result = Value::distances(kind, TRIVET_FLOAT64, n);
  double* to = result.cells<double>().data();
  files::for_each_range(control, n, row_bytes, [&](Index begin, Index end) {
    for (Index a = begin; a < end; ++a) {
      for (Index b = square ? 0 : a + 1; b < n; ++b) {
        to[square ? a * n + b : Distances::position(n, a, b)] =
            rows[a] < 0 || rows[b] < 0 ? std::nan("") : from(rows[a], rows[b]);
      }
    }
  });
  return result;
}

Value gather_rows(const Value& value, std::span<const Index> rows, const files::Control& control) {
  Value result = gather_any(value, rows, control);
  result.role = value.role;
  return result;
}

std::vector<Index> first_numbers(Index count) {
  std::vector<Index> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Value vector_of(std::span<const Index> numbers) {
  Value vector = Value::vector(TRIVET_INT64, std::ssize(numbers));
  std::ranges::copy(numbers, vector.cells<Index>().begin());
  return vector;
}

}  // namespace trivet::core
