// Rounds points to the 16-bit grid of grid.hpp, on the GPU, and splits each coordinate into the two bytes
// that the integer tensor cores multiply.
#pragma once

#include "plugins/kmedoids/cuda/tile_scorer.cuh"
#include "plugins/kmedoids/grid.hpp"

namespace trivet::kmedoids::cuda {

// The columns in one product of the tensor cores.
inline constexpr Index kChunkColumns = 32;

struct GridFrame {
  const double* origin;  // on the device
  Index columns;
  double step;

  [[nodiscard]] int chunks() const { return static_cast<int>((columns + kChunkColumns - 1) / kChunkColumns); }
};

// Runs fill(a number on the device that starts at zero), and returns that number.
template <class Fill>
double greatest(const Gpu& gpu, const Fill& fill) {
  Buffer<double> most(gpu, 1);
  most.zero();
  fill(most.data());
  return most.download().front();
}

inline void find_radius(const Gpu& gpu, ExactRows rows, Index count, GridFrame frame, double* radius) {
  for_each(gpu, count, [=] __device__(Index row) {
    const auto* point = reinterpret_cast<const double*>(rows.row(row));
    const double reduced = kernels::reduced_distance(kernels::Norm::kL2, point, frame.origin, frame.columns);
    if (reduced > *radius) raise_to(radius, reduced);
  });
}

// Raises `moved` to the steps that a row moved.
inline GridRows snap_rows(ScorerParts& parts, ExactRows rows, Index count, GridFrame frame, double* moved) {
  const Index row_cells = 4 * frame.chunks();
  const GridRows grid{parts.allocate<uint4>(count * row_cells), parts.allocate<std::uint32_t>(count)};
  parts.gpu.zero(grid.cells, count * row_cells * sizeof(uint4));
  for_each(parts.gpu, count, [=] __device__(Index row) {
    auto* bytes = reinterpret_cast<std::int8_t*>(grid.cells + row * row_cells);
    const Snapped snapped = snap(reinterpret_cast<const double*>(rows.row(row)), frame.origin, frame.columns,
                                 frame.step, [bytes](Index column, std::int32_t coordinate) {
                                   std::int8_t* high = bytes + column / 8 * 16 + column % 8;
                                   high[0] = static_cast<std::int8_t>((coordinate + 128) >> 8);
                                   high[8] = static_cast<std::int8_t>(coordinate);
                                 });
    grid.squared_lengths[row] = snapped.squared_length;
    if (snapped.moved > *moved) raise_to(moved, snapped.moved);
  });
  return grid;
}

// The mean of each tile's candidates.
inline ExactRows tile_means(ScorerParts& parts, ExactRows rows) {
  const Tiles tiles = parts.all_tiles();
  double2* means = parts.allocate<double2>(Index{tiles.size} * rows.pairs);
  for_each(parts.gpu, Index{tiles.size} * rows.pairs, [=] __device__(Index i) {
    const Index begin = i / rows.pairs * kTile;
    const Index end = min(tiles.count, begin + kTile);
    double2 sum{0, 0};
    for (Index place = begin; place < end; ++place) {
      const double2 cell = rows.row(tiles.candidates[place])[i % rows.pairs];
      sum = {sum.x + cell.x, sum.y + cell.y};
    }
    means[i] = {sum.x / (end - begin), sum.y / (end - begin)};
  });
  return {means, rows.pairs};
}

}  // namespace trivet::kmedoids::cuda
