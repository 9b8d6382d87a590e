// Chooses how the host searches, and predicts its cost.
#include <fmt/core.h>

#include <cmath>

#include "plugins/lib/search/host_index.hpp"
#include "plugins/lib/search/scan/scan.hpp"
#include "plugins/lib/search/tree/finder.hpp"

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

// Scans, until a search comes for which building the index is quicker.
class DeferredIndex final : public SearchIndex {
 public:
  DeferredIndex(Points points, Index queries) : points_(std::move(points)), queries_(queries) {}

  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> reduced) const override {
    if (index_ == nullptr) {
      const Sizes sizes({points_.rows(), points_.columns(), queries_, search.k, points_.norm()},
                        call.communicator().ranks());
      if (sizes.scans() && scan_for_rows(call, points_, search, rows, reduced)) return;
      index_ = make_site_index(call, points_);
    }
    index_->nearest_rows(call, search, rows, reduced);
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { refuse(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { refuse(); }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*reduced*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw Failure("an index that was made for few queries has no sites"); }

  Points points_;
  Index queries_;
  mutable std::unique_ptr<SearchIndex> index_;
};

std::unique_ptr<SearchIndex> make_index(const Call& call, const Points& points, Index queries) {
  if (points.rows() > kMostIndexedRows) {
    throw BadInput(
        fmt::format("there are {} rows, and a search takes at most {}", points.rows(), kMostIndexedRows),
        {"points"});
  }
  if (queries == kManyQueries) return make_site_index(call, points);
  return std::make_unique<DeferredIndex>(points, queries);
}

Estimate estimate(const Call& call, const SearchShape& shape) {
  const int ranks = call.communicator().ranks();
  const Sizes sizes(shape, ranks);
  const Index per_row = sizes.scans() ? 0 : 50 + 2 * shape.columns;
  const Index per_query = 16 + (ranks > 1 ? 24 * shape.k : 0);
  const Index per_worker =
      (Index{8} << 20) + 2048 * std::min(shape.k, shape.rows / 16) + 2048 * shape.columns;
  return {.seconds = 1e-9 * std::min(sizes.scan_cost(), sizes.index_cost()) / call.workers(),
          .bytes = shape.rows * per_row + shape.queries * per_query + call.workers() * per_worker};
}

}  // namespace

const SearchEngine& cpu_search() {
  static constexpr SearchEngine kEngine{make_index, estimate};
  return kEngine;
}

}  // namespace trivet::kernels
