// The Euclidean filter for rows of any width: a matrix product in half precision. All rows are rounded once,
// in the frame of their sketches or from their anchors. The warps of a multiprocessor share one block of
// queries, which stays in its cache while the sites stream past it.
#pragma once

#include "plugins/lib/search/cuda/tiles/anchors.hpp"
#include "plugins/lib/search/cuda/tiles/scores.cuh"

namespace trivet::kernels::cuda {

struct WideTable {
  struct Side {
    const Slab* slabs;
    const float* squares;
    const Int* anchors;
    const float* terms;
  };
  static Side side_of(const AnchoredRows& rows) {
    return {rows.rounded.slabs.data(), rows.rounded.squares.data(), rows.nearest.data(), rows.terms.data()};
  }

  Side sites;
  Side queries;
  int slabs;
  int anchors;
  double scale;
};

// Anchors have a kernel of their own, since the plain one has no register to spare.
template <bool kAnchored>
class WideFilter {
 public:
  static constexpr Norm kNorm = Norm::kL2;
  static constexpr int kQueries = kChunkRows;
  static constexpr int kGroup = kQueries;
  static constexpr float kClosedThreshold = INFINITY;
  static constexpr int kWarps = 8;
  static constexpr int kTeam = kWarps;
  static constexpr int kResidentWarps = kWarps;  // the scores take half of a thread's registers

  using Table = WideTable;

  class Store {
   public:
    Store(const Gpu& gpu, const Selection& sites, int /*frame_bits*/)
        : slabs_((sites.rows.columns + kSlabColumns - 1) / kSlabColumns),
          anchors_(gpu, sites),
          sites_(anchors_.round(gpu, sites, slabs_, Operand::kSites)) {}

    template <class Use>
    void with_table(const Gpu& gpu, const Selection& queries, const Use& use) const {
      const AnchoredRows rounded = anchors_.round(gpu, queries, slabs_, Operand::kQueries);
      const Table table{Table::side_of(sites_), Table::side_of(rounded), slabs_, anchors_.count(),
                        anchors_.scale()};
      table.anchors > 0 ? use.template operator()<WideFilter<true>>(table) : use(table);
    }

   private:
    int slabs_;
    Anchors anchors_;
    AnchoredRows sites_;
  };

  struct Shared {};

  __device__ WideFilter(const Walk& /*walk*/, const Table& table, Shared& /*shared*/, Int first)
      : table_(table), first_(first) {}

  [[nodiscard]] __device__ static Int frame_of(Int /*tile*/) { return 0; }
  __device__ void enter(Int /*frame*/) {}
  [[nodiscard]] __device__ double scale() const { return table_.scale; }
  __device__ void ready(Int /*frame*/, int /*slot*/) {}

  [[nodiscard]] __device__ float threshold(int slot, float radius) const {
    const float squares = table_.queries.squares[first_ + slot];
    return kAnchored ? least_anchored_score(radius, squares, table_.slabs)
                     : least_score(radius, squares, table_.slabs);
  }

  __device__ void scan(WarpSearch<WideFilter>& search, Int tile) const {
#pragma unroll 1
    for (Int chunk = tile * kTileSites; chunk < (tile + 1) * kTileSites; chunk += kChunkRows) {
      if (search.active_count() > kQueries / 2) {
        score<kQueries / kScoredQueries>(search, 0, chunk);
        continue;
      }
#pragma unroll 1
      for (int first = 0; first < search.active_count(); first += kScoredQueries)
        score<1>(search, first, chunk);
    }
  }

 private:
  template <int kGroups>
  __device__ void score(WarpSearch<WideFilter>& search, int first, Int chunk) const {
    Scores scores[kGroups];
    if constexpr (kAnchored) {
#pragma unroll
      for (int g = 0; g < kGroups; ++g)
        start_from_anchors(search, first + g * kScoredQueries, chunk, scores[g]);
    } else {
#pragma unroll
      for (int bit = 0; bit < 32; ++bit) {
        const float start = -0.5F * __ldg(table_.sites.squares + chunk + Scores::site_of(bit));
#pragma unroll
        for (Scores& group : scores) group[bit] = start;
      }
    }
    add_products(search, first, chunk, scores);
#pragma unroll
    for (int g = 0; g < kGroups; ++g) offer(search, scores[g], first + g * kScoredQueries, chunk);
  }

  __device__ void start_from_anchors(const WarpSearch<WideFilter>& search, int first, Int chunk,
                                     Scores& scores) const {
#pragma unroll
    for (int bit = 0; bit < 32; ++bit) {
      const Index query = first_ + search.active_slot(first + Scores::query_of(bit));
      const Index site = chunk + Scores::site_of(bit);
      scores[bit] =
          __ldg(table_.sites.terms + site * table_.anchors + __ldg(table_.queries.anchors + query)) +
          __ldg(table_.queries.terms + query * table_.anchors + __ldg(table_.sites.anchors + site));
    }
  }

  // As soon as a band has been used, its registers take the next slab.
  template <int kGroups>
  __device__ void add_products(const WarpSearch<WideFilter>& search, int first, Int chunk,
                               Scores (&scores)[kGroups]) const {
    unsigned indices[2 * kGroups];
#pragma unroll
    for (int i = 0; i < 2 * kGroups; ++i) indices[i] = quarter_index(search, first + 8 * i);
    const auto past_the_cache = [](const uint4* at) { return __ldcg(at); };
    const Slab* query_slabs = table_.queries.slabs + slab_at(first_, 0, table_.slabs);
    const Slab* site_slabs = table_.sites.slabs + slab_at(chunk, 0, table_.slabs);
    Band sites[kBands];
#pragma unroll
    for (int band = 0; band < kBands; ++band) sites[band].load(site_slabs, band, past_the_cache);
#pragma unroll 1
    for (int s = 0; s < table_.slabs; ++s, query_slabs += kChunkRows) {
      uint4 queries[kGroups][2];
#pragma unroll
      for (int i = 0; i < 2 * kGroups; ++i) {
        queries[i / 2][i % 2] = __ldg(reinterpret_cast<const uint4*>(query_slabs) + indices[i]);
      }
      site_slabs += kChunkRows;
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
#pragma unroll
        for (int g = 0; g < kGroups; ++g) scores[g].add_products(band, sites[band], queries[g]);
        sites[band].load(site_slabs, band, past_the_cache);
      }
    }
  }

  // Keeps the highest of the `hits` for each of the lane's four queries.
  __device__ static unsigned best_of_each_query(const Scores& scores, unsigned hits) {
    float highest[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
    unsigned best[4] = {};
#pragma unroll
    for (int bit = 0; bit < 32; ++bit) {
      const int query = bit / 16 * 2 + bit % 2;
      if ((hits >> bit & 1) == 0 || scores[bit] < highest[query]) continue;
      highest[query] = scores[bit];
      best[query] = 1U << bit;
    }
    return best[0] | best[1] | best[2] | best[3];
  }

  // Rechecking wide rows is dear. So while many pass, only the best go first, and the rest meet the new
  // thresholds.
  __device__ static void offer(WarpSearch<WideFilter>& search, const Scores& scores, int first, Int chunk) {
    constexpr int kFewHits = 4;
    unsigned offered = 0;
    while (true) {
      const Thresholds thresholds(search, first);
      unsigned hits = 0;
#pragma unroll
      for (int bit = 0; bit < 32; ++bit) hits |= unsigned{scores[bit] >= thresholds[bit]} << bit;
      hits &= ~offered;
      const bool crowded = __any_sync(kWholeWarp, __popc(hits) > kFewHits);
      if (crowded) hits = best_of_each_query(scores, hits);
      offer_scored(search, hits, first, chunk);
      if (!crowded) return;
      offered |= hits;
      search.tighten();
    }
  }

  const Table& table_;
  Int first_;
};

}  // namespace trivet::kernels::cuda
