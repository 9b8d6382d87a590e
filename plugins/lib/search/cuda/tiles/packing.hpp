// Makes the low-precision copies of rows that the filters scan, in layouts that a warp reads in one go:
// sketches for the boxes, float32 for Manhattan and Chebyshev, and halves in slabs of 32 columns for the
// tensor cores.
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

// Frames that take the place of a Selection's own. Row i lies in frame numbers[i >> bits].
struct FrameTable {
  const double* centres = nullptr;
  Index width = 0;                 // of a centre
  const double* scales = nullptr;  // null: the Selection's
  const Int* numbers = nullptr;    // null: no frames
  int bits = 0;
};

// Runs of sites, each with its own centre and scale, so that halves resolve them wherever they lie.
struct Frames {
  Buffer<double> centres;  // whole slabs for each frame
  Buffer<double> scales;
  Buffer<Int> of_tile;

  [[nodiscard]] FrameTable table() const {
    return {centres.data(), centres.size() / scales.size(), scales.data(), of_tile.data(), kTileBits};
  }
};
// A frame has 2^bits sites. But where it spans far clusters, and so resolves none, their tiles get their own.
Frames measure_frames(const Gpu& gpu, const Selection& sites, int bits, int slabs);

// Halves, laid out so that a warp reads the same slab of a chunk of rows at once.
struct RoundedRows {
  Buffer<Slab> slabs;
  Buffer<float> squares;  // each row's squared length
};
// Sites' halves are shuffled, within a chunk's slab, into the order that multiply_add() takes.
enum class Operand { kQueries, kSites, kSitesWithNorms };
RoundedRows round_rows(const Gpu& gpu, const Selection& rows, int slabs, Operand operand,
                       const FrameTable& frames = {});
TRIVET_PORTABLE inline Index slab_at(Index row, int slab, int slabs) {
  return (row / kChunkRows * slabs + slab) * kChunkRows + row % kChunkRows;
}

}  // namespace trivet::kernels::cuda
