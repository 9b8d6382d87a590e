// The SIMD loops of the tile finder.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "plugins/kernels/kd_tree.hpp"
#include "plugins/kernels/search/frame.hpp"
#include "plugins/kernels/sketch.hpp"

namespace trivet::kernels {

// ---- Rounding ----

struct Grid {
  std::span<const double> centre;  // padded like WideRows
  double step;
  int levels;         // codes lie in [-levels, levels); with no levels they are 0
  std::uint8_t flip;  // the bits to flip in each stored byte
};

Rounding round_to_bytes(Norm norm, const double* row, const Grid& grid, std::int32_t* words);
double widest_offset(const double* row, std::span<const double> centre);
// The levels that this target's dot product allows a query.
int signed_byte_levels();

// ---- Scoring ----

// A tile's sites lie in strips of 16. A strip is their 16 values of |P|^2 / 2, then their 16 first words, and
// so on. A short last strip repeats its last site.
inline constexpr Index kStripSites = 16;
inline constexpr std::int32_t kTileSites = 512;

struct Tile {
  const std::int32_t* strips;
  Index words;  // for each site
  Index sites;
};

struct TileQuery {
  const std::int32_t* words;
  std::int32_t shift;
  std::int32_t limit;
  std::int32_t done = INT32_MIN;  // sites of this tile that score at most this have been listed before
};

// The pairs of a query and a site that scores above its `done` and below its `limit`.
struct Hits {
  static constexpr Index kMostQueries = 32;
  static constexpr Index kCapacity = kMostQueries * kTileSites + kStripSites;

  Index count;
  Index cut_short;  // how many queries have further hits
  std::array<std::int32_t, kMostQueries> queries_cut_short;
  std::array<std::int32_t, kCapacity> queries;
  std::array<std::int32_t, kCapacity> places;  // in the tile
};

// Scores the tile for the `chosen` of the queries: at most Hits::kMostQueries. A query with many more than
// `wanted` hits is cut short: only about that many of the best are listed, and its `done` is raised.
void filter_tile(Norm norm, const Tile& tile, TileQuery* queries, std::span<const std::int32_t> chosen,
                 Index wanted, Hits& hits);

// ---- Boxes ----

inline constexpr Index kPacketQueries = 256;
using QuerySet = std::array<std::uint64_t, kPacketQueries / 64>;
using SketchBox = KdBox<float, kSketchWidth>;

struct PacketSketches {
  int width;
  alignas(64) std::array<std::array<float, kPacketQueries>, kSketchWidth> at;
  alignas(64) std::array<float, kPacketQueries> reach;
};

// Leaves in `queries` those whose sketch is within reach of the node's box. Returns how many more of them lie
// on the high side of its cut than on the low.
int keep_reaching(Norm norm, const PacketSketches& sketches, const KdNode& node, const SketchBox& box,
                  QuerySet& queries);

}  // namespace trivet::kernels
