// Points on the GPU in float64, and their reduced distances as metric.hpp defines them.
#pragma once

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/distance/pairs.hpp"

namespace trivet::kernels::cuda {

// Rows of column pairs. An odd last column is paired with zero, which changes no reduced distance.
struct ExactRows {
  const double2* cells;
  int pairs;

  __device__ const double2* row(Index item) const { return cells + item * pairs; }
};

// The reduced distances between each of the rows `a` and each of the rows `b`.
template <Norm kNorm, int kA, int kB>
__device__ __forceinline__ void norm_distances(const double2* const (&a)[kA], const double2* const (&b)[kB],
                                               int pairs, double (&reduced)[kA][kB]) {
  double totals[kA][kB] = {};
#pragma unroll(kA* kB == 1 ? 8 : 1)
  for (int pair = 0; pair < pairs; ++pair) {
#pragma unroll
    for (int i = 0; i < kA * kB; ++i) {
      const double2 x = __ldg(a[i / kB] + pair);
      const double2 y = __ldg(b[i % kB] + pair);
      double& total = totals[i / kB][i % kB];
      total = accumulate(kNorm, accumulate(kNorm, total, x.x - y.x), x.y - y.y);
    }
  }
#pragma unroll
  for (int i = 0; i < kA * kB; ++i)
    reduced[i / kB][i % kB] = reduced_from_total(kNorm, totals[i / kB][i % kB]);
}

template <int kA, int kB>
__device__ __forceinline__ void exact_distances(Norm norm, const double2* const (&a)[kA],
                                                const double2* const (&b)[kB], int pairs,
                                                double (&reduced)[kA][kB]) {
  if (norm == Norm::kL2) {
    norm_distances<Norm::kL2>(a, b, pairs, reduced);
  } else if (norm == Norm::kL1) {
    norm_distances<Norm::kL1>(a, b, pairs, reduced);
  } else {
    norm_distances<Norm::kMax>(a, b, pairs, reduced);
  }
}

__device__ inline double exact_distance(Norm norm, const ExactRows& rows, Index a, Index b) {
  const double2* const from[1] = {rows.row(a)};
  const double2* const to[1] = {rows.row(b)};
  double reduced[1][1];
  exact_distances(norm, from, to, rows.pairs, reduced);
  return reduced[0][0];
}

inline int column_pairs(const PairDistances& items) { return static_cast<int>((items.columns() + 1) / 2); }

// The items of `items`, which has points, in the layout of ExactRows.
inline Buffer<double2> upload_rows(const Call& call, const Gpu& gpu, const PairDistances& items,
                                   const Points& points) {
  std::vector<std::int32_t> rows(items.size());
  for (Index i = 0; i < items.size(); ++i) rows[i] = static_cast<std::int32_t>(items.row(i));
  const auto device_rows = upload(call, gpu, rows.data(), items.size());
  const auto given =
      upload(call, gpu, static_cast<const char*>(points.data()), points.rows() * points.row_bytes());
  const Index width = 2 * column_pairs(items);
  Buffer<double2> cells(gpu, items.size() * width / 2);
  for_each(gpu, items.size() * width,
           [width, columns = points.columns(), single = points.is_float32(), row_of = device_rows.data(),
            from = static_cast<const void*>(given.data()),
            to = reinterpret_cast<double*>(cells.data())] __device__(Index i) {
             const Index cell = row_of[i / width] * columns + i % width;
             to[i] = i % width == columns ? 0
                     : single             ? static_cast<const float*>(from)[cell]
                                          : static_cast<const double*>(from)[cell];
           });
  return cells;
}

}  // namespace trivet::kernels::cuda
