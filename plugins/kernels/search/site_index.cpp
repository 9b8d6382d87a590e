#include <algorithm>
#include <atomic>
#include <bit>
#include <vector>

#include "plugins/kernels/radix_sort.hpp"
#include "plugins/kernels/search/finder.hpp"
#include "plugins/kernels/search/host_index.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kRowsPerTask = 1 << 14;

class SiteIndex final : public SearchIndex {
 public:
  SiteIndex(const Call& call, Points points)
      : points_(std::move(points)),
        finder_(points_.columns() <= kMostTreeColumns ? make_tree_finder(call, points_)
                                                      : make_tile_finder(call, points_)),
        row_sites_(points_.rows()) {
    const Buffer<std::int32_t>& rows = finder_->sites().rows;
    call.device().for_ranges(sites(), kRowsPerTask, [&](Range range, int /*worker*/) {
      for (auto site = static_cast<std::int32_t>(range.begin); site < range.end; ++site)
        row_sites_[rows[site]] = site;
    });
    if (sites() < points_.rows()) link_twins(call.device());
  }

  [[nodiscard]] std::span<const std::int32_t> site_rows() const override {
    return finder_->sites().rows.span();
  }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return row_sites_.span(); }

  // The lowest row of a neighbour's site is a neighbour too, so the k nearest rows lie in the k nearest
  // sites.
  void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                    std::span<double> gaps) const override {
    const Buffer<KeyedItem> order = in_spatial_order(call, search);
    const Index wanted = rows_to_find(search);
    const Index k = std::min(wanted, sites());
    const auto row_of = [&](Index query) { return order[query].item; };
    const Packet kind{.points = search.queries != nullptr ? search.queries : &points_, .k = k};
    for_each_packet(call, search.stage, order.size(), kind, row_of,
                    [&](const Packet& packet, std::span<Neighbor> found) {
                      std::vector<Neighbor> with_copies;
                      for (Index i = 0; i < packet.size(); ++i) {
                        if (constexpr Index kAhead = 8; i + kAhead < packet.size()) {
                          const Index cell = (packet.rows[i + kAhead] - search.range.begin) * search.k;
                          prefetch_cells(&rows[cell], search.k);
                          prefetch_cells(&gaps[cell], search.k);
                        }
                        const Neighbor* neighbors = expand(found.subspan(i * k, k), wanted, with_copies);
                        write_answer(search, packet.rows[i], neighbors, rows, gaps);
                      }
                    });
  }

  void nearest_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> sites,
                     std::span<double> gaps) const override {
    const Admission admission(call.device(), finder_->sites().tree, search);
    const std::span<const std::int32_t> rows = site_rows();
    const auto row_of = [&](Index query) { return rows[search.sites[query]]; };
    const Packet kind{.points = &points_,
                      .k = search.k,
                      .limits = search.limits.empty() ? nullptr : search.limits.data(),
                      .admission = &admission};
    for_each_packet(call, search.stage, std::ssize(search.sites), kind, row_of,
                    [&](const Packet& packet, std::span<Neighbor> found) {
                      for (Index i = 0; i < std::ssize(found); ++i) {
                        sites[packet.first * search.k + i] = found[i].site();
                        gaps[packet.first * search.k + i] = found[i].is_none() ? kInfinity : found[i].gap();
                      }
                    });
  }

 private:
  [[nodiscard]] Index sites() const { return finder_->sites().rows.size(); }

  // A row's site is known by its turn, since each site's twins are listed in order.
  void link_twins(const Device& device) {
    next_equal_ = Buffer<std::int32_t>(points_.rows());
    device.for_ranges(points_.rows(), kRowsPerTask, [&](Range range, int /*worker*/) {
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
  static void prefetch_cells(T* first, Index count) {
    __builtin_prefetch(first, 1);
    __builtin_prefetch(first + count - 1, 1);
  }

  // The rows of the queries, sorted by a site near each.
  [[nodiscard]] Buffer<KeyedItem> in_spatial_order(const Call& call, const RowSearch& search) const {
    Buffer<KeyedItem> order(search.range.size());
    const Index rows_per_task = std::max<Index>(16, kRowsPerTask / points_.columns());
    call.device().for_ranges(order.size(), rows_per_task, [&](Range range, int /*worker*/) {
      const Index first = search.range.begin + range.begin;
      std::vector<std::int32_t> leaves(search.queries != nullptr ? range.size() : 0);
      if (search.queries != nullptr) finder_->locate(*search.queries, first, leaves);
      for (Index i = 0; i < range.size(); ++i) {
        const std::int32_t site =
            leaves.empty() ? row_sites_[first + i] : finder_->sites().tree[leaves[i]].begin;
        order[range.begin + i] = {static_cast<std::uint32_t>(site), static_cast<std::int32_t>(first + i)};
      }
    });
    radix_sort(call.device(), order, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sites()))));
    return order;
  }

  [[nodiscard]] Index packet_size(const Call& call, Index queries, Index k) const {
    constexpr Index kVector = 16;           // the finders work on up to this many queries at once
    constexpr Index kPacketsPerWorker = 4;  // evens out their different costs
    constexpr Index kMostPlaces = 1 << 18;  // bounds the memory for a large k
    const Index fair = (queries / (kPacketsPerWorker * call.workers() * kVector) + 1) * kVector;
    return std::min({fair, finder_->most_queries_in_packet(), kMostPlaces / k + 1});
  }

  // Cuts the queries into packets like `kind`, searches for each, and hands the result to `deliver`.
  template <class RowOf, class Deliver>
  void for_each_packet(const Call& call, const Stage& stage, Index queries, const Packet& kind,
                       const RowOf& row_of, const Deliver& deliver) const {
    std::atomic<Index> answered = 0;
    call.device().for_ranges(queries, packet_size(call, queries, kind.k), [&](Range range, int /*worker*/) {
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
    if (sites() == points_.rows() || std::ranges::none_of(nearest, holds_copies)) return nearest.data();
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
      nearest.back() = Neighbor::at(best.gap(), next, best.site());
      std::ranges::push_heap(nearest, later);
    }
    return rows.data();
  }

  Points points_;
  std::unique_ptr<Finder> finder_;
  Buffer<std::int32_t> row_sites_;
  // These two are empty if all rows differ.
  Buffer<std::int32_t> next_equal_;       // for each row, or -1
  std::vector<std::uint8_t> has_copies_;  // for each site
};

}  // namespace

std::unique_ptr<SearchIndex> make_site_index(const Call& call, const Points& points) {
  return std::make_unique<SiteIndex>(call, points);
}

}  // namespace trivet::kernels
