// In many dimensions: sites sorted into tiles by their sketches, and a filter for the norm and width.
#include "plugins/lib/search/cuda/index/summaries.cuh"
#include "plugins/lib/search/cuda/tiles/float_filter.cuh"
#include "plugins/lib/search/cuda/tiles/narrow_filter.cuh"
#include "plugins/lib/search/cuda/tiles/wide_filter.cuh"

namespace trivet::kernels::cuda {
namespace {

// Entering a frame costs about a tile's scan, so frames are large; but there are enough to share among warps.
int frame_depth_of(const TreeShape& shape) {
  constexpr int kFramesDepth = 7;
  constexpr int kMostFrameDepth = 4;
  return std::clamp(shape.depth - kFramesDepth, 0, kMostFrameDepth);
}

// Enough warps to fill the GPU several times over, and for the last blocks to find help.
template <class Filter>
Grid grid_for(const Gpu& gpu, const Walk& walk) {
  constexpr Index kFills = 4;
  constexpr Index kLeastRounds = 8;
  const Index round = Index{walk.blocks} * Filter::kTeam;
  const Index wanted =
      std::max(kLeastRounds, kFills * gpu.multiprocessors() * Filter::kResidentWarps / round);
  const Index rounds = std::min<Index>(wanted, (walk.frames + Filter::kTeam - 1) / Filter::kTeam);
  return {(rounds * round + Filter::kWarps - 1) / Filter::kWarps, Filter::kWarps * kLanes};
}

// What does not depend on the filter.
class Tiles : public Finder {
 public:
  const Sites& sites() const override { return sites_; }

  Buffer<Int> homes(const Gpu& gpu, const Rows& queries, Index count) const override {
    return sites_.tree().homes(gpu, coordinates(sketch(gpu, select(queries, nullptr, count)).positions),
                               count);
  }

 protected:
  Tiles(const Gpu& gpu, const Rows& points, Index rows, const Sketcher& sketcher)
      : rule_(sketcher.rule()),
        centre_(gpu, sketcher.map().centre),
        weights_(gpu, sketcher.map().weights),
        positions_(sketch(gpu, select(points, nullptr, rows)).positions),
        sites_(gpu, points, rows, coordinates(positions_), kTileBits),
        boxes_(bounding_boxes(gpu, sites_.tree().shape(), positions_.data(), sites_.site_rows().data())) {
    positions_ = {gpu, 0};
  }

  Selection select(const Rows& rows, const Int* numbers, Index count) const {
    return {rows, numbers, count, centre_.data(), rule_.scale};
  }

  template <class Filter>
  void walk(const Gpu& gpu, const Batch& batch, const typename Filter::Store& store) const {
    const Selection queries = select(batch.queries, batch.rows, batch.count);
    const Sketches sketches = sketch(gpu, queries);
    const Int blocks = (batch.count + Filter::kQueries - 1) / Filter::kQueries;
    Buffer<Int> steps(gpu, blocks);
    Buffer<Int> locks(gpu, batch.count);
    steps.zero();
    locks.zero();
    const int frame_depth = frame_depth_of(batch.sites.shape);
    const Walk walk{.batch = batch,
                    .rule = rule_,
                    .boxes = boxes_.data(),
                    .sketches = sketches.positions.data(),
                    .from_centre = sketches.from_centre.data(),
                    .frame_depth = frame_depth,
                    .frames = ((batch.sites.shape.filled_leaves() - 1) >> frame_depth) + 1,
                    .blocks = blocks,
                    .steps = steps.data(),
                    .locks = locks.data()};
    store.with_table(
        gpu, queries, [&]<class Kernel = Filter>(const typename Filter::Table& table) {
          launch<walk_tiles<Kernel>>(gpu, grid_for<Kernel>(gpu, walk), walk, table);
        });
  }

 private:
  Sketches sketch(const Gpu& gpu, const Selection& rows) const {
    return sketch_rows(gpu, rows, rule_, weights_.data());
  }
  static Rows coordinates(const Buffer<TilePosition>& positions) {
    return {positions.data(), true, kBoxAxes};
  }

  SketchRule rule_;
  Buffer<double> centre_;
  Buffer<double> weights_;
  Buffer<TilePosition> positions_;  // by row; only while building
  Sites sites_;
  Buffer<TileBox> boxes_;
};

template <class Filter>
class TileFinder : public Tiles {
 public:
  TileFinder(const Gpu& gpu, const Rows& points, Index rows, const Sketcher& sketcher)
      : Tiles(gpu, points, rows, sketcher),
        store_(gpu, select(points, sites().site_rows().data(), sites().site_rows().size()),
               kTileBits + frame_depth_of(sites().tree().shape())) {}

  void fill(const Gpu& gpu, const Batch& batch) const override { walk<Filter>(gpu, batch, store_); }

 private:
  typename Filter::Store store_;
};

}  // namespace

std::unique_ptr<Finder> tile_finder(const Gpu& gpu, const Rows& points, Index rows,
                                    const Sketcher& sketcher) {
  const auto with = [&]<class Filter>() -> std::unique_ptr<Finder> {
    return std::make_unique<TileFinder<Filter>>(gpu, points, rows, sketcher);
  };
  if (sketcher.rule().norm == Norm::kL1) return with.operator()<FloatFilter<Norm::kL1>>();
  if (sketcher.rule().norm == Norm::kMax) return with.operator()<FloatFilter<Norm::kMax>>();
  if (points.columns <= NarrowFilter<1>::kMostColumns) return with.operator()<NarrowFilter<1>>();
  if (points.columns <= NarrowFilter<2>::kMostColumns) return with.operator()<NarrowFilter<2>>();
  return with.operator()<WideFilter<false>>();
}

}  // namespace trivet::kernels::cuda
