// The scores of 16 queries against a chunk of sites, as tensor cores spread them over a warp.
#pragma once

#include "plugins/lib/search/cuda/tiles/tile_walk.cuh"

namespace trivet::kernels::cuda {

inline constexpr int kScoredQueries = 16;
inline constexpr int kBands = kChunkRows / 16;

// A lane's part of one slab of 16 sites.
struct Band {
  uint4 steps[2];

  // `chunk` is the slab of the chunk's first site.
  template <class Load>
  __device__ void load(const Slab* chunk, int band, const Load& load_words) {
    const uint4* words = reinterpret_cast<const uint4*>(chunk) + lane();
    steps[0] = load_words(words + 2 * band * kLanes);
    steps[1] = load_words(words + (2 * band + 1) * kLanes);
  }
};

// Of the eight active queries from `first` on, a lane holds a quarter of one. This counts it, in quarters of
// slabs, from the slab of slot 0.
template <class Filter>
__device__ int quarter_index(const WarpSearch<Filter>& search, int first) {
  return search.active_slot(first + lane() / 4) * 4 + lane() % 4;
}

// A lane's 32 scores: of four queries against eight sites. Each has a bit in a set of hits.
struct Scores {
  float cells[2][kBands][4];

  [[nodiscard]] __device__ float& operator[](int bit) { return cells[bit / 16][bit / 4 % 4][bit % 4]; }
  [[nodiscard]] __device__ float operator[](int bit) const { return cells[bit / 16][bit / 4 % 4][bit % 4]; }
  // Both are counted from the first that was scored.
  [[nodiscard]] __device__ static int query_of(int bit) { return bit / 16 * 8 + lane() % 4 * 2 + bit % 2; }
  [[nodiscard]] __device__ static int site_of(int bit) { return bit / 2 % 8 * 8 + lane() / 4; }

  __device__ void add_products(int band, const Band& sites, const uint4 (&queries)[2]) {
#pragma unroll
    for (int q = 0; q < 2; ++q) {
      multiply_add(cells[q][band], sites.steps[0], {queries[q].x, queries[q].y});
      multiply_add(cells[q][band], sites.steps[1], {queries[q].z, queries[q].w});
    }
  }
};

// The threshold for each of a lane's scores, of the active queries from `first` on.
class Thresholds {
 public:
  template <class Filter>
  __device__ Thresholds(const WarpSearch<Filter>& search, int first)
      : quads_{search.thresholds_of_pair(first / 2 + lane() % 4),
               search.thresholds_of_pair(first / 2 + 4 + lane() % 4)} {}

  [[nodiscard]] __device__ float operator[](int bit) const { return quads_[bit / 16].cells[bit % 4]; }

 private:
  Quad quads_[2];
};

template <class Filter>
__device__ void offer_scored(WarpSearch<Filter>& search, unsigned hits, int first, Int chunk) {
  search.offer(hits, [&](int bit) {
    return Candidate{search.active_slot(first + Scores::query_of(bit)), chunk + Scores::site_of(bit)};
  });
}

}  // namespace trivet::kernels::cuda
