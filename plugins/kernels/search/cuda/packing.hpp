// Lays rows out for the filters, in working coordinates (see bounds.hpp).
#pragma once

#include "plugins/kernels/cuda/gpu.hpp"
#include "plugins/kernels/search/cuda/bounds.hpp"
#include "plugins/kernels/search/cuda/rows.hpp"

namespace trivet::kernels::cuda {

inline constexpr int kTileBits = 8;
inline constexpr int kTileSites = 1 << kTileBits;  // under one bounding box
inline constexpr int kChunkRows = 64;              // what a warp holds in registers

// Some rows in some order. Past their end, the last repeats, and columns are 0.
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

  // Returns a function from a column to the working coordinate.
  [[nodiscard]] TRIVET_PORTABLE auto row(Index index) const {
    return [*this, row = number(index)](int column) {
      return column < rows.columns ? working_coordinate(rows(row, column), centre[column], scale) : 0;
    };
  }
};

// As Sketcher::sketch() makes them, from its map's `weights`.
struct Sketches {
  Buffer<TilePosition> positions;
  Buffer<double> from_centre;
};
Sketches sketch_rows(const Gpu& gpu, const Selection& rows, const SketchRule& rule, const double* weights);

// Floats, interleaved so that 32 threads read the same quad of 32 rows at once.
Buffer<Quad> pack_floats(const Gpu& gpu, const Selection& rows, int quads);
TRIVET_PORTABLE inline Index quad_at(Index row, int quad, int quads) {
  return (row / 32 * quads + quad) * 32 + row % 32;
}

// Runs of 2^bits sites, each with its own centre and scale, so that halves resolve them wherever they lie.
struct Frames {
  int bits;
  Buffer<float> centres;  // whole slabs for each frame
  Buffer<float> extents;  // the greatest distance of a coordinate from the centre's
};
Frames measure_frames(const Gpu& gpu, const Selection& sites, int bits, int slabs);

// Halves, laid out so that a warp reads the same slab of a chunk of rows at once.
struct RoundedRows {
  Buffer<Slab> slabs;
  Buffer<float> squares;  // each row's squared length
};
RoundedRows round_queries(const Gpu& gpu, const Selection& queries, int slabs);
// Within a chunk's slab, the halves are shuffled into the order that multiply_add() takes. With frames, the
// sites are moved into them and end in their norms.
RoundedRows round_sites(const Gpu& gpu, const Selection& sites, int slabs, const Frames* frames);
TRIVET_PORTABLE inline Index slab_at(Index row, int slab, int slabs) {
  return (row / kChunkRows * slabs + slab) * kChunkRows + row % kChunkRows;
}

}  // namespace trivet::kernels::cuda
