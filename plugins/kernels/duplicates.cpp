#include "plugins/kernels/duplicates.hpp"

#include <algorithm>
#include <bit>

#include "plugins/kernels/radix_sort.hpp"
#include "plugins/kernels/random.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kCellsPerTask = 1 << 16;
constexpr Index kRowsPerTask = 1 << 15;

// Each cell is mixed apart from the others, so that a row's multiplications overlap.
template <class T>
std::uint32_t hash_row(const T* row, std::span<const std::uint64_t> salts) {
  using Bits = std::conditional_t<std::is_same_v<T, float>, std::uint32_t, std::uint64_t>;
  constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;
  std::uint64_t hash = 0;
  for (std::size_t c = 0; c < salts.size(); ++c) {
    const std::uint64_t bits = std::bit_cast<Bits>(row[c] + T{0});  // -0 + 0 is 0
    const __uint128_t product = static_cast<__uint128_t>(bits ^ salts[c]) * kOdd;
    hash += static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }
  return static_cast<std::uint32_t>(((hash ^ (hash >> 32)) * kOdd) >> 32);
}

template <class T>
Buffer<KeyedItem> rows_by_hash(const Device& device, const T* cells, Index rows, Index columns) {
  std::vector<std::uint64_t> salts(columns);
  std::ranges::generate(salts, [random = Random(0)]() mutable { return random.next(); });
  // Different rows that share a hash cost a cache miss each; this many bits leave one row in a thousand so.
  const int bits = std::min(32, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows))) + 10);
  Buffer<KeyedItem> hashed(rows);
  device.for_ranges(rows, kCellsPerTask / columns + 1, [&](Range range, int /*worker*/) {
    for (Index row = range.begin; row < range.end; ++row) {
      hashed[row] = {hash_row(cells + row * columns, salts) >> (32 - bits), static_cast<std::int32_t>(row)};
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
