// Takes a packet of queries through the tiles.
#include <algorithm>
#include <bit>

#include "plugins/kernels/search/tile_finder.hpp"

namespace trivet::kernels {
namespace {

// A score that at least `wanted` of the scores do not exceed, and not many more. There are more than that.
// Counting is vectorised and does not branch, so halving the range beats selecting.
std::int32_t score_of_best(std::span<const std::int32_t> scores, Index wanted) {
  std::int32_t least = INT32_MAX;
  std::int32_t most = INT32_MIN;
  for (const std::int32_t score : scores) {
    least = std::min(least, score);
    most = std::max(most, score);
  }
  while (least < most) {
    const auto middle = static_cast<std::int32_t>((Index{least} + most) >> 1);
    std::int32_t count = 0;
    for (const std::int32_t score : scores) count += score <= middle;
    if (count < wanted) {
      least = middle + 1;
      continue;
    }
    most = middle;
    if (count <= wanted + wanted / 4 + 1) break;
  }
  return most;
}

class TileSearch {
 public:
  TileSearch(const TileTree& tiles, const Packet& packet, std::span<Neighbor> found)
      : tiles_(tiles),
        packet_(packet),
        found_(found),
        wide_(packet.size(), tiles.points.columns()),
        words_per_query_(words_of(WideRows::padded(tiles.points.columns()))),
        words_(packet.size() * words_per_query_) {}

  // Each query first scans the tile that it lies in, which gives it a good bound for the walk.
  void run() {
    load_queries();
    scan_homes();
    QuerySet all{};
    for (Index query = 0; query < packet_.size(); ++query)
      all[query / 64] |= std::uint64_t{1} << (query % 64);
    visit(0, all);
    for (Index query = 0; query < packet_.size(); ++query) shortlist(query).sort();
  }

 private:
  // The hits of one query in one tile, of which those above `taken` have not been measured.
  struct Run {
    std::int32_t query;
    std::int32_t begin;
    std::int32_t end;
    std::int32_t taken;
  };

  [[nodiscard]] Shortlist shortlist(Index query) const {
    return Shortlist(found_.subspan(query * packet_.k, packet_.k));
  }

  void load_queries() {
    wide_.load(*packet_.points, packet_.rows);
    sketches_ = {.width = tiles_.sketcher.width()};
    for (Index query = 0; query < packet_.size(); ++query) {
      Sketch sketch;
      from_centre_[query] = tiles_.sketcher.sketch(*packet_.points, packet_.rows[query], sketch);
      for (int a = 0; a < kSketchWidth; ++a) sketches_.at[a][query] = sketch[a];
      shortlist(query).clear(packet_.limit(query));
      sketches_.reach[query] = tiles_.sketcher.rule().reach(packet_.limit(query), from_centre_[query]);
      frames_[query] = nullptr;
    }
    tiles_.tree.find_leaves([&](Index query, Index axis) { return sketches_.at[axis][query]; },
                            std::span(homes_).first(packet_.size()));
  }

  void scan_homes() {
    std::size_t count = 0;
    for (std::int32_t query = 0; query < packet_.size(); ++query) {
      const Index home = homes_[query];
      if (packet_.admission == nullptr || packet_.admission->sift(home, packet_.first + query, 1) != 0)
        chosen_[count++] = query;
      if (query + 1 < packet_.size() && homes_[query + 1] == home) continue;
      scan(home, std::span(chosen_).first(count));
      count = 0;
    }
  }

  void visit(Index at, QuerySet queries) {
    const KdNode& node = tiles_.tree[at];
    for (Index word = 0; word < std::ssize(queries) && packet_.admission != nullptr; ++word) {
      queries[word] = packet_.admission->sift(at, packet_.first + 64 * word, queries[word]);
    }
    const int high_lead = keep_reaching(tiles_.points.norm(), sketches_, node, tiles_.boxes[at], queries);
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

  void scan(Index leaf, std::span<const std::int32_t> chosen) {
    const Frame* frame = &tiles_.frames[tiles_.leaves[leaf].frame];
    for (const std::int32_t query : chosen) {
      if (frames_[query] != frame) enter(frame, query);
    }
    while (!chosen.empty()) {
      const auto some = chosen.first(std::min<std::size_t>(chosen.size(), Hits::kMostQueries));
      chosen = chosen.subspan(some.size());
      filter_tile(tiles_.points.norm(), tiles_.tile(leaf), queries_.data(), some, hits_);
      if (hits_.queries > 0) recheck_hits(tiles_.tree[leaf].begin);
    }
  }

  void enter(const Frame* frame, Index query) {
    std::int32_t* words = &words_[query * words_per_query_];
    frames_[query] = frame;
    rounded_[query] = frame->round_query(wide_[query], words);
    queries_[query] = {words, rounded_[query].shift,
                       frame->score_limit(rounded_[query], shortlist(query).worst().gap())};
  }

  // Where a query has many hits, the best k by score go first: the bound that they give spares most others.
  void recheck_hits(std::int32_t first_site) {
    std::array<Run, Hits::kMostQueries> crowded;
    std::size_t crowds = 0;
    for (Index i = 0; i < hits_.queries; ++i) {
      Run run{hits_.query[i], i == 0 ? 0 : hits_.ends[i - 1], hits_.ends[i], INT32_MAX};
      if (packet_.admission != nullptr) drop_unadmitted(run, first_site);
      if (run.end - run.begin > packet_.k + packet_.k / 2 + 3) {
        run.taken = score_of_best(std::span(hits_.scores).subspan(run.begin, run.end - run.begin), packet_.k);
        crowded[crowds++] = run;
      }
      add_pairs(run, first_site, INT32_MIN, run.taken);
    }
    offer_pairs();
    for (const Run& run : std::span(crowded).first(crowds)) {
      add_pairs(run, first_site, Index{run.taken} + 1, Index{queries_[run.query].limit} - 1);
    }
    offer_pairs();
  }

  void drop_unadmitted(Run& run, std::int32_t first_site) {
    std::int32_t kept = run.begin;
    for (std::int32_t hit = run.begin; hit < run.end; ++hit) {
      hits_.scores[kept] = hits_.scores[hit];
      hits_.places[kept] = hits_.places[hit];
      kept += packet_.admission->admits(packet_.first + run.query, first_site + hits_.places[hit]);
    }
    run.end = kept;
  }

  // Those of the run's hits whose scores lie from `least` to `most`.
  void add_pairs(const Run& run, std::int32_t first_site, Index least, Index most) {
    std::size_t count = pair_count_;
    for (std::int32_t hit = run.begin; hit < run.end; ++hit) {
      pairs_[count].query = run.query;
      pairs_[count].site = first_site + hits_.places[hit];
      count += static_cast<unsigned>(hits_.scores[hit] >= least) &
               static_cast<unsigned>(hits_.scores[hit] <= most);
    }
    pair_count_ = count;
  }

  void offer_pairs() {
    const auto pairs = std::span(pairs_).first(std::exchange(pair_count_, 0));
    if (pairs.empty()) return;
    for (Pair& pair : pairs) {
      pair.row = tiles_.site_rows[pair.site];
      prefetch_row(tiles_.points, pair.row);
    }
    measure(wide_, tiles_.points, pairs);
    QuerySet improved{};
    for (const Pair& pair : pairs) {
      const bool taken = shortlist(pair.query).offer(Neighbor::at(pair.gap, pair.row, pair.site));
      improved[pair.query / 64] |= static_cast<std::uint64_t>(taken) << (pair.query % 64);
    }
    for (Index word = 0; word < std::ssize(improved); ++word) {
      for (std::uint64_t left = improved[word]; left != 0; left &= left - 1)
        tighten(64 * word + std::countr_zero(left));
    }
  }

  void tighten(Index query) {
    const double worst = shortlist(query).worst().gap();
    sketches_.reach[query] = tiles_.sketcher.rule().reach(worst, from_centre_[query]);
    queries_[query].limit = frames_[query]->score_limit(rounded_[query], worst);
  }

  template <class T>
  using PerQuery = std::array<T, kPacketQueries>;

  PacketSketches sketches_;
  const TileTree& tiles_;
  const Packet& packet_;
  std::span<Neighbor> found_;
  WideRows wide_;
  Index words_per_query_;
  Buffer<std::int32_t> words_;
  PerQuery<double> from_centre_;
  PerQuery<std::int32_t> homes_;
  PerQuery<const Frame*> frames_;  // the one that the next two are for
  PerQuery<RoundedQuery> rounded_;
  PerQuery<TileQuery> queries_;
  PerQuery<std::int32_t> chosen_;
  Hits hits_;
  std::size_t pair_count_ = 0;
  std::array<Pair, Hits::kCapacity> pairs_;
};

}  // namespace

void search_tiles(const TileTree& tiles, const Packet& packet, std::span<Neighbor> found) {
  std::make_unique<TileSearch>(tiles, packet, found)->run();
}

}  // namespace trivet::kernels
