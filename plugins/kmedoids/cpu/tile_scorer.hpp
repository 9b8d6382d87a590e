// The CPU's Scorer (kernels.hpp): adds sites' terms to the table of bounds, for tiles of 64 candidates at a
// time.
//
// `Tiles` gives the distances: ExactTiles, GridTiles or StoredTiles. Where a tile's candidates lie close
// together, a ball around them tells which sites are too far from all of them to have a term, and those are
// not measured.
#pragma once

#include <mutex>
#include <numeric>
#include <optional>

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "plugins/kmedoids/problem.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

// Of exact distances to scattered sites: some ten microseconds of work.
inline Index distances_per_task(const kernels::PairDistances& sites) {
  return 8 + (1 << 16) / (sites.columns() + 32) / 8 * 8;
}

// A task takes the runs of some sites against a group of 64 tiles, whose centres form one tile themselves.
template <class Tiles>
class TileScorer : public Scorer {
 public:
  TileScorer(const Call& call, const Problem& problem, Tiles tiles, Candidates candidates,
             const ErrorModel& errors)
      : call_(call),
        sites_(problem.sites()),
        weights_(problem.weights()),
        candidates_(candidates.sites),
        tiles_(std::move(tiles)),
        errors_(errors),
        locks_(kernels::tiles_for(std::ssize(candidates.sites))) {
    if constexpr (requires { tiles_.centres(); }) {
      // Measuring the centres costs as much as one tile.
      if (candidates.ordered && locks_.size() > 2) make_balls(candidates.sites);
    }
  }

  void clear(Range candidates, Index columns) override {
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
    std::vector<std::span<const Run>> same_sites;
    for (auto run = update.runs.begin(); run != update.runs.end(); run += std::ssize(same_sites.back())) {
      same_sites.emplace_back(run, std::find_if(run, update.runs.end(),
                                                [&](const Run& next) { return next.begin != run->begin; }));
    }
    scratch_.resize(call_.device().workers());
    call_.device().for_each(groups * std::ssize(same_sites), [&](Index task, int worker) {
      if (task % kTasksPerStopCheck == 0) call_.check_stop();
      const Index begin = (first_group + task % groups) * kTileLanes;
      add_runs(update, same_sites[task / groups],
               {std::max(begin, tiles.begin), std::min(begin + kTileLanes, tiles.end)}, scratch_[worker]);
    });
  }

  void gains(Index shared_column, std::span<const double> removal_costs, Range candidates,
             std::span<double> out) override {
    const Range tiles = tiles_of(candidates);
    const Index grain = 1 + kCellsPerTask / ((1 + std::ssize(removal_costs)) * kTileLanes);
    call_.device().for_ranges(tiles.size(), grain, [&](Range some, int /*worker*/) {
      std::array<double, kTileLanes> lanes{};
      for (Index tile = tiles.begin + some.begin; tile < tiles.begin + some.end; ++tile) {
        simd().tile_gains(cells(tile, shared_column), removal_costs, lanes.data());
        const Index end = std::min(candidates.end, (tile + 1) * kTileLanes);
        for (Index i = std::max(candidates.begin, tile * kTileLanes); i < end; ++i) {
          out[i - candidates.begin] = lanes[i % kTileLanes];
        }
      }
    });
  }

  [[nodiscard]] std::optional<std::vector<Nearby>> nearby(Site from,
                                                          std::span<const double> caps) const override {
    // One tile of sites is not worth sifting.
    if (sites_.size() <= kTileLanes) return std::nullopt;
    const Index tiles = std::ssize(locks_);
    const Index grain = 1 + 2 * distances_per_task(sites_) / kTileLanes;
    std::vector<std::vector<Nearby>> parts((tiles + grain - 1) / grain);
    call_.device().for_ranges(tiles, grain, [&](Range some, int /*worker*/) {
      parts[some.begin / grain] = nearby_in(some, from, caps);
    });
    for (std::size_t i = 1; i < parts.size(); ++i)
      parts[0].insert(parts[0].end(), parts[i].begin(), parts[i].end());
    return std::move(parts[0]);
  }

 private:
  using Reduced = typename Tiles::Reduced;
  static constexpr Index kCellsPerTask = 1 << 15;
  static constexpr Index kTasksPerStopCheck = 16;
  // So many sites' distances to a tile stay in the first-level cache.
  static constexpr Index kBatch = 32;
  using ReducedBlock = std::array<Reduced, kBatch * kTileLanes>;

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

  void prefetch(Index tile, std::span<const Site> sites) const {
    if constexpr (requires { tiles_.prefetch(tile, sites); }) tiles_.prefetch(tile, sites);
  }

  // Rough distances pick the candidates that are worth an exact one.
  std::vector<Nearby> nearby_in(Range tiles, Site from, std::span<const double> caps) const {
    const double steps_per_reduced = (1 + ErrorModel::kBallMargin) / errors_.step;
    const double slack = (1 + ErrorModel::kBallMargin) * errors_.allowance;
    RawVector<Site> picked(tiles.size() * kTileLanes);
    RawVector<double> exact(picked.size());
    Index count = 0;
    alignas(64) std::array<Reduced, kTileLanes> reduced{};
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) prefetch(tile, {&from, 1});
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      tiles_.reduced_distances(tile, {&from, 1}, reduced.data());
      const std::span<const Site> lanes = candidates_.subspan(tile * kTileLanes);
      for (Index i = 0, end = std::min(kTileLanes, std::ssize(lanes)); i < end; ++i) {
        picked[count] = lanes[i];
        if constexpr (std::is_same_v<Reduced, double>) exact[count] = reduced[i];
        count += reduced[i] <= caps[lanes[i]] * steps_per_reduced + slack ? 1 : 0;
      }
    }
    if constexpr (std::is_same_v<Reduced, float>)
      sites_.reduced_distances(from, std::span(picked).first(count), exact.data());
    std::vector<Nearby> found;
    found.reserve(count);
    for (Index i = 0; i < count; ++i) {
      if (exact[i] <= caps[picked[i]]) found.push_back({exact[i], picked[i]});
    }
    return found;
  }

  void make_balls(std::span<const Site> candidates) {
    const Tiles& centres = centres_.emplace(tiles_.centres());
    radii_.resize(locks_.size());
    call_.device().for_ranges(
        std::ssize(candidates), kTileLanes * kTileLanes, [&](Range group, int /*worker*/) {
          ReducedBlock reduced{};
          for (Index first = group.begin; first < group.end; first += kBatch) {
            const Index tile = first / kTileLanes;
            const Index count = std::min(kBatch, group.end - first);
            centres.reduced_distances(tile / kTileLanes, candidates.subspan(first, count), reduced.data());
            for (Index i = 0; i < count; ++i) {
              radii_[tile] = std::max(radii_[tile], reduced[i * kTileLanes + tile % kTileLanes]);
            }
          }
        });
  }

  void add_runs(const Update& update, std::span<const Run> runs, Range tiles,
                std::vector<RunSums<Reduced>>& scratch) {
    const std::span<const Site> sites =
        std::span(update.sites).subspan(runs[0].begin, runs[0].end - runs[0].begin);
    scratch.resize(std::max(scratch.size(), runs.size()));
    const std::span<RunSums<Reduced>> sums = std::span(scratch).first(runs.size());
    std::array<Reduced, kRunLength> reaches{};
    for (std::size_t r = 0; r < runs.size(); ++r) {
      sums[r].run = runs[r];
      for (std::size_t i = 0; i < sites.size(); ++i) {
        sums[r].terms[i] =
            errors_.term<Reduced>(runs[r], update.caps[runs[r].layer], weights_[sites[i]], sites[i]);
        reaches[i] = std::max(reaches[i], sums[r].terms[i].reach);
      }
    }
    prefetch(tiles.begin, sites);
    alignas(64) ReducedBlock reduced{};
    Picks picks;
    if (centres_) {
      pick_within_reach(*centres_, sites, reaches.data(), tiles, reduced, picks);
    } else {
      std::iota(picks.sites[0].begin(), picks.sites[0].end(), 0);
      picks.counts[0] = static_cast<int>(sites.size());
    }
    for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
      const Index list = centres_ ? tile % kTileLanes : 0;
      const std::span<const std::uint8_t> picked(picks.sites[list].data(), picks.counts[list]);
      if (!picked.empty()) add_to_tile({tile, tiles.end}, sums, sites, picked, reduced);
    }
  }

  void pick_within_reach(const Tiles& centres, std::span<const Site> sites, const Reduced* reaches,
                         Range tiles, ReducedBlock& reduced, Picks& picks) const {
    picks.counts.fill(0);
    for (Index first = 0; first < std::ssize(sites); first += kBatch) {
      const Index count = std::min(kBatch, std::ssize(sites) - first);
      centres.reduced_distances(tiles.begin / kTileLanes, sites.subspan(first, count), reduced.data());
      for (Index tile = tiles.begin; tile < tiles.end; ++tile) {
        const Index lane = tile % kTileLanes;
        const Reduced radius = radii_[tile];
        int picked = picks.counts[lane];
        for (Index i = 0; i < count; ++i) {
          picks.sites[lane][picked] = static_cast<std::uint8_t>(first + i);
          picked += ErrorModel::touches(reduced[i * kTileLanes + lane], radius, reaches[first + i]) ? 1 : 0;
        }
        picks.counts[lane] = picked;
      }
    }
  }

  // To the first of the tiles.
  void add_to_tile(Range tiles, std::span<RunSums<Reduced>> sums, std::span<const Site> sites,
                   std::span<const std::uint8_t> picked, ReducedBlock& reduced) {
    const Index tile = tiles.begin;
    std::array<Site, kBatch> batch{};
    for (Index first = 0; first < std::ssize(picked); first += kBatch) {
      const auto some = picked.subspan(first, std::min(kBatch, std::ssize(picked) - first));
      for (std::size_t i = 0; i < some.size(); ++i) batch[i] = sites[some[i]];
      if (tiles.size() > 1) prefetch(tile + 1, std::span(batch).first(some.size()));
      tiles_.reduced_distances(tile, std::span(batch).first(some.size()), reduced.data());
      simd_terms<Reduced>().add_hinges(errors_.metric, sums, some, reduced.data());
    }
    const std::scoped_lock lock(locks_[tile]);
    simd_terms<Reduced>().credit_runs(errors_, sums, cells(tile, 0));
  }

  Call call_;
  const kernels::PairDistances& sites_;
  std::span<const double> weights_;
  std::span<const Site> candidates_;
  Tiles tiles_;
  ErrorModel errors_;
  std::optional<Tiles> centres_;
  std::vector<Reduced> radii_;
  std::vector<std::mutex> locks_;                       // by tile
  RawVector<double> table_;                             // by tile, column and lane
  std::vector<std::vector<RunSums<Reduced>>> scratch_;  // by worker
  Index first_tile_ = 0;
  Index columns_ = 1;
};

}  // namespace trivet::kmedoids::cpu
