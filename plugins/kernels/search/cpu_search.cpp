// Chooses the host's index, and predicts its cost.
#include <fmt/core.h>

#include <cmath>

#include "plugins/kernels/search/finder.hpp"
#include "plugins/kernels/search/host_index.hpp"
#include "plugins/kernels/search/rounding.hpp"

namespace trivet::kernels {
namespace {

// Building an index costs about as much as this many scans of the points.
constexpr Index kMostScannedQueries = 64;

std::unique_ptr<SearchIndex> make_index(const Call& call, const Points& points, Index queries) {
  if (points.rows() > kMostIndexedRows) {
    throw BadInput(
        fmt::format("there are {} rows, and a search takes at most {}", points.rows(), kMostIndexedRows),
        {"points"});
  }
  if (queries <= kMostScannedQueries / call.communicator().ranks()) return make_scan_index(points);
  const Phase phase(call, "index");
  return make_site_index(call, points);
}

// Seconds on one core of a current server. The shape does not tell how many tiles the boxes will skip: none
// on noise, and nearly all on photographs. The guess lies between.
double core_seconds(const SearchShape& shape) {
  const auto rows = static_cast<double>(shape.rows);
  const auto columns = static_cast<double>(shape.columns);
  const auto queries = static_cast<double>(shape.queries);
  const auto k = static_cast<double>(shape.k);
  if (shape.queries <= kMostScannedQueries) return queries * rows * (2e-9 + 1.5e-10 * columns);
  if (shape.columns <= kMostTreeColumns)
    return rows * 8e-8 + queries * (5e-8 + 2e-8 * k) * std::max(1.0, columns - 1);
  const double scored = std::min(rows, std::max(2e4, rows / 3));
  const double per_score = (columns + 8) * (shape.norm == Norm::kL2 ? 2.2e-12 : 4.5e-12);
  const double per_neighbor = 3e-7 + 3e-9 * columns;
  return rows * (1.5e-7 + 3e-9 * columns) + queries * (scored * per_score + (k + 2) * per_neighbor);
}

Estimate estimate(const Call& call, const SearchShape& shape) {
  const Index per_row = shape.queries <= kMostScannedQueries
                            ? 0
                            : 100 + shape.columns * (shape.columns > kMostByteDotColumns ? 2 : 1);
  const Index per_worker = (Index{8} << 20) + 512 * shape.k + 512 * shape.columns;
  return {.seconds = core_seconds(shape) / call.workers(),
          .bytes = shape.rows * per_row + 16 * shape.queries + call.workers() * per_worker};
}

}  // namespace

const SearchEngine& cpu_search() {
  static constexpr SearchEngine kEngine{make_index, estimate};
  return kEngine;
}

}  // namespace trivet::kernels
