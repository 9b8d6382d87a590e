// The host's engine, which chooses between a scan and an index by what each would cost for a search's shape.
//
// The constants are nanoseconds, fitted to measured runs on one core of a current server. They only choose
// the method: a wrong one costs time, and changes no answer.
#include <algorithm>
#include <cmath>

#include "plugins/lib/search/cpu/site_index.hpp"
#include "plugins/lib/search/range/searchers.hpp"
#include "plugins/lib/search/scan/scan.hpp"
#include "plugins/lib/search/tiles/rounding.hpp"

namespace trivet::kernels {
namespace {

constexpr double kSecond = 1e9;

// A cost that grows with the columns or with k, up to a most.
struct Linear {
  double fixed;
  double each;
  double most = kInfinity;

  double operator()(Index count) const { return std::min(fixed + each * static_cast<double>(count), most); }
};

double real(Index count) { return static_cast<double>(count); }

double tree_cost(const SearchShape& shape, int ranks) {
  constexpr double kStart = 3e3;
  constexpr double kBuildRow = 70;
  constexpr double kDescent = 70;
  constexpr Linear kNeighborByK{.fixed = 20, .each = 1.0 / 6, .most = 36};
  constexpr double kUsualColumns = 2.2;    // a query meets more leaves with each further column
  constexpr double kGrowthByColumn = 1.3;  // beyond that of its width, from five columns on
  const double leaves = std::max(1.0, real(shape.columns) / kUsualColumns) *
                        std::pow(kGrowthByColumn, real(std::max<Index>(0, shape.columns - kMostLaneColumns)));
  const double per_query = (kDescent + kNeighborByK(shape.k) * real(shape.k)) * leaves;
  return kStart + real(shape.rows) * kBuildRow / ranks + real(shape.queries) * per_query;
}

double tile_cost(const SearchShape& shape, int ranks) {
  constexpr Linear kFindAxes{.fixed = 0, .each = 6e3};
  constexpr Linear kBuildRow{.fixed = 70, .each = 4};
  constexpr Linear kDotScore{.fixed = 0.024, .each = 0.003};
  constexpr Linear kOtherScore{.fixed = 0.04, .each = 0.005};
  // For each neighbour. Sketching and rounding a query cost as much as two.
  constexpr Linear kRecheck{.fixed = 70, .each = 2};
  // The shape does not tell how many tiles the boxes will skip: none on noise, and nearly all on photographs.
  // The guess lies between.
  constexpr Index kLeastScored = 3000;
  const double scored = real(std::min(shape.rows, std::max(kLeastScored, shape.rows / 2)));
  const double per_query = scored * (shape.norm == Norm::kL2 ? kDotScore : kOtherScore)(shape.columns) +
                           real(shape.k + 2) * kRecheck(shape.columns);
  return kFindAxes(shape.columns) + real(shape.rows) * kBuildRow(shape.columns) / ranks +
         real(shape.queries) * per_query;
}

// These two are for one rank's queries, on one core. The second includes building the index.
double scan_seconds(const SearchShape& shape, int ranks) {
  constexpr Linear kHalfPair{.fixed = 0.0195, .each = 0.0065};
  constexpr Linear kEuclideanPair{.fixed = 0.033, .each = 0.011};
  constexpr Linear kOtherPair{.fixed = 0.042, .each = 0.014};
  constexpr Linear kLoadQuery{.fixed = 80, .each = 1};
  constexpr Linear kInsertByK{.fixed = 3, .each = 0.4, .most = 35};
  constexpr Linear kRecheck{.fixed = 15, .each = 0.3};
  constexpr double kLanes = 16;              // fewer queries cost as much
  constexpr double kRoundingAsQueries = 32;  // what rounding the rows to halves costs
  if (shape.columns > kMostScannedColumns) return kInfinity;
  const bool in_halves = scans_in_halves(shape.norm, shape.columns, shape.queries);
  const Linear pair = in_halves ? kHalfPair : shape.norm == Norm::kL2 ? kEuclideanPair : kOtherPair;
  const double k = real(shape.k);
  // Of rows in random order, this many are among a query's k nearest when they are met.
  const double inserted = k * (1 + std::log(std::max(1.0, real(shape.rows) / k)));
  const double per_query =
      kLoadQuery(shape.columns) + inserted * kInsertByK(shape.k) + k * kRecheck(shape.columns);
  const double lanes = std::max(real(shape.queries) + (in_halves ? kRoundingAsQueries : 0), kLanes / ranks);
  return (lanes * real(shape.rows) * pair(shape.columns) + real(shape.queries) * per_query) / kSecond;
}

bool has_tiles(const SearchShape& shape) {
  return !takes_tree(shape.rows, shape.columns, shape.needs_sites ? kManyQueries : shape.queries);
}

double index_seconds(const SearchShape& shape, int ranks) {
  return (has_tiles(shape) ? tile_cost : tree_cost)(shape, ranks) / kSecond;
}

// The most memory that an index and its search take.
Index index_bytes(const Call& call, const SearchShape& shape) {
  const bool tiles = has_tiles(shape);
  // A row's place in the tree, its site, its links to equal rows, and the sort that finds them.
  constexpr Index kRowBytes = 48;
  // The tree holds the cells in float64, and boxes. Tiles hold a code for each, and an eighth more pads their
  // strips.
  const Index code_bytes = shape.norm == Norm::kL2 && shape.columns >= kLeastHalfDotColumns ? 2 : 1;
  const Index cell_bytes = tiles ? shape.columns * code_bytes * 9 / 8
                                 : 8 * std::max<Index>(shape.columns + shape.columns % 2, 2) + 8;
  // The queries' order; and among ranks, the answers on their way back.
  const Index query_bytes = 16 + (call.communicator().ranks() > 1 && !shape.needs_sites ? 24 * shape.k : 0);
  // The sketcher's weights, and two copies of a sample of 48 rows or of one row in 64.
  const Index sketcher =
      1536 * shape.columns + 32 * std::min<Index>(shape.rows * shape.columns / 64, 1 << 18);

  // A worker first sorts a bucket's rows. Then it holds a packet's rows in float64, their codes and their
  // lists, and the hits of one tile.
  constexpr Index kLargestBucket = 16384;
  constexpr Index kBucketRowBytes = 128;
  constexpr Index kHitBytes = 600'000;
  constexpr Index kCandidateBytes = 2000;  // of a query in the tree, which wait to be ranked
  const Index packet = std::min({shape.queries + 16, kTreePacketQueries, kMostPacketNeighbors / shape.k + 1});
  const Index worker = std::max(kBucketRowBytes * std::min(shape.rows, kLargestBucket),
                                (tiles ? kHitBytes : 0) + packet * (10 * shape.columns + 48 * shape.k +
                                                                    (tiles ? 64 : kCandidateBytes)));
  return shape.rows * (kRowBytes + cell_bytes) + shape.queries * query_bytes + (tiles ? sketcher : 0) +
         call.workers() * worker;
}

bool scan_is_quicker(const Call& call, const SearchShape& shape) {
  const int ranks = call.communicator().ranks();
  return !shape.needs_sites && scan_seconds(shape, ranks) < index_seconds(shape, ranks);
}

// Scans, until a search comes for which building the index is quicker.
class DeferredIndex final : public PointIndex {
 public:
  DeferredIndex(Points points, Index queries) : PointIndex(std::move(points)), queries_(queries) {}

  void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    if (index_ == nullptr && scan_is_quicker(call, shape_of(search))) {
      if (scan_for_rows(call, points(), search, rows, reduced)) return;
      // The estimate was that of a scan. Half of the memory is left to the caller.
      const int fits = index_bytes(call, shape_of(search)) <= call.memory_bytes() / 2 ? 1 : 0;
      if (std::ranges::min(call.communicator().one_of_each(fits)) == 0) {
        scan_for_rows(call, points(), search, rows, reduced, false);
        return;
      }
    }
    index(call).search_rows(call, search, rows, reduced);
  }

  [[nodiscard]] std::unique_ptr<RangeSearcher> make_range_searcher(const Call& call) const override {
    if (index_ == nullptr && scan_is_quicker(call, shape_of({.k = kUsualNeighbors})))
      return make_scan_searcher(points());
    return index(call).make_range_searcher(call);
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { refuse(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { refuse(); }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*reduced*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw Failure("an index that was made for few queries has no sites"); }

  [[nodiscard]] SearchShape shape_of(const PointSearch& search) const {
    return {points().rows(), points().columns(), queries_, search.k, points().norm()};
  }
  const PointIndex& index(const Call& call) const {
    if (index_ == nullptr) index_ = make_site_index(call, points(), queries_);
    return *index_;
  }

  Index queries_;
  mutable std::unique_ptr<PointIndex> index_;
};

std::unique_ptr<SearchIndex> make_index(const Call& call, const RowSet& rows, Index queries) {
  if (queries == kManyQueries) return make_site_index(call, as_points(rows), queries);
  return std::make_unique<DeferredIndex>(as_points(rows), queries);
}

Estimate estimate(const Call& call, const SearchShape& shape) {
  const int ranks = call.communicator().ranks();
  if (scan_is_quicker(call, shape))
    return {scan_seconds(shape, ranks) / call.workers(), scan_bytes(call, shape)};
  return {index_seconds(shape, ranks) / call.workers(), index_bytes(call, shape)};
}

}  // namespace

const SearchEngine& cpu_search() {
  static constexpr SearchEngine kEngine{make_index, estimate};
  return kEngine;
}

}  // namespace trivet::kernels
