#include "plugins/lib/distance/duplicates.hpp"

#include <algorithm>
#include <bit>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/base/row_hasher.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kCellsPerTask = 1 << 16;
constexpr Index kRowsPerTask = 1 << 15;

template <class T>
Buffer<KeyedItem> rows_by_hash(const Device& device, const T* cells, Index rows, Index columns) {
  const RowHasher hash(columns);
  // Different rows that share a hash cost a cache miss each; this many bits leave one row in a thousand so.
  const int bits = std::min(32, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows))) + 10);
  Buffer<KeyedItem> hashed(rows);
  device.for_ranges(rows, kCellsPerTask / columns + 1, [&](Range range, int /*worker*/) {
    for (Index row = range.begin; row < range.end; ++row) {
      hashed[row] = {hash(cells + row * columns) >> (32 - bits), static_cast<std::int32_t>(row)};
    }
  });
  radix_sort(device, hashed, bits);
  return hashed;
}

// Links the equal ones among ascending rows that share a hash. `latest` is scratch.
template <class T>
void link_run(std::span<const KeyedItem> run, const T* cells, Index columns, Duplicates& duplicates,
              std::vector<char>& is_copy, std::vector<std::int32_t>& latest) {
  latest.clear();
  for (const auto [hash, row] : run) {
    const T* mine = cells + row * columns;
    const auto twin = std::ranges::find_if(latest, [&](std::int32_t other) {
      return std::equal(mine, mine + columns, cells + other * columns);
    });
    if (twin == latest.end()) {
      latest.push_back(row);
      continue;
    }
    duplicates.next[*twin] = row;
    is_copy[row] = 1;
    *twin = row;
  }
}

template <class T>
Duplicates find_among(const Device& device, const T* cells, Index rows, Index columns) {
  const Buffer<KeyedItem> hashed = rows_by_hash(device, cells, rows, columns);
  Duplicates duplicates{.next = Buffer<std::int32_t>(rows)};
  std::ranges::fill(duplicates.next.span(), -1);
  std::vector<char> is_copy(rows);
  // A task takes the runs of equal hashes that begin in its range.
  device.for_ranges(rows, kRowsPerTask, [&](Range range, int /*worker*/) {
    std::vector<std::int32_t> latest;
    Index begin = range.begin;
    while (begin > 0 && begin < range.end && hashed[begin].key == hashed[begin - 1].key) ++begin;
    for (Index end = begin; begin < range.end; begin = end) {
      while (end < rows && hashed[end].key == hashed[begin].key) ++end;
      if (end - begin == 1) continue;
      link_run(hashed.span().subspan(begin, end - begin), cells, columns, duplicates, is_copy, latest);
    }
  });
  duplicates.distinct.reserve(rows);
  for (std::int32_t row = 0; row < rows; ++row) {
    if (is_copy[row] == 0) duplicates.distinct.push_back(row);
  }
  return duplicates;
}

}  // namespace

Duplicates find_duplicates(const Device& device, const Points& points) {
  return points.visit(
      [&](const auto* cells) { return find_among(device, cells, points.rows(), points.columns()); });
}

}  // namespace trivet::kernels
