// The inner loops on the CPU. Each works on rows of 64 lanes: one site's gaps to a tile of candidates.
#pragma once

#include "plugins/kernels/tiles/exact_tiles.hpp"
#include "plugins/kmedoids/ruler.hpp"

namespace trivet::kmedoids::cpu {

using kernels::kTileLanes;

template <class T>
using HingeSums = std::array<std::array<T, kTileLanes>, kHinges>;

// `tile` and `rows` are laid out as in GridTiles and GridSites.
void grid_gaps(const std::int32_t* tile, const std::int32_t* rows, Index row_words,
               std::span<const Site> sites, float* out);

// Row s of `tile` belongs to site s.
void stored_gaps(const std::uint16_t* tile, std::span<const Site> sites, float* out);

// Adds the run's hinges of terms[picks[i]], whose gaps are row i of `gaps`. It overwrites the gaps.
void add_hinges(Metric metric, const Run& run, const Term<float>* terms, std::span<const std::uint8_t> picks,
                float* gaps, HingeSums<float>& sums);
void add_hinges(Metric metric, const Run& run, const Term<double>* terms, std::span<const std::uint8_t> picks,
                double* gaps, HingeSums<double>& sums);

// One tile of Scorer::gains. `table` has 1 + removal_costs.size() rows.
void tile_gains(const double* table, std::span<const double> removal_costs, double* out);

}  // namespace trivet::kmedoids::cpu
