// The Euclidean filter for rows of any width. All rows are rounded once, in the frame of their sketches. The
// warps of a multiprocessor share one block of queries, which stays in its cache while the sites stream past
// it.
#pragma once

#include "plugins/lib/search/cuda/tiles/scores.cuh"

namespace trivet::kernels::cuda {

class WideFilter {
 public:
  static constexpr Norm kNorm = Norm::kL2;
  static constexpr int kQueries = kChunkRows;
  static constexpr int kGroup = kQueries;
  static constexpr float kClosedBar = INFINITY;
  static constexpr int kWarps = 8;
  static constexpr int kTeam = kWarps;
  static constexpr int kResidentWarps = kWarps;  // the scores take half of a thread's registers

  struct Table {
    const Slab* sites;
    const float* site_squares;
    const Slab* queries;
    const float* query_squares;
    int slabs;
  };

  class Store {
   public:
    Store(const Gpu& gpu, const Selection& sites, int /*frame_bits*/)
        : slabs_((sites.rows.columns + kSlabColumns - 1) / kSlabColumns),
          sites_(round_sites(gpu, sites, slabs_, nullptr)) {}

    template <class Use>
    void with_table(const Gpu& gpu, const Selection& queries, const Use& use) const {
      const RoundedRows rounded = round_queries(gpu, queries, slabs_);
      use(Table{sites_.slabs.data(), sites_.squares.data(), rounded.slabs.data(), rounded.squares.data(),
                slabs_});
    }

   private:
    int slabs_;
    RoundedRows sites_;
  };

  struct Shared {};

  __device__ WideFilter(const Walk& walk, const Table& table, Shared& /*shared*/, Int first)
      : walk_(walk), table_(table), first_(first) {}

  [[nodiscard]] __device__ static Int frame_of(Int /*tile*/) { return 0; }
  __device__ void enter(Int /*frame*/) {}
  [[nodiscard]] __device__ double scale() const { return walk_.rule.scale; }
  __device__ void ready(Int /*frame*/, int /*slot*/) {}

  [[nodiscard]] __device__ float bar(int slot, float radius) const {
    return least_score(radius, table_.query_squares[first_ + slot], table_.slabs);
  }

  __device__ void scan(Searcher<WideFilter>& searcher, Int tile) const {
#pragma unroll 1
    for (Int chunk = tile * kTileSites; chunk < (tile + 1) * kTileSites; chunk += kChunkRows) {
      if (searcher.active_count() > kQueries / 2) {
        score<kQueries / kScoredQueries>(searcher, 0, chunk);
        continue;
      }
#pragma unroll 1
      for (int first = 0; first < searcher.active_count(); first += kScoredQueries)
        score<1>(searcher, first, chunk);
    }
  }

 private:
  template <int kGroups>
  __device__ void score(Searcher<WideFilter>& searcher, int first, Int chunk) const {
    Scores scores[kGroups];
#pragma unroll
    for (int bit = 0; bit < 32; ++bit) {
      const float start = -0.5F * __ldg(table_.site_squares + chunk + Scores::site_of(bit));
#pragma unroll
      for (Scores& group : scores) group[bit] = start;
    }
    add_products(searcher, first, chunk, scores);
#pragma unroll
    for (int g = 0; g < kGroups; ++g) offer(searcher, scores[g], first + g * kScoredQueries, chunk);
  }

  // As soon as a band has been used, its registers take the next slab.
  template <int kGroups>
  __device__ void add_products(const Searcher<WideFilter>& searcher, int first, Int chunk,
                               Scores (&scores)[kGroups]) const {
    unsigned indices[2 * kGroups];
#pragma unroll
    for (int i = 0; i < 2 * kGroups; ++i) indices[i] = quarter_index(searcher, first + 8 * i);
    const auto past_the_cache = [](const uint4* at) { return __ldcg(at); };
    const Slab* query_slabs = table_.queries + slab_at(first_, 0, table_.slabs);
    const Slab* site_slabs = table_.sites + slab_at(chunk, 0, table_.slabs);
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

  // Rechecking wide rows is dear. So while many pass, only the best go first, and the rest meet the new bars.
  __device__ static void offer(Searcher<WideFilter>& searcher, const Scores& scores, int first, Int chunk) {
    constexpr int kFewHits = 4;
    unsigned offered = 0;
    while (true) {
      const Bars bars(searcher, first);
      unsigned hits = 0;
#pragma unroll
      for (int bit = 0; bit < 32; ++bit) hits |= unsigned{scores[bit] >= bars[bit]} << bit;
      hits &= ~offered;
      const bool crowded = __any_sync(kWholeWarp, __popc(hits) > kFewHits);
      if (crowded) hits = best_of_each_query(scores, hits);
      offer_scored(searcher, hits, first, chunk);
      if (!crowded) return;
      offered |= hits;
      searcher.tighten();
    }
  }

  const Walk& walk_;
  const Table& table_;
  Int first_;
};

}  // namespace trivet::kernels::cuda
