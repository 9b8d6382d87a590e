// Chooses how the host searches, and predicts its cost.
#include <fmt/core.h>

#include <cmath>

#include "plugins/kernels/search/finder.hpp"
#include "plugins/kernels/search/host_index.hpp"
#include "plugins/kernels/search/rounding.hpp"
#include "plugins/kernels/search/scan.hpp"

namespace trivet::kernels {
namespace {

// Each way's seconds on one core of a current server, for the queries of one of some ranks.
struct Costs {
  Costs(const SearchShape& shape, int ranks) {
    constexpr double kNanosecond = 1e-9;
    const auto rows = static_cast<double>(shape.rows);
    const auto columns = static_cast<double>(shape.columns);
    const auto queries = static_cast<double>(shape.queries);
    const auto k = static_cast<double>(shape.k);
    const bool euclidean = shape.norm == Norm::kL2;

    // Of rows in random order, this many are among a query's k nearest when they are met.
    const double met = k * (1 + std::log(std::max(1.0, rows / std::max(k, 1.0))));
    const double per_pair = (columns + 3) * (euclidean ? 0.011 : 0.016);
    scan =
        kNanosecond * (std::max(queries, 16.0 / ranks) * rows * per_pair +
                       queries * (30 + columns + met * std::min(2 + k / 4, 15.0) + k * (15 + 0.2 * columns)));
    if (shape.columns > kMostScannedColumns) scan = kInfinity;

    if (shape.columns <= kMostTreeColumns) {
      index = kNanosecond * (1e4 + rows * 80 / ranks + queries * (60 + 20 * k) * std::max(1.0, columns / 2));
      return;
    }
    // The shape does not tell how many tiles the boxes will skip: none on noise, and nearly all on
    // photographs. The guess lies between.
    const double scored = std::min(rows, std::max(2e4, rows / 3));
    const double per_score = (columns + 8) * (euclidean ? 0.0022 : 0.0045);
    index = kNanosecond * (5e4 + 1e4 * columns + rows * (130 + 3 * columns) / ranks +
                           queries * (scored * per_score + (k + 2) * (150 + 2 * columns)));
  }

  double scan;
  double index;
};

// Scans, until a search comes for which building the index is quicker.
class DeferredIndex final : public SearchIndex {
 public:
  DeferredIndex(Points points, Index queries) : points_(std::move(points)), queries_(queries) {}

  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> gaps) const override {
    if (index_ == nullptr) {
      const Costs costs({points_.rows(), points_.columns(), queries_, search.k, points_.norm()},
                        call.communicator().ranks());
      if (costs.scan < costs.index && scan_for_rows(call, points_, search, rows, gaps)) return;
      index_ = make_site_index(call, points_);
    }
    index_->nearest_rows(call, search, rows, gaps);
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { refuse(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { refuse(); }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*gaps*/) const override {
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
  const Costs costs(shape, ranks);
  const Index per_row =
      costs.scan < costs.index ? 0 : 50 + shape.columns * (shape.columns > kMostByteDotColumns ? 2 : 1);
  const Index per_query = 16 + (ranks > 1 ? 24 * shape.k : 0);
  const Index per_worker =
      (Index{8} << 20) + 2048 * std::min(shape.k, shape.rows / 16) + 2048 * shape.columns;
  return {.seconds = std::min(costs.scan, costs.index) / call.workers(),
          .bytes = shape.rows * per_row + shape.queries * per_query + call.workers() * per_worker};
}

}  // namespace

const SearchEngine& cpu_search() {
  static constexpr SearchEngine kEngine{make_index, estimate};
  return kEngine;
}

}  // namespace trivet::kernels
