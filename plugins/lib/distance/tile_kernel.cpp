// distances_to_tile(): a register-blocked kernel like that of a matrix product, with the formula of
// metric.hpp in place of the product.
#include <algorithm>
#include <array>

#include "plugins/lib/distance/exact_tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/tile_kernel.cpp"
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

// Rows of a single slab (kNarrow) have so little to fetch that it stays out of the inner loop.
template <Norm kNorm, Index kRows, bool kNarrow>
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
    const Index next_byte = (lane + kVectors * kLanes / 2) * slab.columns * group.cell_bytes / kTileLanes;
    for (Index i = 0; kNarrow && i < kRowsAtOnce; ++i)
      __builtin_prefetch(group.next_cells[i] + next_byte, 0, 2);
    for (Index c = 0; c < slab.columns; ++c) {
      if constexpr (!kNarrow) {
        __builtin_prefetch(group.next_cells[c & (kRowsAtOnce - 1)] + c * group.cell_bytes, 0, 2);
        __builtin_prefetch(group.next_lines + c * 8, 0, 2);
      }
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

template <Norm kNorm, bool kNarrow>
HWY_NOINLINE void add_slab(const Slab slab, const RowGroup& group, Index count, double* out) {
  if (count == kRowsAtOnce) {
    add_columns<kNorm, kRowsAtOnce, kNarrow>(slab, group, 0, out);
    return;
  }
  for (Index i = 0; i < count; ++i) add_columns<kNorm, 1, kNarrow>(slab, group, i, out + i * kTileLanes);
}

template <class T>
HWY_INLINE void distances_from(const T* cells, const PairDistances& pairs, const double* tile, Index lanes,
                               std::span<const std::int32_t> others, double* out) {
  const Index width = pairs.columns();
  const auto kernel = with_norm(norm_of(pairs.metric()), [&](auto norm) {
    return width <= kSlab ? &add_slab<norm(), true> : &add_slab<norm(), false>;
  });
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

void tile_reduced(const PairDistances& pairs, const Points& points, const double* tile, Index lanes,
                  std::span<const std::int32_t> others, double* out) {
  points.visit([&](const auto* cells) HWY_ATTR { distances_from(cells, pairs, tile, lanes, others, out); });
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(tile_reduced);

void distances_to_tile(const PairDistances& pairs, const Points& points, const double* tile, Index lanes,
                       std::span<const std::int32_t> others, double* out) {
  HWY_DYNAMIC_DISPATCH(tile_reduced)(pairs, points, tile, lanes, others, out);
}

}  // namespace trivet::kernels
#endif
