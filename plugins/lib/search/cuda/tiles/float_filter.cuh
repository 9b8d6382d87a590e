// The filter for the Manhattan and Chebyshev norms, which have no product form: the distance itself, in
// float32. A lane takes four sites and eight queries at a time.
#pragma once

#include "plugins/lib/search/cuda/tiles/tile_walk.cuh"

namespace trivet::kernels::cuda {

template <Norm kItsNorm>
class FloatFilter {
 public:
  static constexpr Norm kNorm = kItsNorm;
  static constexpr int kQueries = 64;
  static constexpr int kGroup = 8;
  static constexpr float kClosedThreshold = -1;
  static constexpr int kWarps = 4;
  static constexpr int kTeam = 1;
  static constexpr int kResidentWarps = 16;

  struct Table {
    const Quad* sites;
    const Quad* queries;
    int quads;
  };

  class Store {
   public:
    Store(const Gpu& gpu, const Selection& sites, int /*frame_bits*/)
        : quads_((sites.rows.columns + 3) / 4), sites_(pack_floats(gpu, sites, quads_)) {}

    template <class Use>
    void with_table(const Gpu& gpu, const Selection& queries, const Use& use) const {
      const Buffer<Quad> packed = pack_floats(gpu, queries, quads_);
      use(Table{sites_.data(), packed.data(), quads_});
    }

   private:
    int quads_;
    Buffer<Quad> sites_;
  };

  struct Shared {};

  __device__ FloatFilter(const Walk& walk, const Table& table, Shared& /*shared*/, Int first)
      : walk_(walk), table_(table), first_(first) {}

  [[nodiscard]] __device__ static Int frame_of(Int /*tile*/) { return 0; }
  __device__ void enter(Int /*frame*/) {}
  [[nodiscard]] __device__ double scale() const { return walk_.rule.scale; }
  __device__ void ready(Int /*frame*/, int /*slot*/) {}

  [[nodiscard]] __device__ float threshold(int slot, float radius) const {
    return greatest_total(radius, frame_radius(walk_.from_centre[first_ + slot], scale()), 4 * table_.quads);
  }

  __device__ void scan(WarpSearch<FloatFilter>& search, Int tile) const {
#pragma unroll 1
    for (Int site = tile * kTileSites + lane(); site < (tile + 1) * kTileSites; site += kSites * kLanes) {
#pragma unroll 1
      for (int first = 0; first < search.active_count(); first += kGroup) {
        search.offer(hits_of(search, first, site), [&](int bit) {
          return Candidate{search.active_slot(first + bit / kSites), site + bit % kSites * kLanes};
        });
      }
    }
  }

 private:
  static constexpr int kSites = 4;

  // Bit kSites g + s is for the active query first + g and the site `site` + s kLanes.
  [[nodiscard]] __device__ unsigned hits_of(const WarpSearch<FloatFilter>& search, int first,
                                            Int site) const {
    const Quad* sites = table_.sites + part_at(site, 0, table_.quads);
    const Quad* queries = table_.queries + part_at(first_, 0, table_.quads);
    int offsets[kGroup];
#pragma unroll
    for (int g = 0; g < kGroup; ++g) {
      offsets[g] = static_cast<int>(part_at(search.active_slot(first + g), 0, table_.quads));
    }
    float totals[kGroup][kSites] = {};
#pragma unroll 1
    for (int q = 0; q < table_.quads; ++q, sites += kLanes, queries += kLanes) {
      Quad theirs[kSites];
#pragma unroll
      for (int s = 0; s < kSites; ++s) theirs[s] = sites[s * table_.quads * kLanes];
#pragma unroll
      for (int g = 0; g < kGroup; ++g) {
        const Quad query = queries[offsets[g]];
#pragma unroll
        for (int i = 0; i < 4 * kSites; ++i) {
          const float difference = query.cells[i / kSites] - theirs[i % kSites].cells[i / kSites];
          totals[g][i % kSites] = accumulate_float(kNorm, totals[g][i % kSites], difference);
        }
      }
    }
    unsigned hits = 0;
#pragma unroll
    for (int g = 0; g < kGroup; ++g) {
      const float threshold = search.thresholds_of_pair((first + g) / 2).cells[g % 2];
#pragma unroll
      for (int s = 0; s < kSites; ++s) hits |= unsigned{totals[g][s] <= threshold} << (kSites * g + s);
    }
    return hits;
  }

  const Walk& walk_;
  const Table& table_;
  Int first_;
};

}  // namespace trivet::kernels::cuda
