#include "plugins/lib/distance/exact_tiles.hpp"

#include <array>

#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/distance/lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/exact_tiles.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

// The running totals and their operands fit in 16 registers.
constexpr Index kTotals = 8;
constexpr Index kRowsAtOnce = 4;
// So many columns of a tile stay in the first-level cache, while all rows pass them.
constexpr Index kSlab = 48;

// Some columns of a tile, which the totals in `out` take in.
struct Slab {
  const double* cells;
  Index lanes;
  Index columns;
  bool first;
  bool last;
};

// Some rows' cells in a slab, and what to fetch meanwhile for the next slab or rows. Fetches that came all at
// once would hold up the arithmetic.
struct RowGroup {
  alignas(64) std::array<double, kRowsAtOnce * kSlab> cells;
  std::array<const char*, kRowsAtOnce> next_cells;
  Index cell_bytes;
  const double* next_lines;  // of the tile
};

template <Norm kNorm, Index kRows>
HWY_INLINE void add_columns(const Slab& slab, const RowGroup& group, Index row, double* out) {
  constexpr Index kVectors = kTotals / kRows;
  const Doubles d;
  for (Index lane = 0; lane < slab.lanes; lane += kVectors * kLanes) {
    const auto place = [&](Index i) {
      return out + i / kVectors * kTileLanes + lane + i % kVectors * kLanes;
    };
    std::array<Vector, kTotals> totals;
#pragma GCC unroll 8
    for (Index i = 0; i < kTotals; ++i) totals[i] = slab.first ? hn::Zero(d) : hn::LoadU(d, place(i));
    for (Index c = 0; c < slab.columns; ++c) {
      __builtin_prefetch(group.next_cells[c & (kRowsAtOnce - 1)] + c * group.cell_bytes, 0, 2);
      __builtin_prefetch(group.next_lines + c * 8, 0, 2);
#pragma GCC unroll 8
      for (Index i = 0; i < kTotals; ++i) {
        const Vector mine = hn::Load(d, slab.cells + c * kTileLanes + lane + i % kVectors * kLanes);
        const Vector other = hn::Set(d, group.cells[(row + i / kVectors) * kSlab + c]);
        // mine - 1 other is the same number, from the multipliers, which would otherwise wait for the adders.
        const bool by_multiplier = HWY_NATIVE_FMA && (kNorm != Norm::kL2 || i % 2 == 0);
        const Vector difference =
            by_multiplier ? hn::NegMulAdd(other, hn::Set(d, 1), mine) : hn::Sub(mine, other);
        totals[i] = accumulate_lanes<kNorm>(totals[i], difference);
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kTotals; ++i)
      hn::StoreU(kNorm == Norm::kL2 && slab.last ? hn::Sqrt(totals[i]) : totals[i], d, place(i));
  }
}

template <Norm kNorm>
HWY_NOINLINE void add_slab(const Slab slab, const RowGroup& group, Index count, double* out) {
  if (count == kRowsAtOnce) {
    add_columns<kNorm, kRowsAtOnce>(slab, group, 0, out);
    return;
  }
  for (Index i = 0; i < count; ++i) add_columns<kNorm, 1>(slab, group, i, out + i * kTileLanes);
}

template <class T>
HWY_INLINE void distances_from(const T* cells, const Pairs& pairs, const double* tile, Index lanes,
                               std::span<const std::int32_t> others, double* out) {
  const Index width = pairs.columns();
  const auto kernel = with_norm(norm_of(pairs.metric()), [](auto norm) { return &add_slab<norm()>; });
  const auto row = [&](Index i) { return cells + pairs.row(others[i]) * width; };
  RowGroup group;
  group.next_cells.fill(reinterpret_cast<const char*>(cells));
  group.cell_bytes = sizeof(T);
  for (Index column = 0; column < width; column += kSlab) {
    const Slab slab{tile + column * kTileLanes, lanes, std::min(kSlab, width - column), column == 0,
                    column + kSlab >= width};
    for (Index first = 0; first < std::ssize(others); first += kRowsAtOnce) {
      const Index count = std::min(kRowsAtOnce, std::ssize(others) - first);
      for (Index i = 0; i < count; ++i) {
        widen(row(first + i) + column, slab.columns, &group.cells[i * kSlab]);
        const T* next = slab.last ? row(std::min(first + i + kRowsAtOnce, std::ssize(others) - 1)) + column
                                  : row(first + i) + column + kSlab;
        group.next_cells[i] = reinterpret_cast<const char*>(next);
      }
      // Each group of rows fetches six more columns of the tile.
      group.next_lines = slab.cells + (slab.last ? 0 : kSlab + first * 3 / 2 % kSlab) * kTileLanes;
      kernel(slab, group, count, out + first * kTileLanes);
    }
  }
}

void tile_reduced(const Pairs& pairs, const Points& points, const double* tile, Index lanes,
                  std::span<const std::int32_t> others, double* out) {
  if (points.is_float32()) {
    distances_from(static_cast<const float*>(points.data()), pairs, tile, lanes, others, out);
  } else {
    distances_from(static_cast<const double*>(points.data()), pairs, tile, lanes, others, out);
  }
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(tile_reduced);

ExactTiles::ExactTiles(Pairs pairs, Index size)
    : pairs_(std::move(pairs)), size_(size), cells_(tiles_for(size) * kTileLanes * pairs_.columns()) {}

ExactTiles::ExactTiles(Pairs pairs, std::span<const std::int32_t> items, const Device& device)
    : ExactTiles(std::move(pairs), std::ssize(items)) {
  const std::optional<Points>& points = pairs_.points();
  if (!points) {
    for (const std::int32_t item : items) rows_.push_back(static_cast<std::int32_t>(pairs_.row(item)));
    return;
  }
  constexpr Index kTilesPerTask = 16;
  const Index width = points->columns();
  device.for_ranges(tiles_for(size_), kTilesPerTask, [&](Range tiles, int /*worker*/) {
    points->visit([&]<class T>(const T* cells) {
      std::array<const T*, kTileLanes> lines{};
      for (Index first = tiles.begin * kTileLanes; first < tiles.end * kTileLanes; first += kTileLanes) {
        for (Index i = 0; i < kTileLanes; ++i)
          lines[i] = cells + pairs_.row(items[std::min(first + i, size_ - 1)]) * width;
        line_loops<T>().transpose(lines, width, &cells_[offset(first, 0)], kTileLanes);
      }
    });
  });
}

void ExactTiles::reduced_distances(Index tile, std::span<const std::int32_t> others, double* out) const {
  for (Index first = 0; first < std::ssize(others); first += kTileLanes, out += kTileLanes * kTileLanes) {
    const auto some = others.subspan(first, std::min(kTileLanes, std::ssize(others) - first));
    if (const std::optional<Points>& points = pairs_.points()) {
      HWY_DYNAMIC_DISPATCH(tile_reduced)
      (pairs_, *points, &cells_[offset(tile * kTileLanes, 0)], lanes(tile), some, out);
    } else if (const std::optional<Distances>& given = pairs_.distances()) {
      std::array<std::int32_t, kTileLanes> rows{};
      std::ranges::transform(some, rows.begin(),
                             [&](Index item) { return static_cast<std::int32_t>(pairs_.row(item)); });
      read_distances(*given, std::span(rows).first(some.size()),
                     std::span(rows_).subspan(tile * kTileLanes, lanes(tile)), out);
      for (Index i = 0; pairs_.has_negatives() && i < std::ssize(some); ++i) {
        for (double& cell : std::span(out + i * kTileLanes, lanes(tile))) cell = std::max(cell, 0.0);
      }
    }
  }
}

void ExactTiles::distances(Index tile, std::span<const std::int32_t> others, double* out) const {
  reduced_distances(tile, others, out);
  const auto convert = [&](Metric metric) {
    for (Index i = 0; i < std::ssize(others); ++i) {
      for (double& reduced : std::span(out + i * kTileLanes, lanes(tile)))
        reduced = distance_from_reduced(metric, reduced);
    }
  };
  // With a constant metric, the loop is vectorised.
  if (pairs_.metric() == Metric::kCosine)
    pairs_.metric().has_zero_rows ? convert(pairs_.metric()) : convert(Metric::kCosine);
  if (pairs_.metric() == Metric::kHaversine) convert(Metric::kHaversine);
}

ExactTiles ExactTiles::centres() const {
  ExactTiles means(pairs_, tiles_for(size_));
  std::ranges::fill(means.cells_, 0);
  for (Index tile = 0; tile < means.size_; ++tile) {
    for (Index c = 0; c < pairs_.columns(); ++c) {
      double sum = 0;
      for (Index lane = 0; lane < lanes(tile); ++lane) sum += cells_[offset(tile * kTileLanes + lane, c)];
      means.cells_[offset(tile, c)] = sum / static_cast<double>(lanes(tile));
    }
  }
  return means;
}

}  // namespace trivet::kernels
#endif
