// The kernels that bound the gains of PAM's candidates (see kernels.hpp). A block takes a tile of 256
// candidates against a run of sites, and adds the sum over j of weight_j max(cap_j - d(c, j), 0) to the
// table.
#pragma once

#include "plugins/kmedoids/cuda/distance_sources.cuh"

namespace trivet::kmedoids::cuda {

// Its float64 terms fit a block's shared memory, and a thread adds a quarter of them in one float32 sum.
inline constexpr int kRunLength = 768;

// The candidates, and of them the tiles that a launch covers. Blocks go through the tiles first, so that
// those which run together read the same sites.
struct Tiles {
  const Site* candidates;
  Index count;
  Index first;
  unsigned size;

  __device__ Index tile() const { return first + blockIdx.x % size; }
  __device__ Index list() const { return blockIdx.x / size; }
  __device__ int candidates_in_tile() const { return min(Index{kTile}, count - tile() * kTile); }
};

// By column, then by candidate from `first` on.
struct Table {
  double* cells;
  Index first;
  Index width;

  __device__ double* cell(Index column, Index place) const { return cells + column * width + place - first; }
};

// A warp's candidates and steps. Where a tile has too few candidates for every warp, they share out the
// sites.
struct WarpShare {
  __device__ explicit WarpShare(const Tiles& tiles) {
    const int groups = (tiles.candidates_in_tile() + kLanes - 1) / kLanes;
    const int warp = threadIdx.x / kLanes;
    const int sharers = kTile / kLanes / groups;
    place = tiles.tile() * kTile + warp % groups * kLanes + 4 * quad();
    first_site = warp / groups < sharers ? warp / groups * kStepSites : kRunLength;
    stride = sharers * kStepSites;
  }

  template <class Source>
  __device__ typename Source::State bind(const Source& source, const Tiles& tiles) const {
    Site sites[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) sites[i] = tiles.candidates[min(place + i, tiles.count - 1)];
    return source.bind(sites, place);
  }

  Index place;  // of the thread's first candidate
  int first_site;
  int stride;
};

// Calls use(i, distance) in one thread for each of the sites, with its distance to the tile's centre.
template <class Source, class Use>
__device__ void for_centre_distances(const Source& source, Index tile, const Site* sites, int count,
                                     const Use& use) {
  const typename Source::State centre = source.bind_centre(tile);
  for (int first = threadIdx.x / kLanes * kStepSites; first < count; first += kTile / kLanes * kStepSites) {
    typename Source::Reduced reduced[4][4];
    source.reduced_distances(
        centre, [&](int slot) { return sites[min(first + slot, count - 1)]; }, reduced);
    const int j = quad();
    const int i = first + site_slot(j);
    if (j < 4 && i < count)
      use(i, j == 0 ? reduced[0][0] : j == 1 ? reduced[0][1] : j == 2 ? reduced[0][2] : reduced[0][3]);
  }
}

// `radii` starts at zero.
template <class Source>
__global__ void __launch_bounds__(kTile) measure_radii(Source source, Tiles tiles, double* radii) {
  for_centre_distances(source, tiles.tile(), tiles.candidates + tiles.tile() * kTile,
                       tiles.candidates_in_tile(),
                       [&](int /*i*/, double reduced) { raise_to(radii + tiles.tile(), reduced); });
}

// A block takes kRunLength sites.
template <class Source>
__global__ void __launch_bounds__(kTile)
    store_distances(Source source, Tiles tiles, typename Source::Reduced per_step, StoredSteps stored,
                    Index first_run) {
  const WarpShare share(tiles);
  const typename Source::State state = share.bind(source, tiles);
  const StoredSteps::State out = share.bind(stored, tiles);
  const Index begin = (first_run + tiles.list()) * kRunLength;
  const Index end = min(stored.sites, begin + kRunLength);
  for (Index first = begin + share.first_site; first < end; first += share.stride) {
    const auto site_at = [&](int slot) { return static_cast<Site>(min(first + slot, end - 1)); };
    typename Source::Reduced reduced[4][4];
    source.reduced_distances(state, site_at, reduced);
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      if (first + site_slot(j) >= end) continue;
      StoredSteps::of_site(out, first + site_slot(j)) = {
          whole_steps(reduced[0][j] * per_step), whole_steps(reduced[1][j] * per_step),
          whole_steps(reduced[2][j] * per_step), whole_steps(reduced[3][j] * per_step)};
    }
  }
}

// A run, the caps of its layer, and the place for its terms.
template <class Reduced>
struct DeviceRun : Run {
  std::array<const double*, kHinges> caps;
  Term<Reduced>* terms;
};

template <class Reduced>
struct DeviceUpdate {
  const DeviceRun<Reduced>* runs;
  const Site* sites;
  const double* radii;  // by tile; null if no site is to be skipped
};

// The sites of a run that can reach a tile. Weightless ones fill the last step.
template <class Reduced>
struct SitesInReach {
  Term<Reduced> terms[kRunLength];
  Site sites[kRunLength];
  int count;
};

template <class Source, class Reduced>
__device__ void find_sites_in_reach(const Source& source, Index tile, const DeviceUpdate<Reduced>& update,
                                    const DeviceRun<Reduced>& run, SitesInReach<Reduced>& in_reach) {
  const int length = run.end - run.begin;
  const auto pick = [&](int i, int slot) {
    in_reach.terms[slot] = run.terms[i];
    in_reach.sites[slot] = update.sites[run.begin + i];
  };
  if (threadIdx.x == 0) in_reach.count = update.radii == nullptr ? length : 0;
  __syncthreads();
  if (update.radii == nullptr) {
    for (int i = threadIdx.x; i < length; i += kTile) pick(i, i);
  } else if constexpr (Source::kHasCentres) {
    const auto radius = static_cast<Reduced>(update.radii[tile]);
    for_centre_distances(source, tile, update.sites + run.begin, length, [&](int i, Reduced reduced) {
      if (ErrorModel::touches(reduced, radius, run.terms[i].reach)) pick(i, atomicAdd(&in_reach.count, 1));
    });
  }
  __syncthreads();
  const int filler = in_reach.count + threadIdx.x;
  if (filler < (in_reach.count + kStepSites - 1) / kStepSites * kStepSites) {
    in_reach.terms[filler] = {};
    in_reach.sites[filler] = 0;
  }
  __syncthreads();
}

template <class Reduced>
__device__ __forceinline__ void add_hinges(const ErrorModel& errors, const Run& run,
                                           const Term<Reduced>* terms, Reduced (&reduced)[4][4],
                                           Reduced (&sums)[kHinges][4]) {
  if (errors.metric == Metric::kCosine) {
#pragma unroll
    for (int i = 0; i < 16; ++i) reduced[i / 4][i % 4] *= reduced[i / 4][i % 4];
  } else if (std::is_same_v<Reduced, double> && errors.metric == Metric::kHaversine) {
#pragma unroll
    for (int i = 0; i < 16; ++i) reduced[i / 4][i % 4] = errors.length(reduced[i / 4][i % 4]);
  }
#pragma unroll
  for (int hinge = 0; hinge < kHinges; ++hinge) {
    if (!run.has(hinge)) continue;
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const Term<Reduced>& term = terms[site_slot(j)];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        sums[hinge][i] += term.weight * fmax(term.caps[hinge] - reduced[i][j], Reduced{0});
    }
  }
}

// Thread i of a quad gets the quad's totals for candidate i.
template <class Reduced>
__device__ __forceinline__ std::array<double, kHinges> quad_totals(const Reduced (&sums)[kHinges][4]) {
  std::array<double, kHinges> totals{};
#pragma unroll
  for (int i = 0; i < 4 * kHinges; ++i) {
    Reduced sum = sums[i / 4][i % 4];
    sum += __shfl_xor_sync(kWholeWarp, sum, 1);
    sum += __shfl_xor_sync(kWholeWarp, sum, 2);
    if (i % 4 == place_in_quad()) totals[i / 4] = sum;
  }
  return totals;
}

// A block takes one run.
template <class Source, class Reduced = typename Source::Reduced>
__global__ void __launch_bounds__(kTile, std::is_same_v<Reduced, float> ? 2 : 1)
    add_runs(Source source, Tiles tiles, DeviceUpdate<Reduced> update, ErrorModel errors, Table table) {
  SitesInReach<Reduced>& in_reach = shared_memory<SitesInReach<Reduced>>();
  const DeviceRun<Reduced> run = update.runs[tiles.list()];
  find_sites_in_reach(source, tiles.tile(), update, run, in_reach);
  const WarpShare share(tiles);
  const int count = in_reach.count;
  if (share.first_site >= count) return;
  const typename Source::State state = share.bind(source, tiles);
  Reduced sums[kHinges][4] = {};
  for (int first = share.first_site; first < count; first += share.stride) {
    Reduced reduced[4][4];
    source.reduced_distances(
        state, [&](int slot) { return in_reach.sites[first + slot]; }, reduced);
    add_hinges(errors, run, in_reach.terms + first, reduced, sums);
  }
  const Credit credit = errors.credit(quad_totals(sums));
  const Index place = share.place + place_in_quad();
  if (run.has(kNewFirst)) atomicAdd(table.cell(run.shared_column, place), credit.shared);
  if (run.new_column != kNoColumn) atomicAdd(table.cell(run.new_column, place), credit.new_column);
  if (run.old_column != kNoColumn) atomicAdd(table.cell(run.old_column, place), credit.old_column);
}

}  // namespace trivet::kmedoids::cuda
