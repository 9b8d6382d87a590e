// Fills the links between groups in one pass. A tile holds the members of late groups, which are small, and
// the members of each earlier group pass it. So most additions are those of whole SIMD vectors.
#include <algorithm>
#include <atomic>
#include <mutex>
#include <vector>

#include "plugins/linkage/tiles/link_tile.hpp"

namespace trivet::linkage {
namespace {

using kernels::kTileLanes;

class TileFill {
 public:
  TileFill(const Call& call, const Groups& groups, LinkTriangle links)
      : call_(call), groups_(groups), criterion_(groups.items.criterion), links_(links) {}

  // The tile is these places of the groups' members.
  void add_tile(Range places) {
    constexpr Index kGroupsAtOnce = 8;
    LinkTile tile(groups_.items, call_.device());
    tile.load(std::span(groups_.members).subspan(places.begin, places.size()));
    std::vector<Run> runs = runs_in(places);
    const Index earlier = runs.back().group;
    std::array<LaneLinks, kGroupsAtOnce> lanes;
    for (Index first = 0; first < earlier; first += kGroupsAtOnce) {
      const Index count = std::min(kGroupsAtOnce, earlier - first);
      std::fill_n(lanes.begin(), count, LaneLinks{});
      tile.add_pairs(groups_.members, groups_.starts[first],
                     std::span(groups_.starts).subspan(first + 1, count), lanes.data());
      for (Run& run : runs) {
        for (Index other = first; other < std::min(first + count, run.group); ++other) {
          const Link link = lanes[other - first].link(criterion_, run.lanes);
          run.part.empty() ? links_.set(LinkTriangle::row_start(run.group) + other, link)
                           : void(run.part[other] = link);
        }
      }
    }
    const std::scoped_lock lock(adding_);
    for (Run& run : runs) {
      for (Index other = 0; other < std::ssize(run.part); ++other) {
        add_link(criterion_, run.part[other], links_.get(LinkTriangle::row_start(run.group) + other));
        links_.set(LinkTriangle::row_start(run.group) + other, run.part[other]);
      }
    }
  }

 private:
  // The lanes of one group.
  struct Run {
    Index group;
    Range lanes;
    std::vector<Link> part;  // this tile's share of the group's row, if other tiles have one too
  };

  [[nodiscard]] std::vector<Run> runs_in(Range places) const {
    std::vector<Run> runs;
    Index group = std::ranges::upper_bound(groups_.starts, places.begin) - groups_.starts.begin() - 1;
    for (; groups_.starts[group] < places.end; ++group) {
      const Range lanes{std::max<Index>(groups_.starts[group], places.begin) - places.begin,
                        std::min<Index>(groups_.starts[group + 1], places.end) - places.begin};
      runs.push_back(
          {group, lanes, std::vector<Link>(lanes.size() < std::ssize(groups_[group]) ? group : 0)});
    }
    return runs;
  }

  const Call& call_;
  const Groups& groups_;
  Criterion criterion_;
  LinkTriangle links_;
  std::mutex adding_;
};

}  // namespace

void fill_by_tiles(const Call& call, const Groups& groups, Range rows, LinkTriangle links) {
  const Range places{groups.starts[rows.begin], groups.starts[rows.end]};
  // The rows that several tiles add to start at zero.
  constexpr Index kRowsPerTask = 64;
  call.device().for_ranges(rows.size(), kRowsPerTask, [&](Range some, int /*worker*/) {
    for (Index row = rows.begin + some.begin; row < rows.begin + some.end; ++row) {
      const auto tile_of = [&](Index place) { return (place - places.begin) / kTileLanes; };
      if (tile_of(groups.starts[row]) != tile_of(groups.starts[row + 1] - 1))
        std::fill_n(links.cells + LinkTriangle::row_start(row) * links.width, row * links.width, 0);
    }
  });

  // The last tiles have the most to do, and go first.
  TileFill fill(call, groups, links);
  const Index tiles = kernels::tiles_for(places.size());
  const auto tile_places = [&](Index tile) {
    return Range{places.begin + tile * kTileLanes,
                 std::min(places.end, places.begin + (tile + 1) * kTileLanes)};
  };
  const auto work = [&](Index tile) {
    return *(std::ranges::lower_bound(groups.starts, tile_places(tile).end) - 1);
  };
  Index total = 0;
  for (Index tile = 0; tile < tiles; ++tile) total += work(tile);
  std::atomic<Index> done = 0;
  call.device().for_each(tiles, [&](Index turn, int /*worker*/) {
    fill.add_tile(tile_places(tiles - 1 - turn));
    call.progress(kFillStage, static_cast<double>(done += work(tiles - 1 - turn)),
                  static_cast<double>(total));
  });
}

}  // namespace trivet::linkage
