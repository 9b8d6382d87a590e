#include "plugins/lib/search/cuda/costs.hpp"

#include "plugins/lib/search/cuda/index/batch.hpp"

namespace trivet::kernels::cuda {
namespace {

double real(Index count) { return static_cast<double>(count); }

double ranking_seconds(const SearchShape& shape) {
  return real(shape.queries) * real(shape.rows) * (2e-10 + 4e-12 * real(shape.columns));
}

double building_seconds(const SearchShape& shape) {
  return 1e-3 + real(shape.rows) * (1.5e-9 + 3e-11 * real(shape.columns));
}

// For one query, if no box rules anything out.
double scanning_seconds(const SearchShape& shape) {
  if (shape.columns <= kMostTreeColumns) return 0;
  if (shape.norm != Norm::kL2) return real(shape.rows) * real(shape.columns) * 1e-13;
  return real(shape.rows) * real(shape.columns + 16) * 6e-15;
}

double seconds_per_query(const SearchShape& shape) {
  return scanning_seconds(shape) + real(shape.k) * (1e-9 + 3e-11 * real(shape.columns));
}

// A shortlist takes its entries one after another, so a large k costs time however few the queries.
double searching_seconds(const SearchShape& shape) {
  return real(shape.k) * 3e-5 + real(shape.queries) * seconds_per_query(shape);
}

// A row as it is given, and packed for a filter.
Index bytes_per_row(const SearchShape& shape) { return 8 * shape.columns + 4 * (shape.columns + 32); }

}  // namespace

bool ranking_all_is_faster(const SearchShape& shape, bool indexed) {
  return ranking_seconds(shape) < searching_seconds(shape) + (indexed ? 0 : building_seconds(shape));
}

bool axes_repay(const SearchShape& shape) {
  constexpr Index kCheapColumns = 32;
  constexpr double kSecondsPerColumn = 1e-4;  // a few times what the host takes
  return shape.columns <= kCheapColumns ||
         real(shape.queries) * scanning_seconds(shape) > kSecondsPerColumn * real(shape.columns);
}

Index index_bytes(const SearchShape& shape) { return shape.rows * bytes_per_row(shape); }

Index bytes_per_query(const SearchShape& shape, bool ranking_all) {
  constexpr Index kBytesPerCell = 28;  // a reduced distance and a row in the list, and in the answer
  constexpr Index kBytesPerPair = 26;  // a reduced distance, and two copies of a key and a number
  constexpr Index kNarrowBytes = 512;  // the narrow filter's copy, in whole slabs of doubles
  return bytes_per_row(shape) + kNarrowBytes + shape.k * kBytesPerCell +
         (ranking_all ? shape.rows * kBytesPerPair : 0);
}

Index batch_size(const SearchShape& shape, bool ranking_all, Index memory_bytes) {
  constexpr Index kMostBytes = Index{1} << 30;  // more gains nothing
  constexpr double kMostSeconds = 0.3;          // between two chances to stop
  constexpr Index kFewestForTime = 1024;
  const Index bytes = std::min(kMostBytes, (memory_bytes - index_bytes(shape)) / 2);
  const Index by_time = std::max(kFewestForTime, static_cast<Index>(kMostSeconds / seconds_per_query(shape)));
  const Index most = std::clamp<Index>(bytes / bytes_per_query(shape, ranking_all), 1, by_time);
  const Index batches = (std::max<Index>(shape.queries, 1) - 1) / most + 1;
  return (std::max<Index>(shape.queries, 1) - 1) / batches + 1;
}

Estimate estimate_search(const Call& /*call*/, const SearchShape& shape) {
  // Set it once the tests pass there with least_far_score() and the tiles' own frames, and single linkage of
  // a few far-apart clusters takes no longer than that of noise.
  constexpr bool kHasPassedOnAGpu = false;
  const bool ranking_all = ranking_all_is_faster(shape, false);
  constexpr double kCopiedBytesPerSecond = 4e9;  // measured, from and to pageable memory
  const double work =
      ranking_all ? ranking_seconds(shape) : building_seconds(shape) + searching_seconds(shape);
  const double copied =
      4 * real(shape.rows + shape.queries) * real(shape.columns) + 16 * real(shape.queries) * real(shape.k);
  return {.seconds = kHasPassedOnAGpu ? work + copied / kCopiedBytesPerSecond : kInfinity,
          .bytes = 2 * shape.rows * Index{sizeof(Int)} + kPackedBytes,
          .device_bytes = index_bytes(shape) + bytes_per_query(shape, ranking_all)};
}

}  // namespace trivet::kernels::cuda
