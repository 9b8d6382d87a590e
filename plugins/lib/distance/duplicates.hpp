// Finds the rows that are equal, cell for cell, by hashing. -0 equals 0.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

struct KeyedItem;

struct Duplicates {
  std::vector<std::int32_t> distinct;  // ascending: the rows that equal no lower row
  Buffer<std::int32_t> next;           // for each row, the next higher row that equals it, or -1
};

// Among all rows, of which there are fewer than 2^31.
Duplicates find_duplicates(const Device& device, const Points& points);

// A row, and the next higher one that equals it.
struct Twins {
  std::int32_t row;
  std::int32_t next;
};

// The two steps of that, for a caller that has its own way to bring equal rows together. The first gives each
// row a hash as its key. The second keeps the lowest of each set of equal rows, in order, and appends the
// others to `twins`; it takes equal rows in ascending order, and with equal keys.
void hash_rows(const Points& points, std::span<KeyedItem> rows);
std::span<KeyedItem> merge_equal_rows(const Points& points, std::span<KeyedItem> rows,
                                      std::vector<Twins>& twins);

}  // namespace trivet::kernels
