#include "plugins/lib/linalg/ordering/bandwidth.hpp"

#include <algorithm>
#include <utility>

namespace trivet::linalg {

double envelope(const Csr& matrix) {
  Index cells = 0;
  for (Index row = 0; row < matrix.rows; ++row) cells += row + 1 - matrix.columns_of(row).front();
  return static_cast<double>(cells);
}

Index widest_level(const Csr& matrix) {
  std::vector<std::uint8_t> reached(matrix.rows);
  std::vector<std::int32_t> level{0};
  reached[0] = 1;
  Index widest = 0;
  while (!level.empty()) {
    widest = std::max(widest, std::ssize(level));
    for (const std::int32_t row : std::exchange(level, {})) {
      for (const std::int32_t column : matrix.columns_of(row)) {
        if (std::exchange(reached[column], 1) == 0) level.push_back(column);
      }
    }
  }
  return widest;
}

}  // namespace trivet::linalg
