// Brute force, for queries too few to repay an index. A filter gives every pair a cheap total in float32 or
// in 16-bit integers, and only the pairs that its error bound cannot rule out are measured in float64.
#pragma once

#include <atomic>

#include "plugins/lib/search/collector.hpp"
#include "plugins/lib/search/point_index.hpp"

namespace trivet::kernels {

// Beyond this, float32 sums say too little.
inline constexpr Index kMostScannedColumns = 1 << 20;

inline Index divided_up(Index count, Index parts) { return (count + parts - 1) / parts; }

// Whether rounding the rows to 16 bits repays the queries that share them. Wider rows would err too much.
inline bool scans_in_halves(Norm norm, Index columns, Index queries) {
  return norm == Norm::kL2 && columns >= 96 && columns <= (1 << 15) && queries > 48;
}

// PointIndex::search_rows(), unless so many pairs have the same total that an index would be quicker. Then it
// gives up if it may, and returns false on every rank.
bool scan_for_rows(const Call& call, const Points& points, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced, bool may_give_up = true);
// The most memory that it takes.
Index scan_bytes(const Call& call, const SearchShape& shape);
// How many queries should go through the rows together.
Index queries_in_scanned_block(Index columns, Index k);

// Some queries and some adjacent rows of the points.
struct ScanTask {
  const Call& call;
  const Points& points;
  Range rows;
  const Points& source;
  std::span<const std::int32_t> queries;  // rows of the source
  bool in_halves;
  std::atomic<Index>& allowance;  // of needless pairs to measure; every task ends once it is below 0

  void give_up() const { allowance = -1; }
};

// Walks those rows.
void scan_rows(const ScanTask& task, Collector& collector);

}  // namespace trivet::kernels
