// In many dimensions the leaves of a kd-tree on sketches are tiles. A search skips tiles by their boxes,
// scores the rest in bytes, and measures in float64 only the sites that pass.
#pragma once

#include "plugins/kernels/search/byte_kernels.hpp"
#include "plugins/kernels/search/finder.hpp"

namespace trivet::kernels {

struct TileTree {
  struct Leaf {
    Index frame;
    Index first_word;  // in `strips`
  };

  Points points;
  Sketcher sketcher;
  KdTree tree;
  Buffer<SketchBox> boxes;
  Buffer<std::int32_t> site_rows;
  std::vector<Frame> frames;
  std::vector<Leaf> leaves;  // by node
  Buffer<std::int32_t> strips;

  [[nodiscard]] Tile tile(Index node) const {
    return {&strips[leaves[node].first_word], words_of(points.columns()), tree[node].size()};
  }
};

// Finder::find(), for at most kPacketQueries queries.
void search_tiles(const TileTree& tiles, const Packet& packet, std::span<Neighbor> found);

}  // namespace trivet::kernels
