// Scores a tile's sites for some queries in integers (see frame.hpp), and lists the pairs that pass.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "plugins/lib/search/tiles/rounding.hpp"

namespace trivet::kernels {

// A tile's sites lie in strips of 16. A strip is their 16 values of |P|^2 / 2, then their 16 first words, and
// so on. A short last strip repeats its last site.
inline constexpr Index kStripSites = 16;
inline constexpr std::int32_t kTileSites = 512;

struct Tile {
  Scoring scoring;
  const std::int32_t* strips;
  Index words;  // for each site
  Index sites;
  // If given, both have kTileSites cells. A query passes over the sites of its label, and those whose least
  // reach is beyond its reach.
  const std::int32_t* labels = nullptr;
  const float* least_reaches = nullptr;
};

struct TileQuery {
  const std::int32_t* words;
  std::int32_t shift;
  std::int32_t limit;
  std::int32_t done = INT32_MIN;  // sites of this tile that score at most this have been listed before
  std::int32_t label = 0;
  float reach = 0;
  std::int32_t sure = INT32_MIN;  // sites that score at most this are marked, and not listed
};

// The pairs of a query and a site that scores above its `done` and below its `limit`.
struct Hits {
  static constexpr Index kMostQueries = 32;
  static constexpr Index kCapacity = kMostQueries * kTileSites + kStripSites;

  Index count;
  Index cut_short;  // how many queries have further hits
  std::array<std::int32_t, kMostQueries> queries_cut_short;

  // The sites that a query has marked, as a bit for each place. That raises its `done`.
  struct Marks {
    std::int32_t query;
    std::array<std::uint64_t, kTileSites / 64> places;
  };
  Index marked;
  std::array<Marks, kMostQueries> marks;

  std::array<std::int32_t, kCapacity> queries;
  std::array<std::int32_t, kCapacity> places;  // in the tile
};

// Scores the tile for the `chosen` of the queries: at most Hits::kMostQueries. A query with many more than
// `wanted` hits is cut short: only about that many of the best are listed, and its `done` is raised.
void filter_tile(const Tile& tile, TileQuery* queries, std::span<const std::int32_t> chosen, Index wanted,
                 Hits& hits);

}  // namespace trivet::kernels
