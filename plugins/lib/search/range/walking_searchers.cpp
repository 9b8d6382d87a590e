// Searches within a radius by the walks that find the nearest: the tiles', or the scan's. Each takes a packet
// of queries at a time, and offers their pairs to a collector.
#include <atomic>
#include <numeric>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/join_rounds.hpp"
#include "plugins/lib/search/range/searchers.hpp"
#include "plugins/lib/search/scan/scan.hpp"

namespace trivet::kernels {
namespace {

// Calls task(queries, worker) for ranges of at most `most` of `count` queries, in parallel.
template <class Task>
void in_packets(const Call& call, const Stage& stage, Index count, Index most, const Task& task) {
  constexpr Index kVector = 16;           // queries that cost little more than one
  constexpr Index kPacketsPerWorker = 2;  // evens out their different costs
  const Index fair = (count / (kPacketsPerWorker * call.workers() * kVector) + 1) * kVector;
  std::atomic<Index> done = 0;
  call.device().for_ranges(count, std::min({fair, most, kMostOpenLists}), [&](Range queries, int worker) {
    task(queries, worker);
    stage.report(call, done += queries.size());
  });
}

class WalkingSearcher : public RangeSearcher {
 public:
  void list_rows(const Call& call, const RangeSearch& search, const FoundVisitor& visit) const final {
    for_each_packet(call, search, [&](const Packet& packet, int worker) {
      RadiusCollector collector(packet.size(), search.limit, search.cap, copies_);
      walk(call, packet, collector);
      for (Index i = 0; i < packet.size(); ++i) visit(packet.rows[i], collector.of(i), worker);
    });
  }

  void count_rows(const Call& call, const RangeSearch& search, std::span<Index> counts) const final {
    for_each_packet(call, search, [&](const Packet& packet, int /*worker*/) {
      WeightCollector collector(packet.size(), search.limit, static_cast<double>(search.cap), search.cap,
                                [&](std::int32_t site) { return copies_.size(site); });
      walk(call, packet, collector);
      for (Index i = 0; i < packet.size(); ++i)
        counts[packet.rows[i] - search.range.begin] =
            std::min(search.cap, static_cast<Index>(collector.of(i)));
    });
  }

 protected:
  using PacketTask = std::function<void(const Packet&, int)>;

  WalkingSearcher(const Points& points, RowCopies copies) : points_(points), copies_(copies) {}

  [[nodiscard]] const Points& points() const { return points_; }
  [[nodiscard]] const Points* queries_of(const RangeSearch& search) const {
    return search.queries != nullptr ? search.queries : &points_;
  }

 private:
  virtual void for_each_packet(const Call& call, const RangeSearch& search, const PacketTask& task) const = 0;
  virtual void walk(const Call& call, const Packet& packet, Collector& collector) const = 0;

  const Points& points_;
  RowCopies copies_;
};

class TileSearcher final : public WalkingSearcher {
 public:
  explicit TileSearcher(const IndexedSites& sites)
      : WalkingSearcher(sites.points, sites.copies), sites_(sites) {}

  void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const override {
    const auto sites = static_cast<double>(search.weights.size());
    const double whole = std::reduce(search.weights.begin(), search.weights.end());
    const auto wanted = static_cast<Index>(whole > search.cap ? sites * search.cap / whole + 1 : sites);
    for_each_packet(call, search.stage, search.sites, [&](const Packet& packet) {
      WeightCollector collector(packet.size(), search.limit, search.cap, wanted,
                                [&](std::int32_t site) { return search.weights[site]; });
      walk(call, packet, collector);
      for (Index i = 0; i < packet.size(); ++i) totals[packet.first + i] = collector.of(i);
    });
  }

  void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const override {
    join_in_rounds(
        call, search, [&](const SiteSearch& asked, auto found) { find_any_sites(call, asked, found); }, sets);
  }

 private:
  void find_any_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> found) const {
    const TreeFilter filter(call.device(), sites_.walker.tree, search);
    for_each_packet(call, search.stage, search.sites, [&](Packet packet) {
      packet.filter = &filter;
      FirstSitesCollector collector(search.limits.subspan(packet.first, packet.size()), search.k,
                                    found.subspan(packet.first * search.k, packet.size() * search.k));
      walk(call, packet, collector);
    });
  }

  template <class Task>
  void for_each_packet(const Call& call, const Stage& stage, std::span<const std::int32_t> sites,
                       const Task& task) const {
    in_packets(call, stage, std::ssize(sites), sites_.walker.most_queries_in_packet(),
               [&](Range range, int /*worker*/) {
                 std::vector<std::int32_t> rows(range.size());
                 for (Index i = 0; i < range.size(); ++i)
                   rows[i] = sites_.walker.rows[sites[range.begin + i]];
                 task(Packet{&points(), rows, nullptr, range.begin});
               });
  }

  void for_each_packet(const Call& call, const RangeSearch& search, const PacketTask& task) const override {
    const Buffer<KeyedItem> order = sites_.order(call, search);
    in_packets(call, search.stage, order.size(), sites_.walker.most_queries_in_packet(),
               [&](Range range, int worker) {
                 std::vector<std::int32_t> rows(range.size());
                 for (Index i = 0; i < range.size(); ++i) rows[i] = order[range.begin + i].item;
                 task({queries_of(search), rows}, worker);
               });
  }

  void walk(const Call& /*call*/, const Packet& packet, Collector& collector) const override {
    sites_.walker.walk(packet, collector);
  }

  IndexedSites sites_;
};

class ScanSearcher final : public WalkingSearcher {
 public:
  explicit ScanSearcher(const Points& points) : WalkingSearcher(points, {}) {}

  void weigh_sites(const Call& /*call*/, const WeightSearch& /*search*/,
                   std::span<double> /*totals*/) const override {
    refuse();
  }
  void join_sites(const Call& /*call*/, const JoinSearch& /*search*/, DisjointSets& /*sets*/) const override {
    refuse();
  }

 private:
  [[noreturn]] static void refuse() { throw Failure("a scan has no sites"); }

  void for_each_packet(const Call& call, const RangeSearch& search, const PacketTask& task) const override {
    const Index most = queries_in_scanned_block(points().columns(), kUsualNeighbors);
    in_packets(call, search.stage, search.range.size(), most, [&](Range range, int worker) {
      std::vector<std::int32_t> rows(range.size());
      std::iota(rows.begin(), rows.end(), search.range.begin + range.begin);
      task({queries_of(search), rows}, worker);
    });
  }

  void walk(const Call& call, const Packet& packet, Collector& collector) const override {
    std::atomic<Index> allowance = INT64_MAX;
    scan_rows({call, points(), {0, points().rows()}, *packet.points, packet.rows, false, allowance},
              collector);
  }
};

}  // namespace

std::unique_ptr<RangeSearcher> make_tile_searcher(const IndexedSites& sites) {
  return std::make_unique<TileSearcher>(sites);
}

std::unique_ptr<RangeSearcher> make_scan_searcher(const Points& points) {
  return std::make_unique<ScanSearcher>(points);
}

}  // namespace trivet::kernels
