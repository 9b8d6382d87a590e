// Where the GPU's scorers get their distances.
//
// A warp measures 32 candidates against 16 sites at a time, and each of its threads gets 4 x 4 of those
// distances, in the layout of the tensor cores' results. A source has
//
//   Reduced                                 float for steps of an ErrorModel, or double
//   bind(sites, place)                      a thread's state for its four candidates, the first at that place
//   reduced_distances(state, site_at, out)  out[i][j]: from candidate i to site_at(site_slot(j))
//   bind_centre(tile), if kHasCentres       the state with a tile's centre as all four candidates
#pragma once

#include "plugins/kmedoids/error_model.hpp"
#include "plugins/lib/base/cuda/warp.cuh"
#include "plugins/lib/distance/cuda/exact_rows.cuh"

namespace trivet::kmedoids::cuda {

using namespace kernels::cuda;

// A block's threads, and the candidates of its tile.
inline constexpr int kTile = 256;
inline constexpr int kStepSites = 16;

// The four threads of a quad have the same candidates, and different sites.
__device__ inline int quad() { return lane() / 4; }
__device__ inline int place_in_quad() { return threadIdx.x % 4; }
__device__ inline int site_slot(int j) { return j / 2 * 8 + 2 * place_in_quad() + j % 2; }

struct ExactPoints {
  using Reduced = double;
  static constexpr bool kHasCentres = true;
  struct State {
    const double2* rows[4];
  };

  ExactRows rows;
  ExactRows centres;
  kernels::Norm norm;

  __device__ State bind(const Site (&sites)[4], Index /*place*/) const {
    return {{rows.row(sites[0]), rows.row(sites[1]), rows.row(sites[2]), rows.row(sites[3])}};
  }
  __device__ State bind_centre(Index tile) const {
    return {{centres.row(tile), centres.row(tile), centres.row(tile), centres.row(tile)}};
  }
  template <class SiteAt>
  __device__ __forceinline__ void reduced_distances(const State& state, const SiteAt& site_at,
                                                    double (&out)[4][4]) const {
    const double2* others[4];
#pragma unroll
    for (int j = 0; j < 4; ++j) others[j] = rows.row(site_at(site_slot(j)));
    exact_distances(norm, state.rows, others, rows.pairs, out);
  }
  __device__ double reduced_distance(Site a, Site b) const { return exact_distance(norm, rows, a, b); }
};

// The upper triangle and diagonal of the distances between sites, row after row.
struct GivenDistances {
  using Reduced = double;
  static constexpr bool kHasCentres = false;
  struct State {
    Site sites[4];
  };

  const double* cells;
  Index size;

  TRIVET_PORTABLE static Index offset(Index size, Index low, Index high) {
    return low * (2 * size - low - 1) / 2 + high;
  }
  __device__ State bind(const Site (&sites)[4], Index /*place*/) const {
    return {{sites[0], sites[1], sites[2], sites[3]}};
  }
  template <class SiteAt>
  __device__ __forceinline__ void reduced_distances(const State& state, const SiteAt& site_at,
                                                    double (&out)[4][4]) const {
#pragma unroll
    for (int i = 0; i < 16; ++i)
      out[i / 4][i % 4] = reduced_distance(state.sites[i / 4], site_at(site_slot(i % 4)));
  }
  __device__ double reduced_distance(Site a, Site b) const {
    return cells[offset(size, min(a, b), max(a, b))];
  }
};

// Points on the grid. A coordinate is 256 high + low, in two signed bytes. A uint4 holds the high bytes of
// eight columns and then their low bytes, and a row is `chunks` times four of those.
struct GridRows {
  uint4* cells;
  std::uint32_t* squared_lengths;
};

// With one chunk, a thread keeps its candidates in registers.
template <bool kOneChunk>
struct GridPoints {
  using Reduced = float;
  static constexpr bool kHasCentres = true;
  struct State {
    const uint4* rows[4];
    uint4 first_chunk[4];
    std::uint32_t squared_lengths[4];
  };

  GridRows rows;
  GridRows centres;
  int chunks;

  __device__ State bind(const Site (&sites)[4], Index /*place*/) const {
    State state;
#pragma unroll
    for (int i = 0; i < 4; ++i) bind_row(state, i, rows, sites[i]);
    return state;
  }
  __device__ State bind_centre(Index tile) const {
    State state;
#pragma unroll
    for (int i = 0; i < 4; ++i) bind_row(state, i, centres, tile);
    return state;
  }

  template <class SiteAt>
  __device__ __forceinline__ void reduced_distances(const State& state, const SiteAt& site_at,
                                                    float (&out)[4][4]) const {
    const uint4* const others[2] = {part(rows, site_at(quad())), part(rows, site_at(8 + quad()))};
    // By the power of 256 that they stand for, and by tensor-core tile: half the candidates, half the sites.
    int products[3][4][4] = {};
    for (int chunk = 0; chunk < (kOneChunk ? 1 : chunks); ++chunk) {
      uint4 mine[4];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        mine[i] = kOneChunk ? state.first_chunk[i] : __ldg(state.rows[i] + 4 * chunk);
#pragma unroll
      for (int t = 0; t < 4; ++t) {
        const uint4 a = mine[t / 2 * 2];
        const uint4 b = mine[t / 2 * 2 + 1];
        const uint4 site = __ldg(others[t % 2] + 4 * chunk);
        multiply_add(products[2][t], {a.x, b.x, a.y, b.y}, {site.x, site.y});
        multiply_add(products[1][t], {a.x, b.x, a.y, b.y}, {site.z, site.w});
        multiply_add(products[0][t], {a.z, b.z, a.w, b.w}, {site.z, site.w});
        multiply_add(products[1][t], {a.z, b.z, a.w, b.w}, {site.x, site.y});
      }
    }
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const std::uint32_t squared_length = __ldg(rows.squared_lengths + site_at(site_slot(j)));
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto product = [&](int power) {
          return static_cast<std::uint32_t>(products[power][i / 2 * 2 + j / 2][i % 2 * 2 + j % 2]);
        };
        const std::uint32_t dot = (product(2) * 256 + product(1)) * 256 + product(0);
        out[i][j] = quick_root(static_cast<float>(state.squared_lengths[i] + squared_length - 2 * dot));
      }
    }
  }

 private:
  __device__ const uint4* part(const GridRows& of, Index row) const {
    return of.cells + row * 4 * (kOneChunk ? 1 : chunks) + place_in_quad();
  }
  __device__ void bind_row(State& state, int i, const GridRows& of, Index row) const {
    state.rows[i] = part(of, row);
    state.first_chunk[i] = *state.rows[i];
    state.squared_lengths[i] = of.squared_lengths[row];
  }
};

// The stored matrix, by tile, site and candidate.
struct StoredSteps {
  using Reduced = float;
  static constexpr bool kHasCentres = false;
  using State = ushort4*;

  ushort4* cells;
  Index sites;

  __device__ State bind(const Site (&)[4], Index place) const {
    return cells + (place / kTile * sites * kTile + place % kTile) / 4;
  }
  __device__ static ushort4& of_site(State state, Index site) { return state[site * (kTile / 4)]; }
  template <class SiteAt>
  __device__ __forceinline__ void reduced_distances(State state, const SiteAt& site_at,
                                                    float (&out)[4][4]) const {
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const ushort4 steps = __ldg(&of_site(state, site_at(site_slot(j))));
      out[0][j] = widen(steps.x);
      out[1][j] = widen(steps.y);
      out[2][j] = widen(steps.z);
      out[3][j] = widen(steps.w);
    }
  }

 private:
  // In the mantissa of 2^23, which is faster than a conversion.
  __device__ static float widen(unsigned steps) { return __uint_as_float(0x4b000000U | steps) - 0x1p23F; }
};

}  // namespace trivet::kmedoids::cuda
