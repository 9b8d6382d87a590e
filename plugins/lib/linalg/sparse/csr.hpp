// Sparse matrices in compressed rows (CSR), in host memory.
#pragma once

#include <cstdint>
#include <span>

#include "trivet/memory.hpp"

namespace trivet::linalg {

// A borrowed matrix. A problem's is square with both triangles, and its columns ascend within a row and do
// not repeat.
struct Csr {
  std::int64_t rows = 0;
  const std::int64_t* offsets = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;
  // Only for a product on the host: where each row's values begin, if they lie among those of a larger
  // matrix.
  const std::int64_t* value_starts = nullptr;

  [[nodiscard]] std::int64_t entries() const { return offsets[rows]; }
  [[nodiscard]] std::span<const std::int32_t> columns_of(std::int64_t row) const {
    return {columns + offsets[row], columns + offsets[row + 1]};
  }
  [[nodiscard]] std::span<const double> values_of(std::int64_t row) const {
    return {values + offsets[row], values + offsets[row + 1]};
  }
};

// Sparse rows that own their entries, built by `add` and `end_row`.
struct SparseRows {
  RawVector<std::int64_t> offsets{0};
  RawVector<std::int32_t> columns;
  RawVector<double> values;

  void reserve(std::int64_t rows, std::int64_t entries) {
    offsets.reserve(rows + 1);
    columns.reserve(entries);
    values.reserve(entries);
  }
  void add(std::int64_t column, double value) {
    columns.push_back(static_cast<std::int32_t>(column));
    values.push_back(value);
  }
  void end_row() { offsets.push_back(std::ssize(columns)); }
  [[nodiscard]] double bytes() const { return 8.0 * std::ssize(offsets) + 12.0 * std::ssize(columns); }
  [[nodiscard]] Csr view() const {
    return {std::ssize(offsets) - 1, offsets.data(), columns.data(), values.data()};
  }
};

}  // namespace trivet::linalg
