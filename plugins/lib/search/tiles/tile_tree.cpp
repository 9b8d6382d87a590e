#include "plugins/lib/search/tiles/tile_tree.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/lib/search/ranks/task_partition.hpp"

namespace trivet::kernels {
namespace {

// A query is rounded anew for each frame, so tiles share one, as long as its grid is not much coarser than
// the smallest of them could have had alone.
constexpr Index kMostFrameSites = 8192;
constexpr double kMostCoarsening = 3;

double diagonal(const SketchBox& box) {
  return reduced_distance(Norm::kL2, box.low.data(), box.high.data(), kSketchWidth);
}

// Gives each leaf its frame and its place among the strips.
class FrameLayout {
 public:
  FrameLayout(const Call& call, TileTree& tiles) : tiles_(tiles), least_diagonal_(tiles.tree.size()) {
    // A frame is also a task, and each worker of each rank should get several.
    const std::vector<int> workers = call.communicator().one_of_each(call.workers());
    const Index tasks = Index{4} * std::reduce(workers.begin(), workers.end());
    most_sites_ = std::clamp(tiles.rows.size() / tasks, Index{kTileSites}, kMostFrameSites);
    tiles.tree.for_each_upward(call.device(), [&](Index at) {
      const KdNode& node = tiles.tree[at];
      least_diagonal_[at] = node.is_leaf()
                                ? diagonal(tiles.boxes[at])
                                : std::min(least_diagonal_[node.low], least_diagonal_[node.low + 1]);
    });
  }

  void run() {
    tiles_.leaves.resize(tiles_.tree.size());
    place(0, false);
    first_words.push_back(words_);
    tiles_.strips = Buffer<std::int32_t>(words_);
  }

  std::vector<Index> roots;        // of each frame
  std::vector<Index> first_words;  // of each frame, and the end of the last

 private:
  void place(Index at, bool framed) {
    const KdNode& node = tiles_.tree[at];
    const bool is_even = diagonal(tiles_.boxes[at]) <= kMostCoarsening * least_diagonal_[at];
    if (!framed && node.size() <= most_sites_ && is_even) {
      roots.push_back(at);
      first_words.push_back(words_);
      framed = true;
    }
    if (!node.is_leaf()) {
      place(node.low, framed);
      place(node.low + 1, framed);
      return;
    }
    tiles_.leaves[at] = {std::ssize(roots) - 1, words_};
    const Index strips = (node.size() + kStripSites - 1) / kStripSites;
    words_ += strips * kStripSites * (tiles_.words() + 1);
  }

  TileTree& tiles_;
  std::vector<double> least_diagonal_;  // of a node's leaves
  Index most_sites_;
  Index words_ = 0;
};

std::span<const std::int32_t> rows_of(const TileTree& tiles, const KdNode& node) {
  return tiles.rows.span().subspan(node.begin, node.size());
}

// Rounds the sites below a node into their strips.
void write_strips(TileTree& tiles, Index at, Frame& frame, PaddedRows& padded) {
  const KdNode& node = tiles.tree[at];
  if (!node.is_leaf()) {
    write_strips(tiles, node.low, frame, padded);
    write_strips(tiles, node.low + 1, frame, padded);
    return;
  }
  const Index words = tiles.words();
  std::vector<std::int32_t> site(1 + tiles.padded_words());
  std::int32_t* strip = &tiles.strips[tiles.leaves[at].first_word];
  for (Index first = 0; first < node.size(); first += kStripSites, strip += (words + 1) * kStripSites) {
    const Index count = std::min(kStripSites, node.size() - first);
    padded.load(tiles.points, rows_of(tiles, node).subspan(first, count));
    for (Index lane = 0; lane < kStripSites; ++lane) {
      if (lane < count) site[0] = frame.add_site(padded[lane], &site[1]);
      for (Index word = 0; word <= words; ++word) strip[word * kStripSites + lane] = site[word];
    }
  }
}

// Each rank lays its share of the frames and fills their strips.
void round_sites(const Call& call, TileTree& tiles) {
  FrameLayout layout(call, tiles);
  layout.run();
  const TaskPartition partition(call, layout.first_words);
  const Index frames = std::ssize(layout.roots);
  const Index record = Frame::record_size(tiles.points);
  tiles.frame_records = Buffer<double>(frames * record);
  for (Index i = 0; i < frames; ++i)
    tiles.frames.emplace_back(tiles.points, tiles.scoring, &tiles.frame_records[i * record]);
  partition.for_each([&](Index i, int /*worker*/) {
    tiles.frames[i].lay_over(tiles.points, rows_of(tiles, tiles.tree[layout.roots[i]]));
    PaddedRows padded(kStripSites, tiles.points.columns());
    write_strips(tiles, layout.roots[i], tiles.frames[i], padded);
  });
  partition.complete(tiles.frame_records.data(), [&](Index i) { return i * record; });
  partition.complete(tiles.strips.data(), [&](Index i) { return layout.first_words[i]; });
}

}  // namespace

// More queries share each load of a tile, but very wide ones would take much memory.
Index TileTree::most_queries_in_packet() const {
  constexpr Index kPacketCells = 1 << 19;
  return std::clamp(kPacketCells / points.columns(), Hits::kMostQueries, kPacketQueries);
}

void TileTree::locate(const Points& queries, Index first, std::span<std::int32_t> found) const {
  Buffer<SketchedRow> sketched(std::ssize(found));
  for (Index i = 0; i < sketched.size(); ++i) sketched[i].row = static_cast<std::int32_t>(first + i);
  sketcher.sketch(queries, sketched.span());
  find_leaves(
      &tree[0], [&](Index i, Index axis) { return sketched[i].at[axis]; }, found);
  for (std::int32_t& leaf : found) leaf = tree[leaf].begin;
}

std::unique_ptr<SiteWalker> make_tile_walker(const Call& call, const Points& points) {
  // A tile should stay in a core's cache while a packet goes through it.
  constexpr Index kTileWords = 1 << 17;
  constexpr Index kLeastTileSites = 128;
  auto tiles = std::make_unique<TileTree>(points);
  const Index tile_sites = std::clamp<Index>(kTileWords / tiles->words(), kLeastTileSites, kTileSites);
  tiles->grow(call, points, tile_sites, [&](auto entries) { tiles->sketcher.sketch(points, entries); });
  round_sites(call, *tiles);
  return tiles;
}

}  // namespace trivet::kernels
