// Takes a packet of queries through the tiles, depth first. Each query's bound is kept in two cheap forms: as
// a reach among sketches, for the boxes, and as a limit on scores in the frame that the query last entered.
#include <algorithm>
#include <bit>
#include <bitset>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/site_collector.hpp"
#include "plugins/lib/search/tiles/tile_tree.hpp"

namespace trivet::kernels {
namespace {

class TileWalk {
 public:
  TileWalk(const TileTree& tiles, const Packet& packet, Collector& collector)
      : tiles_(tiles),
        packet_(packet),
        collector_(collector),
        site_collector_(dynamic_cast<SiteCollector*>(&collector)),
        bounds_(collector.bounds()),
        padded_(packet.size(), tiles.points.columns()),
        words_per_query_(tiles.padded_words()),
        words_(packet.size() * words_per_query_) {}

  // Each query first scans the tile that it lies in, which gives it a good bound for the walk.
  void run() {
    collector_.open({0, packet_.size()});
    load_queries();
    scan_homes();
    offer_pairs();
    QuerySet all{};
    for (Index query = 0; query < packet_.size(); ++query)
      all[query / 64] |= std::uint64_t{1} << (query % 64);
    visit(0, all);
    offer_pairs();
    collector_.close({0, packet_.size()});
  }

 private:
  // Pairs wait until there are this many, while their rows arrive from memory.
  static constexpr std::size_t kPairsAtOnce = 48;

  void load_queries() {
    padded_.load(*packet_.points, packet_.rows);
    sketches_ = {.width = tiles_.sketcher.width()};
    Buffer<SketchedRow> sketched(packet_.size());
    for (Index query = 0; query < packet_.size(); ++query) sketched[query].row = packet_.rows[query];
    tiles_.sketcher.sketch(*packet_.points, sketched.span(), from_centre_.data());
    for (Index query = 0; query < packet_.size(); ++query) {
      for (int a = 0; a < kSketchWidth; ++a) sketches_.at[a][query] = sketched[query].at[a];
      queries_[query].reach = sketches_.reach[query] =
          tiles_.sketcher.rule().reach(bounds_[query], from_centre_[query]);
      frames_[query] = nullptr;
      if (const TreeFilter* filter = packet_.filter)
        queries_[query].label = filter->tests().own_label(filter->site_of(packet_.first + query));
    }
    find_leaves(
        &tiles_.tree[0], [&](Index query, Index axis) { return sketches_.at[axis][query]; },
        std::span(homes_).first(packet_.size()));
  }

  void scan_homes() {
    std::size_t count = 0;
    for (std::int32_t query = 0; query < packet_.size(); ++query) {
      const Index home = homes_[query];
      if (packet_.filter == nullptr || packet_.filter->sift(home, packet_.first + query, 1) != 0)
        chosen_[count++] = query;
      if (query + 1 < packet_.size() && homes_[query + 1] == home) continue;
      scan(home, std::span(chosen_).first(count));
      count = 0;
    }
  }

  void visit(Index at, QuerySet queries) {
    const KdNode& node = tiles_.tree[at];
    for (Index word = 0; word < std::ssize(queries) && packet_.filter != nullptr; ++word) {
      queries[word] = packet_.filter->sift(at, packet_.first + 64 * word, queries[word]);
    }
    const float least = packet_.filter != nullptr ? least_reach(packet_.filter->summary(at).least_floor) : 0;
    const int high_lead =
        keep_reaching(tiles_.points.norm(), sketches_, node, tiles_.boxes[at], least, queries);
    if (queries == QuerySet{}) return;
    if (!node.is_leaf()) {
      visit(node.low + (high_lead > 0), queries);
      visit(node.low + (high_lead <= 0), queries);
      return;
    }
    std::size_t count = 0;
    for (std::int32_t word = 0; word < std::ssize(queries); ++word) {
      for (std::uint64_t left = queries[word]; left != 0; left &= left - 1) {
        const std::int32_t query = 64 * word + std::countr_zero(left);
        chosen_[count] = query;
        count += homes_[query] != at;
      }
    }
    scan(at, std::span(chosen_).first(count));
  }

  // No query whose bound is at least the floor has less reach.
  [[nodiscard]] float least_reach(double floor) const { return tiles_.sketcher.rule().reach(floor, 0); }

  // With the labels and floors of its sites, unless they are alike.
  Tile tile_to_sift(Index leaf) {
    Tile tile = tiles_.tile(leaf);
    if (packet_.filter == nullptr) return tile;
    const SiteFilter& tests = packet_.filter->tests();
    const bool is_mixed =
        tests.labels != nullptr && packet_.filter->summary(leaf).label == SiteSummary::kMixed;
    if (!is_mixed && tests.floors == nullptr) return tile;
    const std::int32_t first = tiles_.tree[leaf].begin;
    for (std::int32_t i = 0; i < tile.sites; ++i) labels_[i] = tests.label_of(first + i);
    for (std::int32_t i = 0; tests.floors != nullptr && i < tile.sites; ++i)
      least_reaches_[i] = least_reach(tests.floors[first + i]);
    tile.labels = labels_.data();
    tile.least_reaches = least_reaches_.data();
    return tile;
  }

  void scan(Index leaf, std::span<const std::int32_t> chosen) {
    if (chosen.empty()) return;
    const Tile tile = tile_to_sift(leaf);
    const Frame* frame = &tiles_.frames[tiles_.leaves[leaf].frame];
    for (const std::int32_t query : chosen) {
      if (frames_[query] != frame) enter(frame, query);
    }
    while (!chosen.empty()) {
      const auto some = chosen.first(std::min<std::size_t>(chosen.size(), Hits::kMostQueries));
      chosen = chosen.subspan(some.size());
      sift_tile(tile, tiles_.tree[leaf].begin, some);
    }
  }

  // Where a query has many hits, the best by score go first: the bound that they give spares most others.
  void sift_tile(const Tile& tile, std::int32_t first_site, std::span<const std::int32_t> chosen) {
    // Each further round takes this many times the hits, as it must when the best are not admitted.
    constexpr Index kGrowth = 4;
    std::array<std::int32_t, Hits::kMostQueries> again;
    const std::span<const std::int32_t> all = chosen;
    // A site's best hit is itself.
    for (Index wanted = collector_.wanted() + (packet_.filter != nullptr ? 1 : 0);; wanted *= kGrowth) {
      filter_tile(tile, queries_.data(), chosen, wanted, hits_);
      if (hits_.marked > 0) offer_marked(first_site);
      add_pairs(first_site);
      if (hits_.cut_short > 0 || pair_count_ >= kPairsAtOnce) offer_pairs();
      if (hits_.cut_short == 0) break;
      again = hits_.queries_cut_short;
      chosen = std::span(again).first(hits_.cut_short);
    }
    if (chosen.data() == all.data() && site_collector_ == nullptr) return;
    for (const std::int32_t query : all) queries_[query].done = INT32_MIN;
  }

  void enter(const Frame* frame, Index query) {
    std::int32_t* words = &words_[query * words_per_query_];
    frames_[query] = frame;
    rounded_[query] = frame->round_query(padded_[query], words);
    queries_[query].words = words;
    queries_[query].shift = rounded_[query].shift;
    limit_scores(query);
  }

  // Both follow from the query's bound and its frame.
  void limit_scores(Index query) {
    const Frame& frame = *frames_[query];
    queries_[query].limit = frame.score_limit(rounded_[query], bounds_[query]);
    if (site_collector_ != nullptr) queries_[query].sure = frame.sure_score(rounded_[query], bounds_[query]);
  }

  // Those sites are surely within the bounds. The other hits of a query that then has enough are dropped.
  void offer_marked(std::int32_t first_site) {
    std::bitset<kPacketQueries> has_enough;
    for (const auto& [query, places] : std::span(hits_.marks).first(hits_.marked)) {
      has_enough[query] = !offer_sites(query, first_site, places);
      if (has_enough[query]) tighten(query);
    }
    if (has_enough.none()) return;
    Index kept = 0;
    for (Index hit = 0; hit < hits_.count; ++hit) {
      hits_.places[kept] = hits_.places[hit];
      hits_.queries[kept] = hits_.queries[hit];
      kept += Index{!has_enough[hits_.queries[kept]]};
    }
    hits_.count = kept;
  }

  // As many at a time as the collector wants. Returns false once that has enough.
  bool offer_sites(Index query, std::int32_t first_site, std::span<const std::uint64_t> places) {
    const TreeFilter* filter = packet_.filter;
    const Index wanted = collector_.wanted();
    std::array<std::int32_t, kTileSites> sites;
    Index count = 0;
    for (const std::uint64_t word : places) {
      for (std::uint64_t left = word; left != 0; left &= left - 1) {
        sites[count] = first_site + std::countr_zero(left);
        count += filter == nullptr || filter->admits(packet_.first + query, sites[count]);
        if (count == wanted && !site_collector_->take(query, std::span(sites).first(std::exchange(count, 0))))
          return false;
      }
      first_site += 64;
    }
    return site_collector_->take(query, std::span(sites).first(count));
  }

  void add_pairs(std::int32_t first_site) {
    const TreeFilter* filter = packet_.filter;
    std::size_t end = pair_count_;
    for (Index hit = 0, count = hits_.count; hit < count; ++hit) {
      const std::int32_t query = hits_.queries[hit];
      const std::int32_t site = first_site + hits_.places[hit];
      pairs_[end].query = query;
      pairs_[end].site = site;
      end += filter == nullptr || filter->admits(packet_.first + query, site);
    }
    for (; pair_count_ < end; ++pair_count_) {
      Pair& pair = pairs_[pair_count_];
      pair.row = tiles_.rows[pair.site];
      prefetch_row(tiles_.points, pair.row);
    }
  }

  void offer_pairs() {
    const auto pairs = std::span(pairs_).first(std::exchange(pair_count_, 0));
    measure(padded_, tiles_.points, pairs);
    if (const TreeFilter* filter = packet_.filter; filter != nullptr && filter->tests().floors != nullptr) {
      for (Pair& pair : pairs)
        pair.reduced = filter->weight(packet_.first + pair.query, pair.site, pair.reduced);
    }
    std::size_t near = 0;  // sorted out first, since a branch on each pair would be a coin toss
    for (const Pair pair : pairs) {
      pairs[near] = pair;
      near += pair.reduced <= bounds_[pair.query];
    }
    collector_.collect(pairs.first(near));
    QuerySet improved{};
    for (const Pair& pair : pairs.first(near))
      improved[pair.query / 64] |= std::uint64_t{1} << (pair.query % 64);
    for (Index word = 0; word < std::ssize(improved); ++word) {
      for (std::uint64_t left = improved[word]; left != 0; left &= left - 1)
        tighten(64 * word + std::countr_zero(left));
    }
  }

  void tighten(Index query) {
    const double worst = bounds_[query];
    queries_[query].reach = sketches_.reach[query] = tiles_.sketcher.rule().reach(worst, from_centre_[query]);
    limit_scores(query);
  }

  template <class T>
  using PerQuery = std::array<T, kPacketQueries>;

  PacketSketches sketches_;
  const TileTree& tiles_;
  const Packet& packet_;
  Collector& collector_;
  SiteCollector* site_collector_;  // the same, if it is one
  const double* bounds_;
  PaddedRows padded_;
  Index words_per_query_;
  Buffer<std::int32_t> words_;
  PerQuery<double> from_centre_;
  PerQuery<std::int32_t> homes_;
  PerQuery<const Frame*> frames_;  // the one that the next two are for
  PerQuery<RoundedQuery> rounded_;
  PerQuery<TileQuery> queries_;
  PerQuery<std::int32_t> chosen_;
  std::array<std::int32_t, kTileSites> labels_{};  // of the tile that is being sifted
  std::array<float, kTileSites> least_reaches_{};
  Hits hits_;
  std::size_t pair_count_ = 0;
  std::array<Pair, kPairsAtOnce + Hits::kCapacity> pairs_;
};

}  // namespace

void TileTree::walk(const Packet& packet, Collector& collector) const {
  std::make_unique<TileWalk>(*this, packet, collector)->run();
}

}  // namespace trivet::kernels
