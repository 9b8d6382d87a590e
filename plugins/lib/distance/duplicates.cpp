#include "plugins/lib/distance/duplicates.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/distance/row_reader.hpp"

namespace trivet::kernels {
namespace {

constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

std::uint64_t mix(std::uint64_t bits) {
  const __uint128_t product = static_cast<__uint128_t>(bits) * kGoldenRatio;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// There is a salt for each column. Each eight bytes are mixed apart from the others, so that a row's
// multiplications overlap.
template <class T>
std::uint32_t hash_of(const T* row, std::span<const std::uint64_t> salts) {
  constexpr std::size_t kCells = sizeof(std::uint64_t) / sizeof(T);
  std::uint64_t hash = 0;
  std::size_t c = 0;
  for (; c + kCells <= salts.size(); c += kCells) {
    std::array<T, kCells> cells;
    for (std::size_t i = 0; i < kCells; ++i) cells[i] = row[c + i] + T{0};  // -0 + 0 is 0
    hash += mix(std::bit_cast<std::uint64_t>(cells) ^ salts[c]);
  }
  if (c < salts.size()) hash += mix(std::bit_cast<std::uint64_t>(row[c] + 0.0) ^ salts[c]);
  return static_cast<std::uint32_t>(((hash ^ (hash >> 32)) * kGoldenRatio) >> 32);
}

}  // namespace

void hash_rows(const Points& points, std::span<KeyedItem> rows) {
  constexpr Index kRowsAhead = 16;
  std::vector<std::uint64_t> salts(points.columns());
  std::ranges::generate(salts, [random = Random(0)]() mutable { return random.next(); });
  with_reader(points, [&](auto read) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      if (i + kRowsAhead < std::ssize(rows)) prefetch_row(points, rows[i + kRowsAhead].item);
      rows[i].key = hash_of(read(rows[i].item), salts);
    }
  });
}

std::span<KeyedItem> merge_equal_rows(const Points& points, std::span<KeyedItem> rows,
                                      std::vector<Twins>& twins) {
  // Each set's latest row, by open addressing. In a sparse table, the first probe nearly always ends it.
  const std::size_t mask = std::bit_ceil(3 * rows.size()) - 1;
  std::vector<KeyedItem> table(mask + 1, {0, -1});
  std::size_t kept = 0;
  with_reader(points, [&](auto read) {
    auto read_other = read;
    for (const KeyedItem row : rows) {
      const auto equals = [&](KeyedItem other) {
        if (other.key != row.key) return false;
        const auto* cells = read(row.item);
        return std::equal(cells, cells + points.columns(), read_other(other.item));
      };
      std::size_t slot = row.key & mask;
      while (table[slot].item >= 0 && !equals(table[slot])) slot = (slot + 1) & mask;
      if (table[slot].item >= 0) {
        twins.push_back({table[slot].item, row.item});
      } else {
        rows[kept++] = row;
      }
      table[slot] = row;
    }
  });
  return rows.first(kept);
}

// The hashes' low bits sort the rows into buckets that fit a core's cache.
Duplicates find_duplicates(const Device& device, const Points& points) {
  constexpr Index kCellsPerTask = 1 << 16;
  constexpr Index kLeastRowsPerTask = 64;  // they repay drawing the salts
  constexpr Index kRowsPerBucket = 1 << 12;
  const Index rows = points.rows();
  Buffer<KeyedItem> hashed(rows);
  Duplicates duplicates{.next = Buffer<std::int32_t>(rows)};
  device.for_ranges(rows, kCellsPerTask / points.columns() + kLeastRowsPerTask,
                    [&](Range range, int /*worker*/) {
                      for (Index row = range.begin; row < range.end; ++row)
                        hashed[row].item = static_cast<std::int32_t>(row);
                      hash_rows(points, std::span(&hashed[range.begin], range.size()));
                      std::fill_n(&duplicates.next[range.begin], range.size(), -1);
                    });
  const auto bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(rows / kRowsPerBucket)));
  radix_sort(device, hashed, bits);
  const Index buckets = Index{1} << bits;
  const auto bucket_of = [&](KeyedItem row) { return row.key & (buckets - 1); };
  const std::span all(hashed.data(), rows);
  std::vector<KeyedItem*> starts;
  for (Index bucket = 0; bucket <= buckets; ++bucket)
    starts.push_back(std::to_address(std::ranges::lower_bound(all, bucket, {}, bucket_of)));

  std::vector<char> is_copy(rows);
  device.for_each(buckets, [&](Index bucket, int /*worker*/) {
    const std::span some(starts[bucket], starts[bucket + 1]);
    for (KeyedItem& row : some) row.key >>= bits;
    std::vector<Twins> twins;
    merge_equal_rows(points, some, twins);
    for (const auto [row, next] : twins) {
      duplicates.next[row] = next;
      is_copy[next] = 1;
    }
  });
  duplicates.distinct.reserve(rows);
  for (std::int32_t row = 0; row < rows; ++row) {
    if (is_copy[row] == 0) duplicates.distinct.push_back(row);
  }
  return duplicates;
}

}  // namespace trivet::kernels
