// Each row's total distance to groups of rows, on the GPU: a thread adds up one sum, in float64.
#pragma once

#include "plugins/lib/distance/sums/distance_sums.hpp"

namespace trivet::kernels::cuda {

// Haversine's trigonometry runs on the host, and given distances are added there faster than they are copied.
DistanceSums distance_sums(const Call& call, const PairDistances& pairs, const Groups& groups);

// The most of the GPU's memory that upload_rows() takes: the rows as given and in float64, with up to two
// more columns. A page covers the pool's rounding of a few buffers.
inline Index uploaded_bytes(Index rows, Index columns) { return rows * (16 * (columns + 2) + 4) + 4096; }

// The most of the GPU's memory that it takes, for so many groups in so many partitions.
inline Index distance_sums_bytes(const PairShape& shape, Index groups, Index partitions) {
  constexpr Index kSumsInBatch = Index{1} << 22;  // or those of 64 rows; see silhouettes.cpp
  const Index sums = std::min(shape.rows, std::max<Index>(64, kSumsInBatch / groups + 1)) * groups;
  return uploaded_bytes(shape.rows, shape.columns) + 8 * shape.rows * partitions +
         sums * Index{sizeof(DistanceSum)};
}

}  // namespace trivet::kernels::cuda
