// The dense matrix product c = a b in SIMD registers, on one thread, with rows that may be scattered as a
// sparse factor's are.
//
// Without masked loads in hardware, a kernel reads up to one vector past the end of a row. So every array
// that it reads in vectors ends in kReadAhead spare cells.
#pragma once

#include <algorithm>
#include <cstdint>

#include "trivet/error.hpp"

namespace trivet::linalg {

inline constexpr Index kReadAhead = 16;

// Cells by which to fetch ahead in a factor: enough to cover the latency of memory.
inline constexpr Index kPrefetchCells = 2048;

enum class Store { kAssign, kAdd, kSubtract };

// A matrix whose cell (i, k) is data[i * row_step + k * column_step].
template <class T>
struct Strided {
  const T* data = nullptr;
  Index row_step = 0;
  Index column_step = 1;
};

// A matrix whose row i is contiguous, and begins at data + step * (rows ? rows[i] : i).
template <class T>
struct RowSet {
  T* data = nullptr;
  Index step = 0;
  const std::int32_t* rows = nullptr;

  [[nodiscard]] T* row(Index i) const { return data + step * (rows != nullptr ? rows[i] : i); }
};

// c = a b, c += a b or c -= a b, where a is rows x depth and b is depth x columns. c overlaps neither.
// Nothing is packed: it runs near the peak if b fits the second-level cache.
template <class T>
struct Product {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Strided<T> a;
  RowSet<const T> b;
  RowSet<T> c;
  Store store = Store::kAssign;
  // Where a is a contiguous part of a long array: fetches as many cells as it has, from this many cells on.
  Index prefetch = 0;
};

void multiply(const Product<float>& product);
void multiply(const Product<double>& product);

// The columns of b that stay in the second-level cache at this depth: whole tiles of the product.
inline Index cached_columns(Index depth) { return std::max<Index>(40000 / (depth + 1) / 24, 1) * 24; }

double dot_product(const double* left, const double* right, Index count);

}  // namespace trivet::linalg
