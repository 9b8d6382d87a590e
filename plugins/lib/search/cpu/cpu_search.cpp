// Chooses how the host searches, and predicts its cost.
#include <cmath>

#include "plugins/lib/search/row_answers.hpp"
#include "plugins/lib/search/scan/scan.hpp"
#include "plugins/lib/search/tiles/rounding.hpp"
#include "plugins/lib/search/tree/site_walker.hpp"

namespace trivet::kernels {
namespace {

// The costs are nanoseconds on one core of a current server, for the queries of one of some ranks.
struct Sizes {
  Sizes(const SearchShape& shape, int rank_count)
      : rows(static_cast<double>(shape.rows)),
        columns(static_cast<double>(shape.columns)),
        queries(static_cast<double>(shape.queries)),
        k(static_cast<double>(std::max<Index>(shape.k, 1))),
        ranks(rank_count),
        euclidean(shape.norm == Norm::kL2),
        in_halves(scans_in_halves(shape.norm, shape.columns, shape.queries)) {}

  [[nodiscard]] double scan_cost() const {
    if (columns > kMostScannedColumns) return kInfinity;
    const double per_pair = (columns + 3) * (in_halves ? 0.0065 : euclidean ? 0.011 : 0.014);
    // Of rows in random order, this many are among a query's k nearest when they are met.
    const double met = k * (1 + std::log(std::max(1.0, rows / k)));
    const double per_query = 80 + columns + met * std::min(3 + 0.4 * k, 35.0) + k * (15 + 0.3 * columns);
    // A vector has 16 lanes, and rounding a row to halves costs as much as 32 queries.
    return std::max(queries + (in_halves ? 32 : 0), 16 / ranks) * rows * per_pair + queries * per_query;
  }

  [[nodiscard]] double tree_cost() const {
    const double per_query = (70 + std::min(20 + k / 6, 36.0) * k) * std::max(1.0, columns / 2.2);
    return 3e3 + rows * 70 / ranks + queries * per_query;
  }

  // The shape does not tell how many tiles the boxes will skip: none on noise, and nearly all on photographs.
  // The guess lies between.
  [[nodiscard]] double tile_cost() const {
    const double scored = std::min(rows, std::max(3e3, rows / 2));
    const double per_score = (columns + 8) * (euclidean ? 0.003 : 0.005);
    const double per_query = scored * per_score + (k + 2) * (70 + 2 * columns);
    return 6e3 * columns + rows * (70 + 4 * columns) / ranks + queries * per_query;
  }

  [[nodiscard]] double index_cost() const { return columns <= kMostTreeColumns ? tree_cost() : tile_cost(); }
  [[nodiscard]] bool scans() const { return scan_cost() < index_cost(); }

  double rows;
  double columns;
  double queries;
  double k;
  double ranks;
  bool euclidean;
  bool in_halves;
};

// Of an index, and of searching it.
Index index_bytes(const Call& call, const SearchShape& shape) {
  const bool tiles = shape.columns > kMostTreeColumns;
  // The tree with its sites' rows and the sort that makes it; and for tiles a code for each cell, with the
  // padding of their strips.
  const Index code_bytes = shape.norm == Norm::kL2 && shape.columns >= kLeastHalfDotColumns ? 2 : 1;
  const Index per_row = tiles ? 48 + shape.columns * code_bytes * 9 / 8 : 44 + (shape.columns > 2 ? 40 : 20);
  // Their order; and among ranks, the answers on their way back.
  const Index per_query = 16 + (call.communicator().ranks() > 1 ? 24 * shape.k : 0);
  // A worker sorts a bucket of rows, or holds a packet's rows in float64, their codes and their lists.
  const Index bucket = 128 * std::min<Index>(shape.rows, 16384);
  const Index packet = std::min<Index>({shape.queries + 16, tiles ? 256 : 512, (1 << 18) / shape.k + 1});
  const Index searching = (tiles ? 600'000 : 0) + packet * (10 * shape.columns + 48 * shape.k + 64);
  const Index sketcher =
      tiles ? 1536 * shape.columns + 32 * std::min<Index>(shape.rows * shape.columns / 64, 1 << 18) : 0;
  return shape.rows * per_row + shape.queries * per_query + sketcher +
         call.workers() * std::max(bucket, searching);
}

// Scans, until a search comes for which building the index is quicker.
class DeferredIndex final : public PointIndex {
 public:
  DeferredIndex(Points points, Index queries) : PointIndex(std::move(points)), queries_(queries) {}

  void search_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    if (index_ == nullptr) {
      const SearchShape shape{points().rows(), points().columns(), queries_, search.k, points().norm()};
      if (Sizes(shape, call.communicator().ranks()).scans()) {
        if (scan_for_rows(call, points(), search, rows, reduced)) return;
        // The estimate was that of a scan. Half of the memory is left to the caller.
        const int fits = index_bytes(call, shape) <= call.memory_bytes() / 2 ? 1 : 0;
        if (std::ranges::min(call.communicator().one_of_each(fits)) == 0) {
          scan_for_rows(call, points(), search, rows, reduced, false);
          return;
        }
      }
      index_ = make_site_index(call, points());
    }
    index_->search_rows(call, search, rows, reduced);
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { refuse(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { refuse(); }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*reduced*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw Failure("an index that was made for few queries has no sites"); }

  Index queries_;
  mutable std::unique_ptr<PointIndex> index_;
};

std::unique_ptr<SearchIndex> make_index(const Call& call, const Points& points, Index queries) {
  if (queries == kManyQueries) return make_site_index(call, points);
  return std::make_unique<DeferredIndex>(points, queries);
}

Estimate estimate(const Call& call, const SearchShape& shape) {
  const Sizes sizes(shape, call.communicator().ranks());
  return {.seconds = 1e-9 * std::min(sizes.scan_cost(), sizes.index_cost()) / call.workers(),
          .bytes = sizes.scans() ? scan_bytes(call, shape) : index_bytes(call, shape)};
}

}  // namespace

const SearchEngine& cpu_search() {
  static constexpr SearchEngine kEngine{make_index, estimate};
  return kEngine;
}

}  // namespace trivet::kernels
