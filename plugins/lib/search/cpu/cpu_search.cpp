// The host's engine. It scans for a few queries, and builds an index for many.
#include <algorithm>

#include "plugins/lib/search/cpu/costs.hpp"
#include "plugins/lib/search/cpu/site_index.hpp"
#include "plugins/lib/search/scan/scan.hpp"

namespace trivet::kernels {
namespace {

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

  void for_each_packet(const Call& call, const PointSearch& search, const PacketTask& task) const override {
    if (index_ == nullptr && scan_is_quicker(call, shape_of(search))) {
      scan_packets(call, points(), search, task);
    } else {
      index(call).for_each_packet(call, search, task);
    }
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
    if (index_ == nullptr) index_ = make_site_index(call, points());
    return *index_;
  }

  Index queries_;
  mutable std::unique_ptr<PointIndex> index_;
};

std::unique_ptr<SearchIndex> make_index(const Call& call, const RowSet& rows, Index queries) {
  if (queries == kManyQueries) return make_site_index(call, as_points(rows));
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
