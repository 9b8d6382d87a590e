// Finds the rows that are equal, cell for cell, with -0 equal to 0.
#pragma once

#include <cstdint>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

struct Duplicates {
  std::vector<std::int32_t> distinct;  // ascending: the rows that equal no lower row
  Buffer<std::int32_t> next;           // for each row, the next higher row that equals it, or -1
};

// There are fewer than 2^31 rows.
Duplicates find_duplicates(const Device& device, const Points& points);

}  // namespace trivet::kernels
