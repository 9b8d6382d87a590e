#include "plugins/kernels/tiles/exact_tiles.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/tiles/exact_tiles.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using Doubles = hn::CappedTag<double, 8>;
using Vector = hn::Vec<Doubles>;

// Eight running totals and their operands fit in the 16 registers of SSE4 and AVX2.
constexpr Index kRows = 4;
constexpr Index kVectors = 2;

template <Norm kNorm>
HWY_INLINE Vector accumulate_lanes(Vector total, Vector difference) {
  if constexpr (kNorm == Norm::kL2) return hn::Add(total, hn::Mul(difference, difference));
  if constexpr (kNorm == Norm::kL1) return hn::Add(total, hn::Abs(difference));
  return hn::Max(total, hn::Abs(difference));
}

// From the first `lanes` items of a tile to kRows contiguous rows, of which `count` are wanted.
template <Norm kNorm>
void block_gaps(const double* tile, Index lanes, const double* rows, Index count, Index columns,
                double* out) {
  const Doubles d;
  const auto step = static_cast<Index>(hn::Lanes(d));
  for (Index lane = 0; lane < lanes; lane += kVectors * step) {
    std::array<Vector, kRows * kVectors> totals;
#pragma GCC unroll 8
    for (Index i = 0; i < kRows * kVectors; ++i) totals[i] = hn::Zero(d);
    for (Index c = 0; c < columns; ++c) {
#pragma GCC unroll 8
      for (Index i = 0; i < kRows * kVectors; ++i) {
        const Vector mine = hn::Load(d, tile + c * kTileLanes + lane + i % kVectors * step);
        const Vector other = hn::Set(d, rows[i / kVectors * columns + c]);
        // mine - 1 other is the same number, from the multipliers, which would otherwise wait for the adders.
        const bool by_multiplier = HWY_NATIVE_FMA && (kNorm != Norm::kL2 || i % 2 == 0);
        const Vector difference =
            by_multiplier ? hn::NegMulAdd(other, hn::Set(d, 1), mine) : hn::Sub(mine, other);
        totals[i] = accumulate_lanes<kNorm>(totals[i], difference);
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kRows * kVectors; ++i) {
      if (i / kVectors >= count) break;
      hn::StoreU(kNorm == Norm::kL2 ? hn::Sqrt(totals[i]) : totals[i], d,
                 out + i / kVectors * kTileLanes + lane + i % kVectors * step);
    }
  }
}

void widen(const float* from, Index count, double* to) {
  const Doubles d;
  const auto step = static_cast<Index>(hn::Lanes(d));
  Index c = 0;
  for (; c + step <= count; c += step) {
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(hn::Rebind<float, Doubles>(), from + c)), d, to + c);
  }
  for (; c < count; ++c) to[c] = from[c];
}

void tile_gaps(const Pairs& pairs, const Points& points, const double* tile, Index lanes,
               std::span<const std::int32_t> others, double* out) {
  const Index columns = points.columns();
  const auto kernel = points.norm() == Norm::kL2   ? block_gaps<Norm::kL2>
                      : points.norm() == Norm::kL1 ? block_gaps<Norm::kL1>
                                                   : block_gaps<Norm::kMax>;
  std::vector<double> rows(kRows * columns);
  for (Index first = 0; first < std::ssize(others); first += kRows) {
    const Index count = std::min(kRows, std::ssize(others) - first);
    for (Index i = 0; i < count; ++i) {
      const Index start = pairs.row(others[first + i]) * columns;
      if (points.is_float32()) {
        widen(static_cast<const float*>(points.data()) + start, columns, &rows[i * columns]);
      } else {
        std::copy_n(static_cast<const double*>(points.data()) + start, columns, &rows[i * columns]);
      }
    }
    kernel(tile, lanes, rows.data(), count, columns, out + first * kTileLanes);
  }
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(tile_gaps);

ExactTiles::ExactTiles(Pairs pairs, Index size)
    : pairs_(std::move(pairs)), size_(size), cells_(tiles_for(size) * kTileLanes * pairs_.columns()) {}

ExactTiles::ExactTiles(Pairs pairs, std::span<const std::int32_t> items, const Device& device)
    : ExactTiles(std::move(pairs), std::ssize(items)) {
  const std::optional<Points>& points = pairs_.points();
  if (!points) {
    items_.assign(items.begin(), items.end());
    return;
  }
  device.for_ranges(tiles_for(size_) * kTileLanes, 16 * kTileLanes, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) {
      const Index row = pairs_.row(items[std::min(i, size_ - 1)]);
      for (Index c = 0; c < points->columns(); ++c) cells_[offset(i, c)] = (*points)(row, c);
    }
  });
}

void ExactTiles::gaps(Index tile, std::span<const std::int32_t> others, double* out) const {
  if (const std::optional<Points>& points = pairs_.points()) {
    HWY_DYNAMIC_DISPATCH(tile_gaps)
    (pairs_, *points, &cells_[offset(tile * kTileLanes, 0)], lanes(tile), others, out);
    return;
  }
  for (Index i = 0; i < std::ssize(others); ++i) {
    pairs_.gaps(others[i], std::span(items_).subspan(tile * kTileLanes, lanes(tile)), out + i * kTileLanes);
  }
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
