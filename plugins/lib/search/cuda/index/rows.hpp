// Points in the GPU's memory, exactly as they were given.
#pragma once

#include <cstdint>

#include "plugins/lib/distance/metric.hpp"

namespace trivet::kernels::cuda {

using Int = std::int32_t;  // numbers rows, sites, nodes and the queries of a batch

struct Rows {
  const void* cells = nullptr;
  bool float32 = true;
  int columns = 0;

  template <class T>
  [[nodiscard]] TRIVET_PORTABLE const T* row(Index number) const {
    return static_cast<const T*>(cells) + number * columns;
  }
  TRIVET_PORTABLE double operator()(Index number, int column) const {
    return float32 ? row<float>(number)[column] : row<double>(number)[column];
  }
};

struct alignas(16) Quad {
  float cells[4];  // NOLINT(*-avoid-c-arrays)
};

// reduced_distance(), with a quarter of the loads. Threads read different rows, so the cache serves them one
// at a time.
TRIVET_PORTABLE inline double reduced_of_quads(Norm norm, const Quad* a, const Quad* b, int quads) {
  double total = 0;
  for (int q = 0; q < quads; ++q) {
    const Quad x = a[q];
    const Quad y = b[q];
    for (int c = 0; c < 4; ++c) total = accumulate(norm, total, double{x.cells[c]} - double{y.cells[c]});
  }
  return reduced_from_total(norm, total);
}

TRIVET_PORTABLE inline double reduced_between(Norm norm, const Rows& a, Index i, const Rows& b, Index j) {
  if (a.float32 && b.float32) {
    if (a.columns % 4 != 0) return reduced_distance(norm, a.row<float>(i), b.row<float>(j), a.columns);
    return reduced_of_quads(norm, reinterpret_cast<const Quad*>(a.row<float>(i)),
                            reinterpret_cast<const Quad*>(b.row<float>(j)), a.columns / 4);
  }
  if (a.float32) return reduced_distance(norm, a.row<float>(i), b.row<double>(j), a.columns);
  if (b.float32) return reduced_distance(norm, a.row<double>(i), b.row<float>(j), a.columns);
  return reduced_distance(norm, a.row<double>(i), b.row<double>(j), a.columns);
}

}  // namespace trivet::kernels::cuda
