#include "plugins/lib/search/cpu/site_index.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/range/searchers.hpp"
#include "plugins/lib/search/ranks/query_exchange.hpp"
#include "plugins/lib/search/row_answers.hpp"
#include "plugins/lib/search/tiles/tile_tree.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

namespace trivet::kernels {
namespace {

class SiteIndex final : public PointIndex {
 public:
  SiteIndex(const Call& call, Points given, Index queries)
      : PointIndex(std::move(given)),
        is_tree_(takes_tree(points().rows(), points().columns(), queries)),
        walker_(is_tree_ ? make_tree_walker(call, points()) : make_tile_walker(call, points())),
        row_sites_(points().rows()) {
    for_all(call.device(), sites(), [&](std::int32_t site) { row_sites_[walker_->rows[site]] = site; });
    if (sites() < points().rows()) link_twins(call.device());
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { return walker_->rows.span(); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return row_sites_.span(); }

  void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    Buffer<KeyedItem> order = sites_near(call, search);
    // In a tree on few columns, a query's whole search costs little more than sending its answer.
    if (call.communicator().ranks() == 1 || points().columns() <= kMostLaneColumns) {
      radix_sort(call.device(), order, site_bits());
      answer(
          call, search, order.size(), [&](Index query) { return order[query].item; },
          [&](Index query) { return order[query].item - search.range.begin; }, rows, reduced);
      return;
    }
    const AllQueries all(call.communicator(), search.range);
    const QueryExchange exchange(call, all, order, site_bits(),
                                 packet_size(all.size(), call.communicator().ranks(), search.k));
    Buffer<Index> found_rows(exchange.size() * search.k);
    Buffer<double> found_reduced(exchange.size() * search.k);
    answer(
        call, search, exchange.size(), [&](Index query) { return exchange.row(query); },
        [&](Index query) { return exchange.place(query); }, found_rows.span(), found_reduced.span());
    exchange.hand_back<Index>(found_rows.span(), search.k, rows);
    exchange.hand_back<double>(found_reduced.span(), search.k, reduced);
  }

  [[nodiscard]] std::unique_ptr<RangeSearcher> make_range_searcher(const Call& call) const override {
    const auto order = [this](const Call& asking, const RangeSearch& search) {
      Buffer<KeyedItem> queries = sites_near(asking, {search.queries, search.range});
      radix_sort(asking.device(), queries, site_bits());
      return queries;
    };
    const IndexedSites indexed{points(), *walker_, {next_rows_.span(), site_sizes_}, order};
    return is_tree_ ? make_box_searcher(call, indexed) : make_tile_searcher(indexed);
  }

  void nearest_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> sites,
                     std::span<double> reduced) const override {
    const TreeFilter filter(call.device(), walker_->tree, search);
    const auto row_of = [&, rows = site_rows()](Index query) { return rows[search.sites[query]]; };
    const auto task = [&](Index first, std::span<const std::int32_t> rows) {
      NearestCollector collector(
          std::ssize(rows), search.k,
          search.limits.empty() ? search.limits : search.limits.subspan(first, rows.size()));
      walker_->walk({&points(), rows, &filter, first}, collector);
      Index cell = first * search.k;
      for (const Neighbor& found : collector.nearest()) {
        sites[cell] = found.site();
        reduced[cell++] = found.is_none() ? kInfinity : found.reduced();
      }
    };
    in_packets(call, search.stage, std::ssize(search.sites), search.k, row_of, task);
  }

 private:
  [[nodiscard]] Index sites() const { return walker_->rows.size(); }
  [[nodiscard]] int site_bits() const {
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sites())));
  }

  // A row's site is known by its turn, since each site's twins are listed in order.
  void link_twins(const Device& device) {
    next_rows_ = Buffer<std::int32_t>(points().rows());
    for_all(device, points().rows(), [&](std::int32_t row) { next_rows_[row] = -1; });
    site_sizes_.resize(sites(), 1);
    device.for_each(std::ssize(walker_->twin_starts) - 1, [&](Index part, int /*worker*/) {
      for (Index i = walker_->twin_starts[part]; i < walker_->twin_starts[part + 1]; ++i) {
        const auto [row, next] = walker_->twins[i];
        next_rows_[row] = next;
        row_sites_[next] = row_sites_[row];
        ++site_sizes_[row_sites_[row]];
      }
    });
  }

  template <class T>
  [[gnu::always_inline]] static void prefetch_cells(T* first, Index count) {
    __builtin_prefetch(first, 1);
    __builtin_prefetch(first + count - 1, 1);
  }

  // The lowest row of a neighbour's site is a neighbour too, so the k nearest rows lie in the k nearest
  // sites.
  template <class RowOf, class PlaceOf>
  void answer(const Call& call, const PointSearch& search, Index queries, const RowOf& row_of,
              const PlaceOf& place_of, std::span<Index> rows, std::span<double> reduced) const {
    const Index wanted = rows_to_find(search);
    const Index k = std::min(wanted, sites());
    const Points& source = queries_of(search, points());
    in_packets(
        call, search.stage, queries, k, row_of, [&](Index first, std::span<const std::int32_t> packet) {
          // All rows tie for a row of zeros, which would have to measure them all. PointIndex answers it.
          std::vector<double> limits;
          for (Index i = 0; source.metric().has_zero_rows && i < std::ssize(packet); ++i)
            limits.push_back(source.is_zero(packet[i]) ? 0 : kInfinity);
          NearestCollector nearest(std::ssize(packet), k, limits);
          walker_->walk({&source, packet}, nearest);
          std::vector<Neighbor> with_copies;
          for (Index i = 0; i < std::ssize(packet); ++i) {
            if (constexpr Index kAhead = 8; i + kAhead < std::ssize(packet)) {
              const Index cell = place_of(first + i + kAhead) * search.k;
              prefetch_cells(&rows[cell], search.k);
              prefetch_cells(&reduced[cell], search.k);
            }
            if (source.is_zero(packet[i])) continue;
            const Neighbor* neighbors =
                site_sizes_.empty() ? nearest.of(i).data() : expand(nearest.of(i), wanted, with_copies);
            write_answer(search, packet[i], neighbors, place_of(first + i), rows, reduced);
          }
        });
  }

  // The rows of the queries, each with a site near it as its key.
  [[nodiscard]] Buffer<KeyedItem> sites_near(const Call& call, const PointSearch& search) const {
    Buffer<KeyedItem> order(search.range.size());
    constexpr Index kCellsPerTask = 1 << 14;
    const Index rows_per_task = std::max<Index>(16, kCellsPerTask / points().columns());
    call.device().for_ranges(order.size(), rows_per_task, [&](Range range, int /*worker*/) {
      const Index first = search.range.begin + range.begin;
      std::vector<std::int32_t> near(search.queries != nullptr ? range.size() : 0);
      if (search.queries != nullptr) walker_->locate(*search.queries, first, near);
      for (Index i = 0; i < range.size(); ++i) {
        const std::int32_t site = near.empty() ? row_sites_[first + i] : near[i];
        order[range.begin + i] = {static_cast<std::uint32_t>(site), static_cast<std::int32_t>(first + i)};
      }
    });
    return order;
  }

  [[nodiscard]] Index packet_size(Index queries, Index workers, Index k) const {
    constexpr Index kVector = 16;           // the walks work on up to this many queries at once
    constexpr Index kPacketsPerWorker = 4;  // evens out their different costs
    const Index fair = (queries / (kPacketsPerWorker * workers * kVector) + 1) * kVector;
    return std::min({fair, walker_->most_queries_in_packet(), kMostPacketNeighbors / k + 1});
  }

  // Calls task(first query, rows) for each packet, in parallel.
  template <class RowOf, class Task>
  void in_packets(const Call& call, const Stage& stage, Index queries, Index k, const RowOf& row_of,
                  const Task& task) const {
    std::atomic<Index> answered = 0;
    call.device().for_ranges(queries, packet_size(queries, call.workers(), k),
                             [&](Range range, int /*worker*/) {
                               std::vector<std::int32_t> rows(range.size());
                               for (Index i = 0; i < range.size(); ++i) rows[i] = row_of(range.begin + i);
                               task(range.begin, rows);
                               stage.report(call, answered += range.size());
                             });
  }

  // The first `wanted` rows of sorted sites: the sites themselves, unless some hold several rows.
  const Neighbor* expand(std::span<Neighbor> nearest, Index wanted, std::vector<Neighbor>& rows) const {
    const auto holds_copies = [&](const Neighbor& site) { return site_sizes_[site.site()] > 1; };
    if (std::ranges::none_of(nearest, holds_copies)) return nearest.data();
    // A sorted list is a heap with the best on top. Each site stands in it for its next row.
    const auto later = [](const Neighbor& a, const Neighbor& b) { return b < a; };
    rows.clear();
    while (std::ssize(rows) < wanted) {
      std::ranges::pop_heap(nearest, later);
      const Neighbor best = rows.emplace_back(nearest.back());
      const std::int32_t next = holds_copies(best) ? next_rows_[best.row()] : -1;
      if (next < 0) {
        nearest = nearest.first(nearest.size() - 1);
        continue;
      }
      nearest.back() = Neighbor::at(best.reduced(), next, best.site());
      std::ranges::push_heap(nearest, later);
    }
    return rows.data();
  }

  bool is_tree_;
  std::unique_ptr<SiteWalker> walker_;
  Buffer<std::int32_t> row_sites_;
  // These two are those of RowCopies.
  Buffer<std::int32_t> next_rows_;
  std::vector<std::int32_t> site_sizes_;
};

}  // namespace

std::unique_ptr<PointIndex> make_site_index(const Call& call, const Points& points, Index queries) {
  const Phase phase(call, "index");
  return std::make_unique<SiteIndex>(call, points, queries);
}

}  // namespace trivet::kernels
