#include "plugins/lib/search/tiles/scoring.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/tiles/scoring.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/base/integer_dot-inl.hpp"
#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

constexpr WordTag kWord;
constexpr Index kLanes = hn::MaxLanes(kWord);
// The sums of a block, its sites' words and a query's word fill the 32 or 16 vector registers.
constexpr int kBlockQueries = 4;
constexpr int kBlockVectors = kLanes == kStripSites ? 4 : 2;

HWY_INLINE Words byte_of(Words words, int byte) {
  return hn::ShiftRightSame(words, 8 * byte) & hn::Set(kWord, 0xff);
}

// Takes a word's columns into each lane's score. Chebyshev scores are kept byte by byte until the end.
template <Scoring kScoring>
HWY_INLINE Words score_word(Words score, Words site, Words query) {
  if constexpr (kScoring == Scoring::kByteDot) return dot_bytes(score, site, query);
  if constexpr (kScoring == Scoring::kHalfDot) return dot_halves(score, site, query);
#if HWY_TARGET == HWY_SCALAR
  constexpr Norm kNorm = kScoring == Scoring::kByteSum ? Norm::kL1 : Norm::kMax;
  for (int byte = 0; byte < 4; ++byte)
    score = accumulate_lanes<kNorm>(score, byte_of(site, byte) - byte_of(query, byte));
  return score;
#else
  const hn::Repartition<std::uint8_t, WordTag> bytes;
  const auto a = hn::BitCast(bytes, site);
  const auto b = hn::BitCast(bytes, query);
  const auto apart = hn::Max(a, b) - hn::Min(a, b);
  if constexpr (kScoring == Scoring::kByteSum)
    return dot_bytes(score, hn::BitCast(kWord, apart), hn::Set(kWord, 0x01010101));
  return hn::BitCast(kWord, hn::Max(hn::BitCast(bytes, score), apart));
#endif
}

template <Scoring kScoring>
HWY_INLINE Words final_score(Words score) {
  if (kScoring != Scoring::kByteMax) return score;
  return hn::Max(hn::Max(byte_of(score, 0), byte_of(score, 1)),
                 hn::Max(byte_of(score, 2), byte_of(score, 3)));
}

// Sites are scored in spans of this many, of which a tile has at most 64.
constexpr Index kSpan = kBlockVectors * kLanes < kStripSites ? kStripSites : kBlockVectors * kLanes;
static_assert(kTileSites <= 64 * kSpan && kTileSites % kSpan == 0);

template <int kQueries>
struct Block {
  HWY_ALIGN std::array<std::array<std::int32_t, kTileSites>, kQueries> scores;
  std::array<TileQuery, kQueries> queries;
  std::array<std::uint64_t, kQueries> spans_hit;  // a bit for each span
};

// Scores kVectors vectors of sites from `place` on. Nothing here branches on a score. Inlined, it would share
// its registers with what g++ 12 hoists out of the caller's loop, and spill sums.
template <Scoring kScoring, int kVectors, int kQueries>
HWY_NOINLINE void score_sites(const Tile& tile, std::size_t place, Block<kQueries>& block) {
  constexpr bool kIsDot = kScoring == Scoring::kByteDot || kScoring == Scoring::kHalfDot;
  const Index words = tile.words;
  const Index strip_size = (words + 1) * kStripSites;
  const Index vector_step = kLanes == kStripSites ? strip_size : kLanes;
  const std::int32_t* sites = tile.strips + place / kStripSites * strip_size + place % kStripSites;
  std::array<std::array<Words, kVectors>, kQueries> sums;
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[q][v] = !kIsDot
                       ? hn::Zero(kWord)
                       : hn::ShiftRightSame(hn::Load(kWord, sites + v * vector_step), block.queries[q].shift);
    }
  }
  Index word = 0;
  do {
    sites += kStripSites;
#pragma GCC unroll 4
    for (int q = 0; q < kQueries; ++q) {
      const Words query = hn::Set(kWord, block.queries[q].words[word]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[q][v] = score_word<kScoring>(sums[q][v], hn::Load(kWord, sites + v * vector_step), query);
    }
  } while (++word < words);
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
    Words least = final_score<kScoring>(sums[q][0]);
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Words score = final_score<kScoring>(sums[q][v]);
      if (v > 0) least = hn::Min(least, score);
      hn::Store(score, kWord, &block.scores[q][place + v * kLanes]);
    }
    const bool hit = !hn::AllFalse(kWord, least < hn::Set(kWord, block.queries[q].limit));
    block.spans_hit[q] |= std::uint64_t{hit} << (place / kSpan);
  }
}

// One query's scores in one tile. Those past its end are unwritten, and are masked out.
struct Scores {
  const std::int32_t* of_site;
  Index sites;
  std::uint64_t spans_hit;
};

// The numbers of the lanes that are set, first. Without AVX-512, Highway 1.0's Compress() copies its whole
// table at each call.
HWY_INLINE Words lanes_of(hn::Mask<WordTag> mask) {
#if HWY_TARGET <= HWY_AVX3
  return hn::Compress(hn::Iota(kWord, 0), mask);
#else
  static constexpr auto kSetBits = [] {
    std::array<std::array<std::uint8_t, kLanes>, 1U << kLanes> table{};
    for (unsigned bits = 0; bits < table.size(); ++bits) {
      for (unsigned left = bits, i = 0; left != 0; left &= left - 1)
        table[bits][i++] = std::countr_zero(left);
    }
    return table;
  }();
  return hn::PromoteTo(kWord,
                       hn::LoadU(hn::Rebind<std::uint8_t, WordTag>(), kSetBits[bits_of(kWord, mask)].data()));
#endif
}

// Appends the sites that score above `done` and below `limit`, and returns the new count.
HWY_INLINE Index list_between(const Scores& scores, std::int32_t done, std::int32_t limit, std::int32_t query,
                              Hits& hits) {
  Index end = hits.count;
  const Words past = hn::Set(kWord, static_cast<std::int32_t>(scores.sites));
  for (std::uint64_t spans = scores.spans_hit; spans != 0; spans &= spans - 1) {
    const Index first = std::countr_zero(spans) * kSpan;
    for (Index offset = 0; offset < kSpan; offset += kLanes) {
      const Words start = hn::Set(kWord, static_cast<std::int32_t>(first + offset));
      const Words score = hn::Load(kWord, scores.of_site + first + offset);
      const auto hit = hn::And(hn::And(score > hn::Set(kWord, done), score < hn::Set(kWord, limit)),
                               hn::Iota(kWord, 0) + start < past);
      hn::StoreU(lanes_of(hit) + start, kWord, &hits.places[end]);
      hn::StoreU(hn::Set(kWord, query), kWord, &hits.queries[end]);
      end += static_cast<Index>(hn::CountTrue(kWord, hit));
    }
  }
  return end;
}

// A score that at least `wanted` of the query's hits do not exceed, and not many more. It has more than that.
// Counting takes no branch, so halving the range beats selecting.
HWY_NOINLINE std::int32_t score_of_best(const Scores& scores, const TileQuery& query, Index wanted) {
  HWY_ALIGN std::array<std::int32_t, kTileSites> open;  // the limit stands for every site that is no hit
  const Words limit = hn::Set(kWord, query.limit);
  Words lowest = limit;
  Words highest = hn::Set(kWord, query.done);
  for (Index place = 0; place < scores.sites; place += kLanes) {
    const Words score = hn::Load(kWord, scores.of_site + place);
    const auto hit = hn::And(hn::And(score > hn::Set(kWord, query.done), score < limit),
                             hn::FirstN(kWord, std::min(scores.sites - place, kLanes)));
    hn::Store(hn::IfThenElse(hit, score, limit), kWord, &open[place]);
    lowest = hn::IfThenElse(hit, hn::Min(lowest, score), lowest);
    highest = hn::IfThenElse(hit, hn::Max(highest, score), highest);
  }
  Index low = hn::GetLane(hn::MinOfLanes(kWord, lowest));
  Index high = hn::GetLane(hn::MaxOfLanes(kWord, highest));
  for (Index count = INT32_MAX; low < high && (count < wanted || count > wanted + wanted / 4 + 1);) {
    const Index middle = (low + high) >> 1;
    count = 0;
    for (Index place = 0; place < scores.sites; place += kLanes) {
      count += static_cast<Index>(hn::CountTrue(
          kWord, hn::Load(kWord, &open[place]) < hn::Set(kWord, static_cast<std::int32_t>(middle + 1))));
    }
    low = count < wanted ? middle + 1 : low;
    high = count < wanted ? high : middle;
  }
  return static_cast<std::int32_t>(high);
}

HWY_NOINLINE void mark_sure(const Scores& scores, std::int32_t sure, Hits::Marks& marks) {
  const Words above = hn::Set(kWord, sure + 1);
  marks.places = {};
  for (Index first = 0; first < scores.sites; first += 64) {
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (Index place = 0; place < 64; place += kLanes)
      bits |= std::uint64_t{bits_of(kWord, hn::Load(kWord, scores.of_site + first + place) < above)} << place;
    marks.places[first / 64] = bits & ~std::uint64_t{0} >> std::max<Index>(0, first + 64 - scores.sites);
  }
}

HWY_NOINLINE void list_hits(const Scores& scores, TileQuery* queries, std::int32_t number, Index wanted,
                            Hits& hits) {
  TileQuery& query = queries[number];
  if (query.sure > query.done) {
    hits.marks[hits.marked].query = number;
    mark_sure(scores, query.sure, hits.marks[hits.marked++]);
    query.done = query.sure;
  }
  const Index end = list_between(scores, query.done, query.limit, number, hits);
  if (HWY_LIKELY(end - hits.count <= 2 * wanted + 4)) {
    hits.count = end;
    return;
  }
  const std::int32_t best = score_of_best(scores, query, wanted);
  hits.count = list_between(scores, query.done, best + 1, number, hits);
  query.done = best;
  hits.queries_cut_short[hits.cut_short++] = number;
}

// Gives the sites that the query passes over a score that no limit exceeds. Returns the spans that still have
// a hit. Deep in a cluster, all the best scores are those of its own sites.
HWY_NOINLINE std::uint64_t pass_over(const Tile& tile, const TileQuery& query, std::uint64_t spans_hit,
                                     std::int32_t* scores) {
  const hn::Rebind<float, WordTag> real;
  std::uint64_t still_hit = 0;
  for (; spans_hit != 0; spans_hit &= spans_hit - 1) {
    const int span = std::countr_zero(spans_hit);
    Words least = hn::Set(kWord, INT32_MAX);
    for (Index place = span * kSpan; place < (span + 1) * kSpan; place += kLanes) {
      const auto is_own = hn::LoadU(kWord, tile.labels + place) == hn::Set(kWord, query.label);
      const auto is_high = hn::LoadU(real, tile.least_reaches + place) > hn::Set(real, query.reach);
      const Words score = hn::IfThenElse(hn::Or(is_own, hn::RebindMask(kWord, is_high)),
                                         hn::Set(kWord, INT32_MAX), hn::Load(kWord, scores + place));
      hn::Store(score, kWord, scores + place);
      least = hn::Min(least, score);
    }
    still_hit |= std::uint64_t{!hn::AllFalse(kWord, least < hn::Set(kWord, query.limit))} << span;
  }
  return still_hit;
}

template <Scoring kScoring, int kQueries>
HWY_INLINE void filter_block(const Tile& tile, TileQuery* queries, const std::int32_t* chosen, Index wanted,
                             Hits& hits) {
  Block<kQueries> block;
  for (int q = 0; q < kQueries; ++q) {
    block.queries[q] = queries[chosen[q]];
    block.spans_hit[q] = 0;
  }
  Index place = 0;
  for (; place + (kBlockVectors - 1) * kLanes < tile.sites; place += kBlockVectors * kLanes) {
    score_sites<kScoring, kBlockVectors>(tile, place, block);
  }
  for (; place < tile.sites; place += kLanes) score_sites<kScoring, 1>(tile, place, block);
  unsigned with_hits = 0;
  for (int q = 0; q < kQueries; ++q) with_hits |= static_cast<unsigned>(block.spans_hit[q] != 0) << q;
  for (; with_hits != 0; with_hits &= with_hits - 1) {
    const int q = std::countr_zero(with_hits);
    if (tile.labels != nullptr)
      block.spans_hit[q] = pass_over(tile, block.queries[q], block.spans_hit[q], block.scores[q].data());
    if (block.spans_hit[q] == 0) continue;
    list_hits({block.scores[q].data(), tile.sites, block.spans_hit[q]}, queries, chosen[q], wanted, hits);
  }
}

template <Scoring kScoring>
void filter_by(const Tile& tile, TileQuery* queries, std::span<const std::int32_t> chosen, Index wanted,
               Hits& hits) {
  hits.count = hits.cut_short = hits.marked = 0;
  std::size_t i = 0;
  for (; i + kBlockQueries <= chosen.size(); i += kBlockQueries)
    filter_block<kScoring, kBlockQueries>(tile, queries, &chosen[i], wanted, hits);
  for (; i < chosen.size(); ++i) filter_block<kScoring, 1>(tile, queries, &chosen[i], wanted, hits);
}

void filter_sites(const Tile& tile, TileQuery* queries, std::span<const std::int32_t> chosen, Index wanted,
                  Hits& hits) {
  if (tile.scoring == Scoring::kByteDot) filter_by<Scoring::kByteDot>(tile, queries, chosen, wanted, hits);
  if (tile.scoring == Scoring::kHalfDot) filter_by<Scoring::kHalfDot>(tile, queries, chosen, wanted, hits);
  if (tile.scoring == Scoring::kByteSum) filter_by<Scoring::kByteSum>(tile, queries, chosen, wanted, hits);
  if (tile.scoring == Scoring::kByteMax) filter_by<Scoring::kByteMax>(tile, queries, chosen, wanted, hits);
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(filter_sites);

void filter_tile(const Tile& tile, TileQuery* queries, std::span<const std::int32_t> chosen, Index wanted,
                 Hits& hits) {
  HWY_DYNAMIC_DISPATCH(filter_sites)(tile, queries, chosen, wanted, hits);
}

}  // namespace trivet::kernels
#endif
