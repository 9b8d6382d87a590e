// The Euclidean filter for rows that fit one or two slabs beside their norms. Each frame has its own centre
// and scale, so queries are rounded anew for it, into shared memory. The sum starts from the query's
// threshold, which is minus its least score, and takes in the site's norm, so a pair passes if its sign bit
// is clear.
#pragma once

#include "plugins/lib/search/cuda/tiles/scores.cuh"

namespace trivet::kernels::cuda {

template <int kSlabs>
class NarrowFilter {
  static constexpr int kParts = kSlabs * kSlabColumns / 2;

 public:
  static constexpr int kMostColumns = kSlabs * kSlabColumns - kNormColumns;
  static constexpr Norm kNorm = Norm::kL2;
  static constexpr int kQueries = 128;
  static constexpr int kGroup = kScoredQueries;
  static constexpr float kClosedThreshold = -INFINITY;
  static constexpr int kWarps = 4 / kSlabs;  // what 48 KB of shared memory hold
  static constexpr int kTeam = 1;
  static constexpr int kResidentWarps = kSlabs == 1 ? 16 : 10;

  struct Table {
    const Slab* sites;
    FrameTable frames;
    const TwoColumns* queries;
  };

  class Store {
   public:
    Store(const Gpu& gpu, const Selection& sites, int frame_bits)
        : frames_(measure_frames(gpu, sites, frame_bits, kSlabs)),
          sites_(round_rows(gpu, sites, kSlabs, Operand::kSitesWithNorms, frames_.table()).slabs) {}

    template <class Use>
    void with_table(const Gpu& gpu, const Selection& queries, const Use& use) const {
      const Buffer<TwoColumns> packed = pack_doubles(gpu, queries, kParts);
      use(Table{sites_.data(), frames_.table(), packed.data()});
    }

   private:
    Frames frames_;
    Buffer<Slab> sites_;
  };

  struct Shared {
    Slab queries[kSlabs][kQueries];
    FramedQuery framed[kQueries];
  };

  __device__ NarrowFilter(const Walk& /*walk*/, const Table& table, Shared& shared, Int first)
      : table_(table), shared_(shared), first_(first) {}

  [[nodiscard]] __device__ Int frame_of(Int tile) const { return table_.frames.numbers[tile]; }
  __device__ void enter(Int frame) { scale_ = table_.frames.scales[frame]; }
  [[nodiscard]] __device__ double scale() const { return scale_; }

  __device__ void ready(Int frame, int slot) {
    const TwoColumns* centre =
        reinterpret_cast<const TwoColumns*>(table_.frames.centres) + Index{frame} * kParts;
    const TwoColumns* query = table_.queries + part_at(first_ + slot, 0, kParts);
    round_query(query, centre, scale_, shared_, slot);
  }

  [[nodiscard]] __device__ float threshold(int slot, float radius) const {
    return -shared_.framed[slot].least(radius, kSlabs);
  }

  __device__ void scan(WarpSearch<NarrowFilter>& search, Int tile) const {
#pragma unroll 1
    for (Int chunk = tile * kTileSites; chunk < (tile + 1) * kTileSites; chunk += kChunkRows) {
      const Slab* slabs = table_.sites + slab_at(chunk, 0, kSlabs);
      Band sites[kSlabs][kBands];
#pragma unroll
      for (int s = 0; s < kSlabs; ++s) {
#pragma unroll
        for (int band = 0; band < kBands; ++band) {
          sites[s][band].load(slabs + s * kChunkRows, band, [](const uint4* at) { return __ldg(at); });
        }
        if ((chunk + kChunkRows) % kTileSites != 0) prefetch(slabs + (kSlabs + s) * kChunkRows + 2 * lane());
      }
#pragma unroll 1
      for (int first = 0; first < search.active_count(); first += kGroup) score(search, first, sites, chunk);
    }
  }

 private:
  // Inlined, it would push the scan's registers out to memory.
  [[gnu::noinline]] __device__ static void round_query(const TwoColumns* query, const TwoColumns* centre,
                                                       double own_scale, Shared& shared, int slot) {
    const auto read = [&](int s, double scale, std::array<float, kSlabColumns>& y) {
#pragma unroll
      for (int p = 0; p < kSlabColumns / 2; ++p) {
        const int part = s * kSlabColumns / 2 + p;
        const TwoColumns values = query[part * kLanes];
        const TwoColumns origin = centre[part];
        for (int c = 0; c < 2; ++c) y[2 * p + c] = in_frame(values[c], origin[c], scale);
      }
    };
    shared.framed[slot] = round_in_frame<kSlabs>(
        own_scale, read, [&](int s, const Slab& slab) { shared.queries[s][slot] = slab; });
  }

  __device__ void score(WarpSearch<NarrowFilter>& search, int first, const Band (&sites)[kSlabs][kBands],
                        Int chunk) const {
    const Thresholds thresholds(search, first);
    Scores scores;
#pragma unroll
    for (int bit = 0; bit < 32; ++bit) scores[bit] = thresholds[bit];
#pragma unroll
    for (int s = 0; s < kSlabs; ++s) {
      const auto* quarters = reinterpret_cast<const uint4*>(shared_.queries[s]);
      const uint4 queries[2] = {quarters[quarter_index(search, first)],
                                quarters[quarter_index(search, first + 8)]};
#pragma unroll
      for (int band = 0; band < kBands; ++band) scores.add_products(band, sites[s][band], queries);
    }
    int all_signs = -1;
#pragma unroll
    for (int bit = 0; bit < 32; ++bit) all_signs &= __float_as_int(scores[bit]);
    if (!__any_sync(kWholeWarp, all_signs >= 0)) return;
    unsigned signs = 0;
#pragma unroll
    for (int bit = 31; bit >= 0; --bit) signs = __funnelshift_l(__float_as_int(scores[bit]), signs, 1);
    offer_scored(search, ~signs, first, chunk);
  }

  const Table& table_;
  Shared& shared_;
  Int first_;
  double scale_ = 1;
};

}  // namespace trivet::kernels::cuda
