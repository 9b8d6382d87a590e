// Sparse matrices in host memory.
#pragma once

#include <cstdint>
#include <span>

namespace trivet::eigen {

// A borrowed square matrix with both triangles. Columns ascend within a row and do not repeat.
struct Csr {
  std::int64_t rows = 0;
  const std::int64_t* offsets = nullptr;
  const std::int32_t* columns = nullptr;
  const double* values = nullptr;

  [[nodiscard]] std::int64_t entries() const { return offsets[rows]; }
  [[nodiscard]] std::span<const std::int32_t> columns_of(std::int64_t row) const {
    return {columns + offsets[row], columns + offsets[row + 1]};
  }
  [[nodiscard]] std::span<const double> values_of(std::int64_t row) const {
    return {values + offsets[row], values + offsets[row + 1]};
  }
};

}  // namespace trivet::eigen
