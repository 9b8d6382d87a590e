#include "plugins/lib/search/cuda/index/sites.hpp"

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/cuda/index/sort.hpp"

namespace trivet::kernels::cuda {
namespace {

__device__ std::uint64_t hash_of(const Rows& points, Index row) {
  std::uint64_t hash = 0;
  for (int c = 0; c < points.columns; ++c) {
    hash = Random(hash ^ __double_as_longlong(points(row, c) + 0.0)).next();  // -0 + 0 is 0
  }
  return hash;
}

__device__ bool equal(const Rows& points, Index a, Index b) {
  for (int c = 0; c < points.columns; ++c) {
    if (points(a, c) != points(b, c)) return false;
  }
  return true;
}

// Each row's lowest equal row. A slot of the hash table belongs to the first point that claims it, and ends
// up with that point's lowest row, in whatever order the threads come.
Buffer<Int> lowest_equal_rows(const Gpu& gpu, Rows points, Index rows) {
  const std::uint64_t mask = std::bit_ceil(static_cast<std::uint64_t>(2 * rows)) - 1;
  const Buffer<Int> table(gpu, static_cast<Index>(mask + 1));
  const Buffer<Key> slots(gpu, rows);
  Buffer<Int> lowest(gpu, rows);
  for_each(gpu, table.size(), [table = table.data()] __device__(Index slot) { table[slot] = -1; });
  for_each(gpu, rows, [=, table = table.data(), slots = slots.data()] __device__(Index index) {
    const auto row = static_cast<Int>(index);
    for (std::uint64_t slot = hash_of(points, row) & mask;; slot = (slot + 1) & mask) {
      const Int holder = atomicCAS(table + slot, -1, row);
      if (holder >= 0 && !equal(points, holder, row)) continue;
      if (row < holder) atomicMin(table + slot, row);
      slots[row] = static_cast<Key>(slot);
      return;
    }
  });
  for_each(gpu, rows,
           [table = table.data(), slots = slots.data(), lowest = lowest.data()] __device__(Index row) {
             lowest[row] = table[slots[row]];
           });
  return lowest;
}

// Fills `next_rows`, and returns the lowest row of each site, ascending. One sort gives both: it puts the
// lowest rows first, and after them each site's other rows side by side.
Buffer<Int> chain_equal_rows(const Gpu& gpu, const Buffer<Int>& lowest, Int* next_rows) {
  const Index rows = lowest.size();
  Buffer<Key> keys(gpu, rows);
  Buffer<Int> sorted(gpu, rows);
  for_each(gpu, rows,
           [=, lowest = lowest.data(), keys = keys.data(), sorted = sorted.data()] __device__(Index row) {
             keys[row] = lowest[row] == row ? 0 : lowest[row] + 1;
             sorted[row] = static_cast<Int>(row);
             next_rows[row] = -1;
           });
  sort_by_key(gpu, keys, sorted, std::bit_width(static_cast<Key>(rows)));
  const Buffer<Index> count(gpu, 1);
  for_each(gpu, rows,
           [=, keys = keys.data(), sorted = sorted.data(), count = count.data()] __device__(Index i) {
             if (keys[i] != 0) {
               next_rows[keys[i - 1] == keys[i] ? sorted[i - 1] : keys[i] - 1] = sorted[i];
             } else if (i + 1 == rows || keys[i + 1] != 0) {
               *count = i + 1;
             }
           });
  Buffer<Int> site_rows(gpu, count.download()[0]);
  gpu.copy(site_rows.data(), sorted.data(), site_rows.size() * Index{sizeof(Int)});
  return site_rows;
}

Buffer<Int> number_sites(const Gpu& gpu, const Buffer<Int>& lowest, const Buffer<Int>& site_rows) {
  Buffer<Int> row_sites(gpu, lowest.size());
  Int* const sites = row_sites.data();
  for_each(gpu, site_rows.size(), [=, rows = site_rows.data()] __device__(Index site) {
    sites[rows[site]] = static_cast<Int>(site);
  });
  for_each(gpu, lowest.size(), [=, lowest = lowest.data()] __device__(Index row) {
    if (lowest[row] != row) sites[row] = sites[lowest[row]];
  });
  return row_sites;
}

}  // namespace

Sites::Sites(const Gpu& gpu, const Rows& points, Index rows, const Rows& coordinates, int leaf_bits)
    : Sites(gpu, points, lowest_equal_rows(gpu, points, rows), coordinates, leaf_bits) {}

Sites::Sites(const Gpu& gpu, const Rows& points, const Buffer<Int>& lowest, const Rows& coordinates,
             int leaf_bits)
    : points_(points),
      next_rows_(gpu, lowest.size()),
      site_rows_(chain_equal_rows(gpu, lowest, next_rows_.data())),
      tree_(gpu, coordinates, site_rows_, leaf_bits),
      row_sites_(number_sites(gpu, lowest, site_rows_)) {}

}  // namespace trivet::kernels::cuda
