#include "plugins/lib/search/cuda/costs.hpp"

#include "plugins/lib/search/cuda/index/batch.hpp"
#include "plugins/lib/search/cuda/upload.hpp"

namespace trivet::kernels::cuda {
namespace {

// Seconds on an H200, reckoned from its nominal rates.
constexpr double kSortPair = 2e-10;
constexpr double kRankCell = 4e-12;  // a cell is one column of one pair or row
constexpr double kBuildFixed = 1e-3;
constexpr double kBuildRow = 1.5e-9;
constexpr double kBuildCell = 3e-11;
constexpr double kFloatScanCell = 1e-13;
constexpr double kHalfScanCell = 6e-15;
constexpr Index kHalfScanOverhead = 16;  // in columns
constexpr double kRecheckNeighbor = 1e-9;
constexpr double kRecheckCell = 3e-11;
constexpr double kInsertLatency = 3e-5;  // a shortlist takes entries one by one, however few the queries

constexpr Index kLeastBatchBytes = 1 << 20;

double real(Index count) { return static_cast<double>(count); }

// For one query, if no box rules anything out.
double scanning_seconds(const SearchCosts& costs) {
  const auto& [shape, slowdown] = costs;
  if (shape.columns <= kMostTreeColumns) return 0;
  return slowdown.float32 * real(shape.rows) *
         (shape.norm == Norm::kL2 ? real(shape.columns + kHalfScanOverhead) * kHalfScanCell
                                  : real(shape.columns) * kFloatScanCell);
}

// Distances from scattered rows are bound by memory, until float64 is this much slower than that.
double exact_slowdown(const Slowdown& slowdown) {
  constexpr double kIdleFloat64 = 4;
  return std::max(slowdown.memory, slowdown.float64 / kIdleFloat64);
}

double seconds_per_query(const SearchCosts& costs, bool ranking_all) {
  const auto& [shape, slowdown] = costs;
  if (ranking_all)
    return real(shape.rows) *
           (slowdown.memory * kSortPair + exact_slowdown(slowdown) * kRankCell * real(shape.columns));
  const double exact = shape.columns <= kMostTreeColumns ? slowdown.float64 : exact_slowdown(slowdown);
  return scanning_seconds(costs) +
         exact * real(shape.k) * (kRecheckNeighbor + kRecheckCell * real(shape.columns));
}

double seconds(const SearchCosts& costs, bool ranking_all, bool indexed) {
  const auto& [shape, slowdown] = costs;
  const double searching = real(shape.queries) * seconds_per_query(costs, ranking_all);
  if (ranking_all) return searching;
  const double building = kBuildFixed + exact_slowdown(slowdown) * real(shape.rows) *
                                            (kBuildRow + kBuildCell * real(shape.columns));
  return searching + real(shape.k) * kInsertLatency + (indexed ? 0 : building);
}

// A row in float64, its copy for a filter, and its numbers in the index and in a filter.
Index bytes_per_row(const SearchShape& shape) { return 8 * (shape.columns + 1) + 4 * shape.columns + 176; }

Index bytes_per_query(const SearchShape& shape, bool ranking_all) {
  constexpr Index kBytesPerCell = 28;  // a reduced distance and a row in the list, and in the answer
  constexpr Index kBytesPerPair = 26;  // a reduced distance, and two copies of a key and a number
  constexpr Index kNarrowBytes = 512;  // the narrow filter's copy, in whole slabs of doubles
  return bytes_per_row(shape) + 4 * shape.columns + kNarrowBytes + shape.k * kBytesPerCell +
         (ranking_all ? shape.rows * kBytesPerPair : 0);
}

}  // namespace

bool SearchCosts::ranking_all_is_faster(bool indexed) const {
  return seconds(*this, true, indexed) < seconds(*this, false, indexed);
}

bool SearchCosts::axes_repay() const {
  constexpr Index kCheapColumns = 32;
  constexpr double kSecondsPerColumn = 1e-4;  // a few times what the host takes
  return shape.columns <= kCheapColumns ||
         real(shape.queries) * scanning_seconds(*this) > kSecondsPerColumn * real(shape.columns);
}

Index SearchCosts::batch_size(bool ranking_all, Index free_bytes) const {
  constexpr Index kMostBytes = Index{1} << 30;  // more gains nothing
  constexpr double kMostSeconds = 0.3;          // short, since hard data can take ten times the forecast
  const Index fewest_for_time = ranking_all ? 1 : 1024;
  const Index bytes = std::clamp(free_bytes / 2, kLeastBatchBytes, kMostBytes);
  const auto by_time = static_cast<Index>(kMostSeconds / seconds_per_query(*this, ranking_all));
  const Index most =
      std::clamp<Index>(bytes / bytes_per_query(shape, ranking_all), 1, std::max(fewest_for_time, by_time));
  const Index batches = (shape.queries - 1) / most + 1;
  return (shape.queries - 1) / batches + 1;
}

Index SearchCosts::index_bytes() const {
  constexpr Index kPaddingRows = 320;  // sites, and again queries, are padded to a tile and a chunk
  // Unit rows are made before the filter's copy, from a piece of the given rows.
  const Index beyond_copy = std::min(kUploadedBytes, shape.rows * 4 * shape.columns);
  return (shape.rows + kPaddingRows) * bytes_per_row(shape) + beyond_copy;
}

Estimate estimate_search(const Call& call, const SearchShape& shape) {
  const SearchCosts costs{shape, slowdown_of(call)};
  const double copied =
      4 * real(shape.rows + shape.queries) * real(shape.columns) + 16 * real(shape.queries) * real(shape.k);
  const Index longest_copy =
      8 * ((shape.rows + shape.queries) * (shape.columns + 1) + shape.queries * shape.k);
  return {
      .seconds = seconds(costs, costs.ranking_all_is_faster(false), false) + copied / kCopiedBytesPerSecond,
      .bytes = 2 * shape.rows * Index{sizeof(Int)} + kPackedBytes + staging_bytes(longest_copy),
      .device_bytes = costs.index_bytes() + kLeastBatchBytes + bytes_per_query(shape, true)};
}

}  // namespace trivet::kernels::cuda
