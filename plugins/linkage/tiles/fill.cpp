// Fills the links between groups in one pass. A tile holds the members of late groups, which are small, and
// the members of each earlier group pass it. So most additions are those of whole SIMD vectors. The greatest
// distance to a large group is found in float32, and only that pair is measured.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <mutex>
#include <vector>

#include "plugins/linkage/tiles/link_tile.hpp"
#include "plugins/linkage/tiles/rounded_tiles.hpp"

namespace trivet::linkage {
namespace {

using kernels::kTileLanes;

// One tile's share of the links.
class TileFill {
 public:
  // The tile is these places of the groups' members.
  TileFill(const Call& call, const Groups& groups, LinkTriangle links, Range places)
      : groups_(groups),
        items_(groups.items),
        links_(links),
        members_(std::span(groups.members).subspan(places.begin, places.size())),
        tile_(items_, call.device()) {
    tile_.load(members_);
    Index group = std::ranges::upper_bound(groups.starts, places.begin) - groups.starts.begin() - 1;
    for (; groups.starts[group] < places.end; ++group) {
      const Range lanes{std::max<Index>(groups.starts[group], places.begin) - places.begin,
                        std::min<Index>(groups.starts[group + 1], places.end) - places.begin};
      runs_.push_back(
          {group, lanes, std::vector<Link>(lanes.size() < std::ssize(groups[group]) ? group : 0)});
    }
  }

  void run(std::mutex& adding) {
    const Index earlier = runs_.back().group;
    measure({filter(earlier), earlier});
    const std::scoped_lock lock(adding);
    for (Run& run : runs_) {
      for (Index other = 0; other < std::ssize(run.part); ++other) {
        add_link(items_.criterion, run.part[other], links_.get(LinkTriangle::row_start(run.group) + other));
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

  void write(Run& run, Index other, const Link& link) const {
    if (run.part.empty()) return links_.set(LinkTriangle::row_start(run.group) + other, link);
    run.part[other] = link;
  }

  void measure(Range others) {
    constexpr Index kGroupsAtOnce = 8;
    std::array<LaneLinks, kGroupsAtOnce> lanes;
    for (Index first = others.begin; first < others.end; first += kGroupsAtOnce) {
      const Index count = std::min(kGroupsAtOnce, others.end - first);
      std::fill_n(lanes.begin(), count, LaneLinks{});
      tile_.add_pairs(groups_.members, groups_.starts[first],
                      std::span(groups_.starts).subspan(first + 1, count), lanes.data());
      for (Run& run : runs_) {
        for (Index other = first; other < std::min(first + count, run.group); ++other)
          write(run, other, lanes[other - first].link(items_.criterion, run.lanes));
      }
    }
  }

  // Deals with the first groups, as long as they are large enough for float32 to pay. Returns their number.
  Index filter(Index earlier) {
    if (sums_pairs(items_.criterion) || !items_.pairs.points()) return 0;
    const Index least_members =
        2 + std::ssize(runs_) / 2;  // a run's recheck costs half of what a member spares

    std::vector<float> offsets(items_.pairs.columns());
    RawVector<float> cells(kTileLanes * offsets.size());
    const RoundedTile rounded = round_members(items_, members_, kTileLanes, cells.data());
    Farthest found{};
    Index other = 0;
    for (; other < earlier && std::ssize(groups_[other]) >= least_members; ++other) {
      find_farthest(items_, rounded, groups_[other], offsets.data(), found);
      Index doubts = 0;
      for (Run& run : runs_) {
        if (other < run.group && doubts <= kMostDoubts)
          write(run, other, {recheck(found, run.lanes, groups_[other], doubts), 0});
      }
      if (doubts > kMostDoubts) measure({other, other + 1});
    }
    return other;
  }

  // The greatest distance from some lanes to the others. Only pairs within twice the error of the greatest
  // rounded one can have it. Counts the lanes that have several such pairs, and gives up past the most.
  double recheck(const Farthest& found, Range lanes, std::span<const std::int32_t> others,
                 Index& doubts) const {
    const bool are_squares = norm_of(items_.pairs.metric()) == kernels::Norm::kL2;
    const double top = *std::max_element(&found.first[lanes.begin], &found.first[lanes.begin] + lanes.size());
    const double kept = 1 - 2 * RoundedTile::share(items_.pairs.columns(), 1);
    double least = std::max(0.0, (are_squares ? std::sqrt(top) : top) * kept - 2 * RoundedTile::kMargin);
    least = top == kInfinity ? 0 : are_squares ? least * least : least;
    double greatest = 0;
    Lanes reduced;
    for (Index lane = lanes.begin; lane < lanes.end; ++lane) {
      if (found.first[lane] < least) continue;
      const bool has_doubt = found.second[lane] >= least;
      if (has_doubt && ++doubts > kMostDoubts) break;
      for (auto left = has_doubt ? others : std::span(&found.member[lane], 1); !left.empty();) {
        const auto some = left.first(std::min<std::size_t>(left.size(), kTileLanes));
        items_.pairs.reduced_distances(members_[lane], some, reduced.data());
        greatest = std::max(greatest, std::ranges::max(std::span(reduced).first(some.size())));
        left = left.subspan(some.size());
      }
    }
    return greatest;
  }

  // So many lanes, measured one by one, cost as much as the whole tile.
  static constexpr Index kMostDoubts = 12;

  const Groups& groups_;
  const Items& items_;
  LinkTriangle links_;
  std::span<const std::int32_t> members_;
  LinkTile tile_;
  std::vector<Run> runs_;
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
  std::mutex adding;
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
    TileFill(call, groups, links, tile_places(tiles - 1 - turn)).run(adding);
    call.progress(kFillStage, static_cast<double>(done += work(tiles - 1 - turn)),
                  static_cast<double>(total));
  });
}

}  // namespace trivet::linkage
