#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/ranks/query_exchange.hpp"
#include "plugins/lib/search/row_answers.hpp"
#include "plugins/lib/search/tree/site_walker.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kRowsPerTask = 1 << 14;

class SiteIndex final : public PointIndex {
 public:
  SiteIndex(const Call& call, Points given)
      : PointIndex(std::move(given)),
        finder_(points().columns() <= kMostTreeColumns ? make_tree_finder(call, points())
                                                       : make_tile_finder(call, points())),
        row_sites_(points().rows()) {
    const Buffer<std::int32_t>& rows = finder_->sites().rows;
    call.device().for_ranges(sites(), kRowsPerTask, [&](Range range, int /*worker*/) {
      for (auto site = static_cast<std::int32_t>(range.begin); site < range.end; ++site)
        row_sites_[rows[site]] = site;
    });
    if (sites() < points().rows()) link_twins(call.device());
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override {
    return finder_->sites().rows.span();
  }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return row_sites_.span(); }

  void search_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    Buffer<KeyedItem> order = sites_near(call, search);
    const int site_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sites())));
    // In a tree on few columns, a query's whole search costs little more than sending its answer.
    if (call.communicator().ranks() == 1 || points().columns() <= kMostTreeColumns) {
      radix_sort(call.device(), order, site_bits);
      answer(
          call, search, order.size(), [&](Index query) { return order[query].item; },
          [&](Index query) { return order[query].item - search.range.begin; }, rows, reduced);
      return;
    }
    const AllQueries all(call.communicator(), search.range);
    const Deal deal(call, all, order, site_bits,
                    packet_size(all.size(), call.communicator().ranks(), search.k));
    Buffer<Index> dealt_rows(deal.size() * search.k);
    Buffer<double> dealt_reduced(deal.size() * search.k);
    answer(
        call, search, deal.size(), [&](Index query) { return deal.row(query); },
        [&](Index query) { return deal.place(query); }, dealt_rows.span(), dealt_reduced.span());
    deal.hand_back<Index>(dealt_rows.span(), search.k, rows);
    deal.hand_back<double>(dealt_reduced.span(), search.k, reduced);
  }

  void nearest_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> sites,
                     std::span<double> reduced) const override {
    const Admission admission(call.device(), finder_->sites().tree, search);
    const std::span<const std::int32_t> rows = site_rows();
    const auto row_of = [&](Index query) { return rows[search.sites[query]]; };
    const Packet kind{.points = &points(),
                      .k = search.k,
                      .limits = search.limits.empty() ? nullptr : search.limits.data(),
                      .admission = &admission};
    for_each_packet(call, search.stage, std::ssize(search.sites), kind, row_of,
                    [&](const Packet& packet, std::span<Neighbor> found) {
                      for (Index i = 0; i < std::ssize(found); ++i) {
                        sites[packet.first * search.k + i] = found[i].site();
                        reduced[packet.first * search.k + i] =
                            found[i].is_none() ? kInfinity : found[i].reduced();
                      }
                    });
  }

 private:
  [[nodiscard]] Index sites() const { return finder_->sites().rows.size(); }

  // A row's site is known by its turn, since each site's twins are listed in order.
  void link_twins(const Device& device) {
    next_equal_ = Buffer<std::int32_t>(points().rows());
    device.for_ranges(points().rows(), kRowsPerTask, [&](Range range, int /*worker*/) {
      std::fill_n(&next_equal_[range.begin], range.size(), -1);
    });
    has_copies_.resize(sites());
    const SiteSet& set = finder_->sites();
    device.for_each(std::ssize(set.twin_starts) - 1, [&](Index part, int /*worker*/) {
      for (Index i = set.twin_starts[part]; i < set.twin_starts[part + 1]; ++i) {
        const auto [row, next] = set.twins[i];
        next_equal_[row] = next;
        row_sites_[next] = row_sites_[row];
        has_copies_[row_sites_[row]] = 1;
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
  void answer(const Call& call, const RowSearch& search, Index queries, const RowOf& row_of,
              const PlaceOf& place_of, std::span<Index> rows, std::span<double> reduced) const {
    const Index wanted = rows_to_find(search);
    const Index k = std::min(wanted, sites());
    const auto deliver = [&](const Packet& packet, std::span<Neighbor> found) {
      std::vector<Neighbor> with_copies;
      for (Index i = 0; i < packet.size(); ++i) {
        if (constexpr Index kAhead = 8; i + kAhead < packet.size()) {
          const Index cell = place_of(packet.first + i + kAhead) * search.k;
          prefetch_cells(&rows[cell], search.k);
          prefetch_cells(&reduced[cell], search.k);
        }
        if (packet.points->is_zero(packet.rows[i])) continue;
        const Neighbor* neighbors =
            has_copies_.empty() ? &found[i * k] : expand(found.subspan(i * k, k), wanted, with_copies);
        write_answer(search, packet.rows[i], neighbors, place_of(packet.first + i), rows, reduced);
      }
    };
    for_each_packet(call, search.stage, queries, {.points = &queries_of(search, points()), .k = k}, row_of,
                    deliver);
  }

  // The rows of the queries, each with a site near it as its key.
  [[nodiscard]] Buffer<KeyedItem> sites_near(const Call& call, const RowSearch& search) const {
    Buffer<KeyedItem> order(search.range.size());
    const Index rows_per_task = std::max<Index>(16, kRowsPerTask / points().columns());
    call.device().for_ranges(order.size(), rows_per_task, [&](Range range, int /*worker*/) {
      const Index first = search.range.begin + range.begin;
      std::vector<std::int32_t> near(search.queries != nullptr ? range.size() : 0);
      if (search.queries != nullptr) finder_->locate(*search.queries, first, near);
      for (Index i = 0; i < range.size(); ++i) {
        const std::int32_t site = near.empty() ? row_sites_[first + i] : near[i];
        order[range.begin + i] = {static_cast<std::uint32_t>(site), static_cast<std::int32_t>(first + i)};
      }
    });
    return order;
  }

  [[nodiscard]] Index packet_size(Index queries, Index workers, Index k) const {
    constexpr Index kVector = 16;           // the finders work on up to this many queries at once
    constexpr Index kPacketsPerWorker = 4;  // evens out their different costs
    constexpr Index kMostPlaces = 1 << 18;  // bounds the memory for a large k
    const Index fair = (queries / (kPacketsPerWorker * workers * kVector) + 1) * kVector;
    return std::min({fair, finder_->most_queries_in_packet(), kMostPlaces / k + 1});
  }

  // Cuts the queries into packets like `kind`, searches for each, and hands the result to `deliver`.
  template <class RowOf, class Deliver>
  void for_each_packet(const Call& call, const Stage& stage, Index queries, const Packet& kind,
                       const RowOf& row_of, const Deliver& deliver) const {
    std::atomic<Index> answered = 0;
    call.device().for_ranges(queries, packet_size(queries, call.workers(), kind.k),
                             [&](Range range, int /*worker*/) {
                               std::vector<std::int32_t> rows(range.size());
                               for (Index i = 0; i < range.size(); ++i) rows[i] = row_of(range.begin + i);
                               Packet packet = kind;
                               packet.rows = rows;
                               packet.first = range.begin;
                               if (packet.limits != nullptr) packet.limits += range.begin;
                               Buffer<Neighbor> found(range.size() * kind.k);
                               finder_->find(packet, found.span());
                               deliver(packet, found.span());
                               stage.report(call, answered += range.size());
                             });
  }

  // The first `wanted` rows of sorted sites: the sites themselves, unless some hold several rows.
  const Neighbor* expand(std::span<Neighbor> nearest, Index wanted, std::vector<Neighbor>& rows) const {
    const auto holds_copies = [&](const Neighbor& site) { return has_copies_[site.site()] != 0; };
    if (std::ranges::none_of(nearest, holds_copies)) return nearest.data();
    // A sorted list is a heap with the best on top. Each site stands in it for its next row.
    const auto later = [](const Neighbor& a, const Neighbor& b) { return b < a; };
    rows.clear();
    while (std::ssize(rows) < wanted) {
      std::ranges::pop_heap(nearest, later);
      const Neighbor best = rows.emplace_back(nearest.back());
      const std::int32_t next = holds_copies(best) ? next_equal_[best.row()] : -1;
      if (next < 0) {
        nearest = nearest.first(nearest.size() - 1);
        continue;
      }
      nearest.back() = Neighbor::at(best.reduced(), next, best.site());
      std::ranges::push_heap(nearest, later);
    }
    return rows.data();
  }

  std::unique_ptr<Finder> finder_;
  Buffer<std::int32_t> row_sites_;
  // These two are empty if all rows differ.
  Buffer<std::int32_t> next_equal_;       // for each row, or -1
  std::vector<std::uint8_t> has_copies_;  // for each site
};

}  // namespace

std::unique_ptr<PointIndex> make_site_index(const Call& call, const Points& points) {
  const Phase phase(call, "index");
  return std::make_unique<SiteIndex>(call, points);
}

}  // namespace trivet::kernels
