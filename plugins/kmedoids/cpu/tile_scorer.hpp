// The CPU's scorer, for any source of gaps in tiles of 64 candidates.
#pragma once

#include <mutex>
#include <numeric>
#include <optional>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "plugins/kmedoids/problem.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

// A byte can name each site of a run, and Ruler::rough allows so many terms in one sum.
inline constexpr int kRunLength = 256;

// A task takes one run against a group of 64 tiles, whose centres form one tile themselves.
template <class Tiles>
class TileScorer : public Scorer {
 public:
  TileScorer(const Call& call, const Problem& problem, Tiles tiles, Candidates candidates, const Ruler& ruler)
      : call_(call),
        weights_(problem.weights()),
        tiles_(std::move(tiles)),
        ruler_(ruler),
        locks_(kernels::tiles_for(std::ssize(candidates.sites))) {
    if constexpr (requires { tiles_.centres(); }) {
      // Measuring the centres costs as much as one tile.
      if (candidates.ordered && locks_.size() > 2) make_balls(candidates.sites);
    }
  }

  void clear(Range candidates, int columns) override {
    const Range tiles = tiles_of(candidates);
    first_tile_ = tiles.begin;
    columns_ = columns;
    table_.clear();
    table_.resize(tiles.size() * columns * kTileLanes);
    call_.device().for_ranges(std::ssize(table_), kCellsPerTask, [&](Range cells, int /*worker*/) {
      std::fill_n(&table_[cells.begin], cells.size(), 0);
    });
  }

  void add(const Update& update, Range candidates) override {
    const Range tiles = tiles_of(candidates);
    const Index first_group = tiles.begin / kTileLanes;
    const Index groups = kernels::tiles_for(tiles.end) - first_group;
    call_.device().for_each(groups * std::ssize(update.runs), [&](Index task, int /*worker*/) {
      if (task % kTasksPerStopCheck == 0) call_.check_stop();
      const Index begin = (first_group + task % groups) * kTileLanes;
      add_run(update, update.runs[task / groups],
              {std::max(begin, tiles.begin), std::min(begin + kTileLanes, tiles.end)});
    });
  }

  void gains(std::span<const double> removal_costs, Range candidates, std::span<double> out) override {
    const Range tiles = tiles_of(candidates);
    const Index grain = 1 + kCellsPerTask / (columns_ * kTileLanes);
    call_.device().for_ranges(tiles.size(), grain, [&](Range some, int /*worker*/) {
      std::array<double, kTileLanes> lanes{};
      for (Index tile = tiles.begin + some.begin; tile < tiles.begin + some.end; ++tile) {
        tile_gains(cells(tile, 0), removal_costs, lanes.data());
        const Index end = std::min(candidates.end, (tile + 1) * kTileLanes);
        for (Index i = std::max(candidates.begin, tile * kTileLanes); i < end; ++i) {
          out[i - candidates.begin] = lanes[i % kTileLanes];
        }
      }
    });
  }

 private:
  using Gap = typename Tiles::Gap;
  static constexpr Index kCellsPerTask = 1 << 15;
  static constexpr Index kTasksPerStopCheck = 16;
  // So many sites' gaps to a tile stay in the first-level cache.
  static constexpr Index kBatch = 32;
  using Gaps = std::array<Gap, kBatch * kTileLanes>;

  // By tile of a group, the run's sites that can reach it.
  struct Picks {
    std::array<std::array<std::uint8_t, kRunLength>, kTileLanes> sites;
    std::array<int, kTileLanes> counts;
  };

  static Range tiles_of(Range candidates) {
    return {candidates.begin / kTileLanes, kernels::tiles_for(candidates.end)};
  }
  double* cells(Index tile, Index column) {
    return &table_[((tile - first_tile_) * columns_ + column) * kTileLanes];
  }

  void make_balls(std::span<const Site> candidates) {
    const Tiles& centres = centres_.emplace(tiles_.centres());
    radii_.resize(locks_.size());
    call_.device().for_ranges(
        std::ssize(candidates), kTileLanes * kTileLanes, [&](Range group, int /*worker*/) {
          Gaps gaps{};
          for (Index first = group.begin; first < group.end; first += kBatch) {
            const Index tile = first / kTileLanes;
            const Index count = std::min(kBatch, group.end - first);
            centres.gaps(tile / kTileLanes, candidates.subspan(first, count), gaps.data());
            for (Index i = 0; i < count; ++i) {
              radii_[tile] = std::max(radii_[tile], gaps[i * kTileLanes + tile % kTileLanes]);
            }
          }
        });
  }

  void add_run(const Update& update, const Run& run, Range tiles) {
    const std::span<const Site> sites = std::span(update.sites).subspan(run.begin, run.end - run.begin);
    std::array<Term<Gap>, kRunLength> terms;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      terms[i] = ruler_.term<Gap>(run, update.caps, weights_[sites[i]], sites[i]);
    }
    alignas(64) Gaps gaps{};
    Picks picks;
    if (centres_) {
      pick_within_reach(*centres_, sites, terms.data(), tiles, gaps, picks);
    } else {
      std::iota(picks.sites[0].begin(), picks.sites[0].end(), 0);
      picks.counts[0] = run.end - run.begin;
    }
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      const Index list = centres_ ? tile % kTileLanes : 0;
      const std::span<const std::uint8_t> picked(picks.sites[list].data(), picks.counts[list]);
      if (!picked.empty()) add_to_tile(tile, run, sites, terms.data(), picked, gaps);
    }
  }

  void pick_within_reach(const Tiles& centres, std::span<const Site> sites, const Term<Gap>* terms,
                         Range tiles, Gaps& gaps, Picks& picks) const {
    picks.counts.fill(0);
    for (Index first = 0; first < std::ssize(sites); first += kBatch) {
      const Index count = std::min(kBatch, std::ssize(sites) - first);
      centres.gaps(tiles.begin / kTileLanes, sites.subspan(first, count), gaps.data());
      for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
        const Index lane = tile % kTileLanes;
        const Gap radius = radii_[tile];
        int picked = picks.counts[lane];
        for (Index i = 0; i < count; ++i) {
          picks.sites[lane][picked] = static_cast<std::uint8_t>(first + i);
          picked += Ruler::touches(gaps[i * kTileLanes + lane], radius, terms[first + i].reach) ? 1 : 0;
        }
        picks.counts[lane] = picked;
      }
    }
  }

  void add_to_tile(Index tile, const Run& run, std::span<const Site> sites, const Term<Gap>* terms,
                   std::span<const std::uint8_t> picked, Gaps& gaps) {
    alignas(64) HingeSums<Gap> sums{};
    std::array<Site, kBatch> batch{};
    for (Index first = 0; first < std::ssize(picked); first += kBatch) {
      const auto some = picked.subspan(first, std::min(kBatch, std::ssize(picked) - first));
      for (std::size_t i = 0; i < some.size(); ++i) batch[i] = sites[some[i]];
      tiles_.gaps(tile, std::span(batch).first(some.size()), gaps.data());
      add_hinges(ruler_.metric, run, terms, some, gaps.data(), sums);
    }
    credit(tile, run, sums);
  }

  void credit(Index tile, const Run& run, const HingeSums<Gap>& sums) {
    const Ruler ruler = ruler_;
    const auto add_to = [&](Index column, double Credit::*part) {
      double* lanes = cells(tile, column);
      for (Index i = 0; i < kTileLanes; ++i) {
        lanes[i] += ruler.credit({sums[0][i], sums[1][i], sums[2][i], sums[3][i]}).*part;
      }
    };
    const std::scoped_lock lock(locks_[tile]);
    if (run.has(kNewFirst)) add_to(0, &Credit::shared);
    if (run.new_column > 0) add_to(run.new_column, &Credit::new_column);
    if (run.old_column > 0) add_to(run.old_column, &Credit::old_column);
  }

  Call call_;
  std::span<const double> weights_;
  Tiles tiles_;
  Ruler ruler_;
  std::optional<Tiles> centres_;
  std::vector<Gap> radii_;
  std::vector<std::mutex> locks_;  // by tile
  RawVector<double> table_;        // by tile, column and lane
  Index first_tile_ = 0;
  Index columns_ = 1;
};

}  // namespace trivet::kmedoids::cpu
