#include "plugins/lib/distance/sums/distance_sums.hpp"

#include <array>
#include <numeric>

#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/lib/distance/lines.hpp"
#include "plugins/lib/distance/sums/nearest_cluster_bounds.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/sums/distance_sums.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

// Adds rows of 64 distances to 64 sums, which their errors follow. The compiler vectorises the lanes.
void add_distances(const double* HWY_RESTRICT distances, Index rows, double* HWY_RESTRICT sums) {
  for (Index row = 0; row < rows; ++row) {
    for (Index lane = 0; lane < kTileLanes; ++lane) {
      DistanceSum total{sums[lane], sums[kTileLanes + lane]};
      total.add(distances[row * kTileLanes + lane]);
      sums[lane] = total.sum;
      sums[kTileLanes + lane] = total.error;
    }
  }
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(add_distances);

namespace {

constexpr Index kBlockCells = kTileLanes * kTileLanes;
using Block = std::array<double, kBlockCells>;

// Members that follow each other in one group, and in one block of 64 items.
struct Stretch {
  Index group;
  Range items;
};

// By their first item.
std::vector<Stretch> stretches_of(const Groups& groups) {
  std::vector<Stretch> stretches;
  for (Index group = 0; group < groups.size(); ++group) {
    for (Index i = groups.starts[group]; i < groups.starts[group + 1]; ++i) {
      const Index item = groups.members[i];
      if (i == groups.starts[group] || stretches.back().items.end != item || item % kTileLanes == 0)
        stretches.push_back({group, {item, item}});
      ++stretches.back().items.end;
    }
  }
  std::ranges::sort(stretches, {}, [](const Stretch& stretch) { return stretch.items.begin; });
  return stretches;
}

// Of a single tile.
std::array<double, 2 * kTileLanes> sum_to(const ExactTiles& tile, std::span<const std::int32_t> members) {
  std::array<double, 2 * kTileLanes> sums{};
  alignas(64) Block distances{};
  for (Index first = 0; first < std::ssize(members); first += kTileLanes) {
    const Index count = std::min(kTileLanes, std::ssize(members) - first);
    tile.distances(0, members.subspan(first, count), distances.data());
    HWY_DYNAMIC_DISPATCH(add_distances)(distances.data(), count, sums.data());
  }
  return sums;
}

// Each tile of rows takes the blocks of items in order, and so each group's members.
class TiledSums {
 public:
  TiledSums(const Call& call, const PairDistances& pairs, const Groups& groups)
      : call_(call), groups_(groups), stretches_(stretches_of(groups)), items_(pairs.size()), pairs_(pairs) {
    std::iota(items_.begin(), items_.end(), 0);
    if (NearestClusterBounds::suit(pairs, groups)) bounds_.emplace(call.device(), pairs, groups);
  }

  void operator()(Range rows, std::span<DistanceSum> out) const {
    if (bounds_ && sum_near_clusters(*bounds_, rows, out)) return;
    // Tiles of rows are blocks of items too.
    const Range blocks{rows.begin / kTileLanes, tiles_for(rows.end)};
    const ExactTiles tiles(pairs_, items_in(blocks), call_.device());
    const bool mirrors = wide();
    const bool by_tile = mirrors || blocks.size() < call_.workers();
    RawVector<double> sums((by_tile ? blocks.size() : call_.workers()) * tile_cells());
    const auto begin = [&](Index tile, Index end, double* mine) {
      std::fill_n(mine, tile_cells(), 0);
      measure(tiles, tile, {0, end}, mine);
    };
    const auto finish = [&](Index tile, Index from, double* mine) {
      measure(tiles, tile, {from, tiles_for(pairs_.size())}, mine);
      write(blocks.begin + tile, mine, rows, out);
    };
    call_.device().for_each(blocks.size(), [&](Index tile, int worker) {
      double* mine = &sums[(by_tile ? tile : worker) * tile_cells()];
      begin(tile, blocks.begin, mine);
      if (!mirrors) finish(tile, blocks.begin, mine);
    });
    if (!mirrors) return;
    measure_both_ways(tiles, blocks, sums.data());
    call_.device().for_each(blocks.size(), [&](Index tile, int /*worker*/) {
      finish(tile, blocks.end, &sums[tile * tile_cells()]);
    });
  }

 private:
  // Whether to measure a pair once for both rows. From this width on, the one task that adds up a tile's
  // strip does not hold up the others.
  [[nodiscard]] bool wide() const { return pairs_.columns() >= std::max(128, 32 * call_.workers()); }
  [[nodiscard]] Index tile_cells() const { return groups_.size() * 2 * kTileLanes; }
  [[nodiscard]] std::span<const std::int32_t> items_in(Range blocks) const {
    return std::span(items_)
        .first(std::min(pairs_.size(), blocks.end * kTileLanes))
        .subspan(blocks.begin * kTileLanes);
  }

  // `distances` has a row for each item of the block.
  void add(Index block, const double* distances, double* sums) const {
    const Index first = block * kTileLanes;
    auto stretch =
        std::ranges::lower_bound(stretches_, first, {}, [](const Stretch& each) { return each.items.begin; });
    for (; stretch != stretches_.end() && stretch->items.begin < first + kTileLanes; ++stretch) {
      HWY_DYNAMIC_DISPATCH(add_distances)
      (distances + (stretch->items.begin - first) * kTileLanes, stretch->items.size(),
       sums + stretch->group * 2 * kTileLanes);
    }
  }

  void measure(const ExactTiles& tiles, Index tile, Range blocks, double* sums) const {
    call_.check_stop();
    alignas(64) Block distances{};
    for (Index block = blocks.begin; block < blocks.end; ++block) {
      tiles.distances(tile, items_in({block, block + 1}), distances.data());
      add(block, distances.data(), sums);
    }
  }

  // Measures each pair of these blocks once. In a tile's turn, the later tiles take its block at once. It
  // must take theirs in order, so they wait in a strip, which one task of the next turn adds up.
  void measure_both_ways(const ExactTiles& tiles, Range blocks, double* sums) const {
    const Index count = blocks.size();
    RawVector<double> strips(2 * count * kBlockCells);
    const auto kept = [&](Index turn, Index tile) {
      return &strips[(turn % 2 * count + tile) * kBlockCells];
    };
    for (Index turn = 0; turn <= count; ++turn) {
      call_.check_stop();
      call_.device().for_each(1 + count - turn, [&](Index task, int /*worker*/) {
        if (task == 0) {
          for (Index tile = turn - 1; tile >= 0 && tile < count; ++tile)
            add(blocks.begin + tile, kept(turn - 1, tile), sums + (turn - 1) * tile_cells());
          return;
        }
        const Index tile = turn + task - 1;
        double* distances = kept(turn, tile);
        std::fill_n(distances, kBlockCells, 0);
        tiles.distances(turn, items_in({blocks.begin + tile, blocks.begin + tile + 1}), distances);
        if (tile == turn) return;
        std::array<const double*, kTileLanes> lines{};
        for (Index i = 0; i < kTileLanes; ++i) lines[i] = distances + i * kTileLanes;
        alignas(64) Block mirrored;
        line_loops<double>().transpose(lines, kTileLanes, mirrored.data(), kTileLanes);
        add(blocks.begin + turn, mirrored.data(), sums + tile * tile_cells());
      });
    }
  }

  // Sums only what the bounds leave, unless that is no less work.
  [[nodiscard]] bool sum_near_clusters(const NearestClusterBounds& bounds, Range rows,
                                       std::span<DistanceSum> out) const {
    const std::vector<std::vector<std::int32_t>> lists = bounds.rows_by_cluster(call_.device(), rows);
    std::vector<std::pair<Range, std::span<const std::int32_t>>> tasks;
    Index pairs = 0;
    for (Index cluster = 0; cluster < std::ssize(lists); ++cluster) {
      const Range groups = bounds.groups_of(cluster);
      for (std::span list(lists[cluster]); !list.empty(); list = list.subspan(tasks.back().second.size())) {
        tasks.emplace_back(groups, list.first(std::min(kTileLanes, std::ssize(list))));
        pairs += kTileLanes * (groups_.starts[groups.end] - groups_.starts[groups.begin]);
      }
    }
    if (pairs >= rows.size() * (pairs_.size() - (wide() ? rows.size() / 2 : 0))) return false;
    std::ranges::fill(out, kFarSum);
    call_.device().for_each(std::ssize(tasks), [&](Index task, int /*worker*/) {
      call_.check_stop();
      const auto [groups, items] = tasks[task];
      const ExactTiles tile(pairs_, items, call_.device());
      for (Index group = groups.begin; group < groups.end; ++group) {
        const auto sums = sum_to(tile, groups_[group]);
        for (Index i = 0; i < std::ssize(items); ++i)
          out[group * rows.size() + items[i] - rows.begin] = {sums[i], sums[kTileLanes + i]};
      }
    });
    return true;
  }

  void write(Index block, const double* sums, Range rows, std::span<DistanceSum> out) const {
    const Index first = block * kTileLanes;
    for (Index group = 0; group < groups_.size(); ++group, sums += 2 * kTileLanes) {
      for (Index row = std::max(first, rows.begin); row < std::min(first + kTileLanes, rows.end); ++row)
        out[group * rows.size() + row - rows.begin] = {sums[row - first], sums[kTileLanes + row - first]};
    }
  }

  Call call_;
  const Groups& groups_;
  std::vector<Stretch> stretches_;
  std::vector<std::int32_t> items_;
  PairDistances pairs_;
  std::optional<NearestClusterBounds> bounds_;
};

}  // namespace

DistanceSums cpu_distance_sums(const Call& call, const PairDistances& pairs, const Groups& groups) {
  return TiledSums(call, pairs, groups);
}

}  // namespace trivet::kernels
#endif
