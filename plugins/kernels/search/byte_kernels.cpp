#include "plugins/kernels/search/byte_kernels.hpp"

#include <algorithm>
#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/search/byte_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/kernels/integer_dot-inl.hpp"
#include "plugins/kernels/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

// ---- Rounding ----

using RealTag = hn::CappedTag<double, WideRows::kPadding>;
constexpr RealTag kReal;

template <Norm kNorm>
HWY_INLINE double length_of(hn::Vec<RealTag> totals) {
  return gap_of_total(kNorm, hn::GetLane(kNorm == Norm::kMax ? hn::MaxOfLanes(kReal, totals)
                                                             : hn::SumOfLanes(kReal, totals)));
}

template <Norm kNorm>
Rounding round_in_norm(const double* row, const Grid& grid, std::int32_t* words) {
  const hn::Rebind<std::int32_t, RealTag> integers;
  const hn::Rebind<std::int8_t, RealTag> bytes;
  const auto step = hn::Set(kReal, grid.step);
  const auto per_step = hn::Set(kReal, 1 / grid.step);
  const auto low = hn::Set(kReal, -grid.levels * grid.step);
  const auto high = hn::Set(kReal, std::max(grid.levels - 1, 0) * grid.step);
  const auto flip = hn::Set(bytes, static_cast<std::int8_t>(grid.flip));
  auto length = hn::Zero(kReal);
  auto outside = length;
  auto error = length;
  auto sum = length;
  auto squares = length;
  for (std::size_t c = 0; c < grid.centre.size(); c += hn::Lanes(kReal)) {
    const auto offset = hn::LoadU(kReal, row + c) - hn::LoadU(kReal, &grid.centre[c]);
    const auto inside = hn::Min(hn::Max(offset, low), high);
    const auto code = hn::Round(inside * per_step);
    hn::StoreU(hn::DemoteTo(bytes, hn::DemoteTo(integers, code)) ^ flip, bytes,
               reinterpret_cast<std::int8_t*>(words) + c);
    length = accumulate_lanes<kNorm>(length, offset);
    error = accumulate_lanes<kNorm>(error, (kNorm == Norm::kL2 ? offset : inside) - code * step);
    outside = accumulate_lanes<kNorm>(outside, offset - inside);
    sum += code;
    squares += code * code;
  }
  if (kNorm != Norm::kL2)
    return {length_of<kNorm>(length), length_of<kNorm>(outside), length_of<kNorm>(error), 0, 0};
  return {length_of<kNorm>(length), 0, length_of<kNorm>(error), length_of<Norm::kL1>(sum),
          length_of<Norm::kL1>(squares)};
}

Rounding round_row(Norm norm, const double* row, const Grid& grid, std::int32_t* words) {
  if (norm == Norm::kL2) return round_in_norm<Norm::kL2>(row, grid, words);
  if (norm == Norm::kL1) return round_in_norm<Norm::kL1>(row, grid, words);
  return round_in_norm<Norm::kMax>(row, grid, words);
}

double widest_of_row(const double* row, std::span<const double> centre) {
  auto widest = hn::Zero(kReal);
  for (std::size_t c = 0; c < centre.size(); c += hn::Lanes(kReal)) {
    widest = accumulate_lanes<Norm::kMax>(widest, hn::LoadU(kReal, row + c) - hn::LoadU(kReal, &centre[c]));
  }
  return length_of<Norm::kMax>(widest);
}

int levels_of_target() { return kSignedByteLevels; }

// ---- Scoring ----

constexpr WordTag kWord;
constexpr Index kLanes = hn::MaxLanes(kWord);
// The sums of a block, its sites' words and a query's word fill the 32 or 16 vector registers.
constexpr int kBlockQueries = 4;
constexpr int kBlockVectors = kLanes == kStripSites ? 4 : 2;

HWY_INLINE Words byte_of(Words words, int byte) {
  return hn::ShiftRightSame(words, 8 * byte) & hn::Set(kWord, 0xff);
}

// Takes four more columns into each lane's score. Chebyshev scores are kept byte by byte until the end.
template <Norm kNorm>
HWY_INLINE Words score_word(Words score, Words site, Words query) {
  if constexpr (kNorm == Norm::kL2) return dot_bytes(score, site, query);
#if HWY_TARGET == HWY_SCALAR
  for (int byte = 0; byte < 4; ++byte)
    score = accumulate_lanes<kNorm>(score, byte_of(site, byte) - byte_of(query, byte));
  return score;
#else
  const hn::Repartition<std::uint8_t, WordTag> bytes;
  const auto a = hn::BitCast(bytes, site);
  const auto b = hn::BitCast(bytes, query);
  const auto apart = hn::Max(a, b) - hn::Min(a, b);
  if constexpr (kNorm == Norm::kL1)
    return dot_bytes(score, hn::BitCast(kWord, apart), hn::Set(kWord, 0x01010101));
  return hn::BitCast(kWord, hn::Max(hn::BitCast(bytes, score), apart));
#endif
}

template <Norm kNorm>
HWY_INLINE Words final_score(Words score) {
  if (kNorm != Norm::kMax) return score;
  return hn::Max(hn::Max(byte_of(score, 0), byte_of(score, 1)),
                 hn::Max(byte_of(score, 2), byte_of(score, 3)));
}

template <int kQueries>
struct Block {
  std::array<const TileQuery*, kQueries> queries;
  std::array<Words, kQueries> least;
  std::int32_t* scores;  // kTileSites for each query
};

// Scores kVectors vectors of sites from `place` on. Nothing here branches on a score.
template <Norm kNorm, int kVectors, int kQueries>
HWY_INLINE void score_sites(const Tile& tile, Index place, Block<kQueries>& block) {
  const Index strip_size = (tile.words + 1) * kStripSites;
  const Index vector_step = kLanes == kStripSites ? strip_size : kLanes;
  const std::int32_t* sites = tile.strips + place / kStripSites * strip_size + place % kStripSites;
  std::array<std::array<Words, kVectors>, kQueries> sums;
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      sums[q][v] = kNorm != Norm::kL2 ? hn::Zero(kWord)
                                      : hn::ShiftRightSame(hn::Load(kWord, sites + v * vector_step),
                                                           block.queries[q]->shift);
    }
  }
  Index word = 0;
  do {
    sites += kStripSites;
#pragma GCC unroll 4
    for (int q = 0; q < kQueries; ++q) {
      const Words query = hn::Set(kWord, block.queries[q]->words[word]);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v)
        sums[q][v] = score_word<kNorm>(sums[q][v], hn::Load(kWord, sites + v * vector_step), query);
    }
  } while (++word < tile.words);
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
      const Words score = final_score<kNorm>(sums[q][v]);
      block.least[q] = hn::Min(block.least[q], score);
      hn::Store(score, kWord, block.scores + q * Index{kTileSites} + place + v * kLanes);
    }
  }
}

HWY_NOINLINE void list_hits(const std::int32_t* scores, Index sites, std::int32_t limit, std::int32_t query,
                            Hits& hits) {
  std::size_t end = hits.queries == 0 ? 0 : hits.ends[hits.queries - 1];
  Words places = hn::Iota(kWord, 0);
  const Words past = hn::Set(kWord, static_cast<std::int32_t>(sites));
  for (Index place = 0; place < sites; place += kLanes, places += hn::Set(kWord, kLanes)) {
    const Words score = hn::Load(kWord, scores + place);
    const auto hit = hn::And(score < hn::Set(kWord, limit), places < past);
    hn::StoreU(hn::Compress(score, hit), kWord, &hits.scores[end]);
    hn::StoreU(hn::Compress(places, hit), kWord, &hits.places[end]);
    end += hn::CountTrue(kWord, hit);
  }
  hits.query[hits.queries] = query;
  hits.ends[hits.queries++] = static_cast<std::int32_t>(end);
}

template <Norm kNorm, int kQueries>
HWY_INLINE void filter_block(const Tile tile, const TileQuery* queries, const std::int32_t* chosen,
                             Hits& hits) {
  HWY_ALIGN std::array<std::int32_t, Index{kQueries} * kTileSites> scores;
  std::array<TileQuery, kQueries> own;  // copies, which the stores of scores cannot change
  Block<kQueries> block{.scores = scores.data()};
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
    own[q] = queries[chosen[q]];
    block.queries[q] = &own[q];
    block.least[q] = hn::Set(kWord, INT32_MAX);
  }
  Index place = 0;
  for (; place + (kBlockVectors - 1) * kLanes < tile.sites; place += kBlockVectors * kLanes) {
    score_sites<kNorm, kBlockVectors>(tile, place, block);
  }
  for (; place < tile.sites; place += kLanes) score_sites<kNorm, 1>(tile, place, block);
  unsigned with_hits = 0;
#pragma GCC unroll 4
  for (int q = 0; q < kQueries; ++q) {
    with_hits |= static_cast<unsigned>(!hn::AllFalse(kWord, block.least[q] < hn::Set(kWord, own[q].limit)))
                 << q;
  }
  for (; with_hits != 0; with_hits &= with_hits - 1) {
    const Index q = std::countr_zero(with_hits);
    list_hits(&scores[q * kTileSites], tile.sites, queries[chosen[q]].limit, chosen[q], hits);
  }
}

template <Norm kNorm>
void filter_in_norm(const Tile& tile, const TileQuery* queries, std::span<const std::int32_t> chosen,
                    Hits& hits) {
  hits.queries = 0;
  std::size_t i = 0;
  for (; i + kBlockQueries <= chosen.size(); i += kBlockQueries)
    filter_block<kNorm, kBlockQueries>(tile, queries, &chosen[i], hits);
  for (; i < chosen.size(); ++i) filter_block<kNorm, 1>(tile, queries, &chosen[i], hits);
}

void filter_sites(Norm norm, const Tile& tile, const TileQuery* queries, std::span<const std::int32_t> chosen,
                  Hits& hits) {
  if (norm == Norm::kL2) filter_in_norm<Norm::kL2>(tile, queries, chosen, hits);
  if (norm == Norm::kL1) filter_in_norm<Norm::kL1>(tile, queries, chosen, hits);
  if (norm == Norm::kMax) filter_in_norm<Norm::kMax>(tile, queries, chosen, hits);
}

// ---- Boxes ----

template <Norm kNorm>
int keep_in_norm(const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                 QuerySet& queries) {
  const hn::CappedTag<float, 16> d;
  constexpr int kFloats = hn::MaxLanes(d);
  constexpr std::uint64_t kVectorBits = (1U << kFloats) - 1;
  int lead = 0;
  for (std::size_t word = 0; word < queries.size(); ++word) {
    std::uint64_t kept = 0;
    std::uint64_t high = 0;
    for (std::uint64_t left = queries[word]; left != 0;) {
      const int bit = std::countr_zero(left) / kFloats * kFloats;
      left &= ~(kVectorBits << bit);
      const std::size_t first = word * 64 + bit;
      auto total = hn::Zero(d);
      for (int a = 0; a < sketches.width; ++a) {
        total = accumulate_lanes<kNorm>(
            total, outside(d, hn::Load(d, &sketches.at[a][first]), box.low[a], box.high[a]));
      }
      const auto reach = hn::Load(d, &sketches.reach[first]);
      kept |= std::uint64_t{bits_of(d, total <= (kNorm == Norm::kL2 ? reach * reach : reach))} << bit;
      const auto along = hn::Load(d, &sketches.at[node.axis][first]);
      high |= std::uint64_t{bits_of(d, along >= hn::Set(d, static_cast<float>(node.cut)))} << bit;
    }
    queries[word] &= kept;
    lead += std::popcount(queries[word] & high) - std::popcount(queries[word] & ~high);
  }
  return lead;
}

int keep_in_reach(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  QuerySet& queries) {
  if (norm == Norm::kL2) return keep_in_norm<Norm::kL2>(sketches, node, box, queries);
  if (norm == Norm::kL1) return keep_in_norm<Norm::kL1>(sketches, node, box, queries);
  return keep_in_norm<Norm::kMax>(sketches, node, box, queries);
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(round_row);
HWY_EXPORT(widest_of_row);
HWY_EXPORT(levels_of_target);
HWY_EXPORT(filter_sites);
HWY_EXPORT(keep_in_reach);

Rounding round_to_bytes(Norm norm, const double* row, const Grid& grid, std::int32_t* words) {
  return HWY_DYNAMIC_DISPATCH(round_row)(norm, row, grid, words);
}

double widest_offset(const double* row, std::span<const double> centre) {
  return HWY_DYNAMIC_DISPATCH(widest_of_row)(row, centre);
}

int signed_byte_levels() { return HWY_DYNAMIC_DISPATCH(levels_of_target)(); }

void filter_tile(Norm norm, const Tile& tile, const TileQuery* queries, std::span<const std::int32_t> chosen,
                 Hits& hits) {
  HWY_DYNAMIC_DISPATCH(filter_sites)(norm, tile, queries, chosen, hits);
}

int keep_reaching(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  QuerySet& queries) {
  return HWY_DYNAMIC_DISPATCH(keep_in_reach)(norm, sketches, node, box, queries);
}

}  // namespace trivet::kernels
#endif
