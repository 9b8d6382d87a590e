// Lays rows out for the filters.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/search/cuda/index/rows.hpp"
#include "plugins/lib/search/cuda/tiles/bounds.hpp"

namespace trivet::kernels::cuda {

inline constexpr int kTileBits = 8;
inline constexpr int kTileSites = 1 << kTileBits;  // under one bounding box
inline constexpr int kChunkRows = 64;              // what a warp holds in registers

// Some rows in some order, in a frame (see bounds.hpp). Past their end, the last repeats, and columns are 0.
struct Selection {
  Rows rows;
  const Int* numbers;  // null: all in order
  Index count;
  const double* centre;
  double scale;

  // Packed arrays hold this many rows: whole tiles, which are also whole blocks of queries.
  [[nodiscard]] Index padded_count() const { return (count + kTileSites - 1) / kTileSites * kTileSites; }

  [[nodiscard]] TRIVET_PORTABLE Index number(Index index) const {
    const Index kept = std::min(index, count - 1);
    return numbers != nullptr ? numbers[kept] : kept;
  }

  [[nodiscard]] TRIVET_PORTABLE double given(Index index, int column) const {
    return column < rows.columns ? rows(number(index), column) : 0;
  }

  // Returns a function from a column to the row's coordinate in the frame.
  [[nodiscard]] TRIVET_PORTABLE auto row(Index index) const {
    return [*this, row = number(index)](int column) {
      return column < rows.columns ? in_frame(rows(row, column), centre[column], scale) : 0;
    };
  }
};

// As Sketcher::sketch() makes them, from its map's `weights`.
struct Sketches {
  Buffer<TilePosition> positions;
  Buffer<double> from_centre;
};
Sketches sketch_rows(const Gpu& gpu, const Selection& rows, const SketchRule& rule, const double* weights);

// Both are interleaved, so that 32 threads read the same part of 32 rows at once.
Buffer<Quad> pack_floats(const Gpu& gpu, const Selection& rows, int quads);
using TwoColumns = Position<double, 2>;  // as given, in no frame
Buffer<TwoColumns> pack_doubles(const Gpu& gpu, const Selection& rows, int parts);
TRIVET_PORTABLE inline Index part_at(Index row, int part, int parts) {
  return (row / 32 * parts + part) * 32 + row % 32;
}

// Runs of sites, each with its own centre and scale, so that halves resolve them wherever they lie.
struct Frames {
  Buffer<double> centres;  // whole slabs for each frame
  Buffer<double> scales;
  Buffer<Int> of_tile;
};
// A frame has 2^bits sites. But where it spans far clusters, and so resolves none, their tiles get their own.
Frames measure_frames(const Gpu& gpu, const Selection& sites, int bits, int slabs);

// Halves, laid out so that a warp reads the same slab of a chunk of rows at once.
struct RoundedRows {
  Buffer<Slab> slabs;
  Buffer<float> squares;  // each row's squared length
};
RoundedRows round_queries(const Gpu& gpu, const Selection& queries, int slabs);
// Within a chunk's slab, the halves are shuffled into the order that multiply_add() takes. With frames, the
// sites are in those, and end in their norms.
RoundedRows round_sites(const Gpu& gpu, const Selection& sites, int slabs, const Frames* frames);
TRIVET_PORTABLE inline Index slab_at(Index row, int slab, int slabs) {
  return (row / kChunkRows * slabs + slab) * kChunkRows + row % kChunkRows;
}

}  // namespace trivet::kernels::cuda
