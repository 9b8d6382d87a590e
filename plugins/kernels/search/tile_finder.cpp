#include "plugins/kernels/search/tile_finder.hpp"

#include <algorithm>

#include "plugins/kernels/kd_order.hpp"

namespace trivet::kernels {
namespace {

// A query is rounded anew for each frame, so tiles share one, as long as its grid is not much coarser than
// the smallest of them could have had alone.
constexpr Index kMostFrameSites = 8192;
constexpr double kMostCoarsening = 3;

double diagonal(const SketchBox& box) {
  return gap(Norm::kL2, box.low.data(), box.high.data(), kSketchWidth);
}

// Gives each leaf its frame and its place among the strips.
class Layout {
 public:
  Layout(const Device& device, TileTree& tiles) : tiles_(tiles), least_diagonal_(tiles.tree.size()) {
    // A frame is also a task, and each worker should get several.
    most_sites_ = std::clamp(tiles.site_rows.size() / (Index{4} * device.workers()), Index{kTileSites},
                             kMostFrameSites);
    tiles.tree.for_each_upward(device, [&](Index at) {
      const KdNode& node = tiles.tree[at];
      least_diagonal_[at] = node.is_leaf()
                                ? diagonal(tiles.boxes[at])
                                : std::min(least_diagonal_[node.low], least_diagonal_[node.low + 1]);
    });
  }

  // Returns the root node of each frame.
  std::vector<Index> run() {
    tiles_.leaves.resize(tiles_.tree.size());
    place(0, false);
    tiles_.frames.resize(roots_.size());
    tiles_.strips = Buffer<std::int32_t>(words_);
    return roots_;
  }

 private:
  void place(Index at, bool framed) {
    const KdNode& node = tiles_.tree[at];
    const bool is_even = diagonal(tiles_.boxes[at]) <= kMostCoarsening * least_diagonal_[at];
    if (!framed && node.size() <= most_sites_ && is_even) {
      roots_.push_back(at);
      framed = true;
    }
    if (!node.is_leaf()) {
      place(node.low, framed);
      place(node.low + 1, framed);
      return;
    }
    tiles_.leaves[at] = {std::ssize(roots_) - 1, words_};
    const Index strips = (node.size() + kStripSites - 1) / kStripSites;
    words_ += strips * kStripSites * (tiles_.words() + 1);
  }

  TileTree& tiles_;
  std::vector<double> least_diagonal_;  // of a node's leaves
  std::vector<Index> roots_;
  Index most_sites_;
  Index words_ = 0;
};

std::span<const std::int32_t> rows_of(const TileTree& tiles, const KdNode& node) {
  return tiles.site_rows.span().subspan(node.begin, node.size());
}

// Rounds the sites below a node into their strips.
void write_strips(TileTree& tiles, Index at, Frame& frame, WideRows& wide) {
  const KdNode& node = tiles.tree[at];
  if (!node.is_leaf()) {
    write_strips(tiles, node.low, frame, wide);
    write_strips(tiles, node.low + 1, frame, wide);
    return;
  }
  const Index words = tiles.words();
  std::vector<std::int32_t> site(1 + tiles.padded_words());
  std::int32_t* strip = &tiles.strips[tiles.leaves[at].first_word];
  for (Index first = 0; first < node.size(); first += kStripSites, strip += (words + 1) * kStripSites) {
    const Index count = std::min(kStripSites, node.size() - first);
    wide.load(tiles.points, rows_of(tiles, node).subspan(first, count));
    for (Index lane = 0; lane < kStripSites; ++lane) {
      if (lane < count) site[0] = frame.add_site(wide[lane], &site[1]);
      for (Index word = 0; word <= words; ++word) strip[word * kStripSites + lane] = site[word];
    }
  }
}

TileTree sort_into_tiles(const Call& call, const Points& points, std::span<const std::int32_t> distinct) {
  const Device device = call.device();
  Sketcher sketcher(points);
  Buffer<SketchedRow> sketched = sketch_rows(device, sketcher, points, distinct);
  call.check_stop();
  // A tile should stay in a core's cache while a packet goes through it.
  constexpr Index kTileWords = 1 << 17;
  constexpr Index kLeastTileSites = 128;
  const Index fitting = kTileWords / words_of(scoring_of(points), points.columns());
  const auto leaf_size = static_cast<std::int32_t>(std::clamp<Index>(fitting, kLeastTileSites, kTileSites));
  KdTree tree(device, sketched.span(), {leaf_size});
  Buffer<SketchBox> boxes = bounding_boxes(device, tree, sketched);
  return {points, std::move(sketcher), std::move(tree), std::move(boxes), rows_in_order(device, sketched)};
}

class TileFinder final : public Finder {
 public:
  explicit TileFinder(TileTree tiles) : tiles_(std::move(tiles)) {}

  [[nodiscard]] const KdTree& tree() const override { return tiles_.tree; }
  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { return tiles_.site_rows.span(); }

  // More queries share each load of a tile, but very wide ones would take much memory.
  [[nodiscard]] Index most_queries_in_packet() const override {
    constexpr Index kPacketCells = 1 << 19;
    return std::clamp(kPacketCells / tiles_.points.columns(), Hits::kMostQueries, kPacketQueries);
  }

  void locate(const Points& queries, Index first, std::span<std::int32_t> leaves) const override {
    std::vector<Sketch> sketches(leaves.size());
    for (Index i = 0; i < std::ssize(leaves); ++i) tiles_.sketcher.sketch(queries, first + i, sketches[i]);
    tiles_.tree.find_leaves([&](Index i, Index axis) { return sketches[i][axis]; }, leaves);
  }

  void find(const Packet& packet, std::span<Neighbor> found) const override {
    search_tiles(tiles_, packet, found);
  }

 private:
  TileTree tiles_;
};

}  // namespace

std::unique_ptr<Finder> make_tile_finder(const Call& call, const Points& points,
                                         std::span<const std::int32_t> distinct) {
  TileTree tiles = sort_into_tiles(call, points, distinct);
  const std::vector<Index> roots = Layout(call.device(), tiles).run();
  call.device().for_each(std::ssize(roots), [&](Index i, int /*worker*/) {
    call.check_stop();
    Frame frame(points, rows_of(tiles, tiles.tree[roots[i]]));
    WideRows wide(kStripSites, points.columns());
    write_strips(tiles, roots[i], frame, wide);
    tiles.frames[i] = std::move(frame);
  });
  return std::make_unique<TileFinder>(std::move(tiles));
}

}  // namespace trivet::kernels
