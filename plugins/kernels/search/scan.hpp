// A search with no index: every pair is summed in float32, and the few that may be neighbours are measured.
#pragma once

#include <atomic>

#include "plugins/kernels/search/search.hpp"
#include "plugins/kernels/search/shortlist.hpp"

namespace trivet::kernels {

// Beyond this, float32 sums say too little.
inline constexpr Index kMostScannedColumns = 1 << 20;

inline Index divided_up(Index count, Index parts) { return (count + parts - 1) / parts; }

// SearchIndex::nearest_rows(), unless so many pairs tie in float32 that an index would be quicker. Then it
// gives up, and returns false on every rank.
bool scan_for_rows(const Call& call, const Points& points, const RowSearch& search, std::span<Index> rows,
                   std::span<double> gaps);

// Some queries and some adjacent rows of the points.
struct ScanTask {
  const Call& call;
  const Points& points;
  Range rows;
  const Points& source;
  std::span<const std::int32_t> queries;  // rows of the source
  Index k;
  std::atomic<Index>& allowance;  // of pairs to measure; the task ends early once it is below 0
};

// Offers each query's k nearest of those rows to its list.
void scan_rows(const ScanTask& task, Shortlists& lists);

}  // namespace trivet::kernels
