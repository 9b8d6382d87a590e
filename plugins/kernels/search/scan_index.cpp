#include <numeric>
#include <vector>

#include "plugins/kernels/search/host_index.hpp"
#include "plugins/kernels/search/recheck.hpp"

namespace trivet::kernels {
namespace {

class ScanIndex final : public SearchIndex {
 public:
  explicit ScanIndex(Points points) : points_(std::move(points)) {}

  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> gaps) const override {
    for (Index first = search.range.begin; first < search.range.end; first += kQueriesTogether) {
      std::vector<std::int32_t> queries(std::min(kQueriesTogether, search.range.end - first));
      std::iota(queries.begin(), queries.end(), first);
      const Index k = rows_to_find(search);
      const std::vector<Neighbor> found =
          scan(call, search.queries != nullptr ? *search.queries : points_, queries, k);
      for (Index i = 0; i < std::ssize(queries); ++i)
        write_answer(search, first + i, &found[i * k], rows, gaps);
      search.stage.report(call, first + std::ssize(queries) - search.range.begin);
    }
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { refuse(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { refuse(); }
  void nearest_sites(const Call& /*call*/, const SiteSearch& /*search*/, std::span<std::int32_t> /*sites*/,
                     std::span<double> /*gaps*/) const override {
    refuse();
  }

 private:
  static constexpr Index kQueriesTogether = 16;  // they share each load of a row
  static constexpr Index kCellsPerTask = 1 << 15;

  [[noreturn]] static void refuse() { throw Failure("an index that was made for few queries has no sites"); }

  // The workers divide the points, and each keeps its own shortlists until the end.
  [[nodiscard]] std::vector<Neighbor> scan(const Call& call, const Points& source,
                                           std::span<const std::int32_t> queries, Index k) const {
    const Index count = std::ssize(queries);
    WideRows wide(count, points_.columns());
    wide.load(source, queries);
    std::vector<std::vector<Neighbor>> lists(call.workers());
    const auto list = [k](std::vector<Neighbor>& places, Index query) {
      return Shortlist(std::span(places).subspan(query * k, k));
    };
    const auto scan_rows = [&](Range rows, int worker) {
      call.check_stop();
      lists[worker].resize(count * k, Neighbor::none());
      std::vector<Pair> pairs;
      for (std::int32_t query = 0; query < count; ++query) {
        list_near_rows(wide, query, points_, rows, list(lists[worker], query).worst().gap(), pairs);
      }
      measure(wide, points_, pairs);
      for (const Pair& pair : pairs)
        list(lists[worker], pair.query).offer(Neighbor::at(pair.gap, pair.row, 0));
    };
    call.device().for_ranges(points_.rows(), kCellsPerTask / (points_.columns() + 8) + 8, scan_rows);
    std::vector<Neighbor> found(count * k, Neighbor::none());
    for (const std::vector<Neighbor>& places : lists) {
      for (Index i = 0; i < std::ssize(places); ++i) list(found, i / k).offer(places[i]);
    }
    for (Index query = 0; query < count; ++query) list(found, query).sort();
    return found;
  }

  Points points_;
};

}  // namespace

std::unique_ptr<SearchIndex> make_scan_index(const Points& points) {
  return std::make_unique<ScanIndex>(points);
}

}  // namespace trivet::kernels
