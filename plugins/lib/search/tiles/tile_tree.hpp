// The index for more than a few columns, by filter and refinement. The leaves of a kd-tree on sketches are
// tiles of scalar-quantised rows. A walk skips tiles by their boxes, scores the rest in integers, and
// measures in float64 only the sites whose score does not rule them out.
#pragma once

#include "plugins/lib/distance/recheck.hpp"
#include "plugins/lib/search/tiles/box_reach.hpp"
#include "plugins/lib/search/tiles/frame.hpp"
#include "plugins/lib/search/tiles/scoring.hpp"
#include "plugins/lib/search/tree/site_tree.hpp"

namespace trivet::kernels {

struct TileTree final : SiteTree<float, kSketchWidth> {
  struct Leaf {
    Index frame;
    Index first_word;  // in `strips`
  };

  explicit TileTree(const Points& given) : points(given), sketcher(given), scoring(scoring_for(given)) {}

  [[nodiscard]] Index most_queries_in_packet() const override;
  void locate(const Points& queries, Index first, std::span<std::int32_t> found) const override;
  void walk(const Packet& packet, Collector& collector) const override;

  Points points;
  Sketcher sketcher;
  Scoring scoring;
  Buffer<double> frame_records;
  std::vector<Frame> frames;
  std::vector<Leaf> leaves;  // by node
  Buffer<std::int32_t> strips;

  [[nodiscard]] Index words() const { return words_of(scoring, points.columns()); }
  // What rounding a row of PaddedRows writes.
  [[nodiscard]] Index padded_words() const { return words_of(scoring, PaddedRows::padded(points.columns())); }
  [[nodiscard]] Tile tile(Index node) const {
    return {scoring, &strips[leaves[node].first_word], words(), tree[node].size()};
  }
};

// Every rank calls it, and does its share of the work.
std::unique_ptr<SiteWalker> make_tile_walker(const Call& call, const Points& points);

}  // namespace trivet::kernels
