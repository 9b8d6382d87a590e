// The SIMD loops of k-medoids on the CPU: rough distances, the table's terms and gains, and the two nearest
// medoids. Each works on rows of 64 lanes, which hold one site's distances to a tile of candidates.
#pragma once

#include <tuple>

#include "plugins/kmedoids/error_model.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"

namespace trivet::kmedoids::cpu {

using kernels::kTileLanes;

inline constexpr Index kBlockCells = kTileLanes * kTileLanes;

template <class T>
using HingeSums = std::array<std::array<T, kTileLanes>, kHinges>;

// TwoNearest, for a tile of sites. The places are whole numbers.
struct NearestLanes {
  std::array<double, kTileLanes> first_reduced;
  std::array<double, kTileLanes> second_reduced;
  std::array<double, kTileLanes> first;
  std::array<double, kTileLanes> second;
};

// A byte can name each site of a run, and ErrorModel::rough allows so many terms in one sum.
inline constexpr int kRunLength = 256;

// A run, with its sites' terms, and their sums for one tile.
template <class T>
struct RunSums {
  alignas(64) HingeSums<T> sums;
  Run run;
  std::array<Term<T>, kRunLength> terms;
};

// For rough distances, in float, or exact ones, in double.
template <class T>
struct TermLoops {
  // whole_steps() of kBlockCells distances.
  void (*round_block)(const T* reduced, double per_step, std::uint16_t* out);
  // Adds to each run the hinges of its terms[picks[i]], whose distances are row i of `reduced`. It overwrites
  // the distances.
  void (*add_hinges)(Metric metric, std::span<RunSums<T>> runs, std::span<const std::uint8_t> picks,
                     T* reduced);
  // Adds the runs' sums to a tile's table, which has a row for each column, and sets them to zero.
  void (*credit_runs)(ErrorModel errors, std::span<RunSums<T>> runs, double* table);
};

struct SimdLoops {
  // `tile` and `rows` are laid out as in GridTiles and GridSites.
  void (*grid_distances)(const std::int32_t* tile, const std::int32_t* rows, Index row_words,
                         std::span<const Site> sites, float* out);
  // Site s has row row_of[s] of `tile`.
  void (*stored_distances)(const std::uint16_t* tile, const std::int32_t* row_of, std::span<const Site> sites,
                           float* out);
  // Offers the medoids at these places, each with a row of `reduced`, to the first `lanes` sites.
  void (*offer_medoids)(Range places, const double* reduced, Index lanes, NearestLanes& nearest);
  // One tile of Scorer::gains. `table` has 1 + removal_costs.size() rows.
  void (*tile_gains)(const double* table, std::span<const double> removal_costs, double* out);
  std::tuple<TermLoops<float>, TermLoops<double>> terms;
};

// Those of the SIMD target in use.
const SimdLoops& simd();
template <class T>
const TermLoops<T>& simd_terms() {
  return std::get<TermLoops<T>>(simd().terms);
}

}  // namespace trivet::kmedoids::cpu
