// Gower's distance from one row to 64 others at a time: the mean of min(|x - y|, 1) over the columns in which
// neither cell is a gap (NaN). As gower.hpp codes a table, that serves numbers and texts alike.
#include "plugins/distances/cpu/gower_tile.hpp"

#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/lib/distance/lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/distances/cpu/gower_tile.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::distances::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using kernels::kTileLanes;
using kernels::HWY_NAMESPACE::Doubles;
using kernels::HWY_NAMESPACE::kLanes;
using kernels::HWY_NAMESPACE::Vector;

// `tile` holds 64 rows, column by column.
void gower_lanes(const double* row, const double* tile, Index columns, double* out) {
  constexpr Index kVectors = 4;
  const Doubles d;
  const Vector one = hn::Set(d, 1);
  for (Index lane = 0; lane < kTileLanes; lane += kVectors * kLanes) {
    std::array<Vector, kVectors> totals{};
    std::array<Vector, kVectors> shared{};
    for (Index c = 0; c < columns; ++c) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        const Vector difference =
            hn::Abs(hn::Set(d, row[c]) - hn::Load(d, tile + c * kTileLanes + lane + v * kLanes));
        const auto present = difference >= hn::Zero(d);
        totals[v] = totals[v] + hn::IfThenElseZero(present, hn::Min(difference, one));
        shared[v] = shared[v] + hn::IfThenElseZero(present, one);
      }
    }
#pragma GCC unroll 4
    for (Index v = 0; v < kVectors; ++v) hn::StoreU(totals[v] / shared[v], d, out + lane + v * kLanes);
  }
}

}  // namespace trivet::distances::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::distances {

HWY_EXPORT(gower_lanes);

void gower_tile(const GowerRows& table, Range rows, Range others, double* out) {
  using kernels::kTileLanes;
  const auto row = [&](Index i) { return &table.cells[i * table.columns]; };
  std::array<const double*, kTileLanes> lines{};
  for (Index i = 0; i < kTileLanes; ++i) lines[i] = row(std::min(others.begin + i, others.end - 1));
  RawVector<double> tile(table.columns * kTileLanes);
  kernels::line_loops<double>().transpose(lines, table.columns, tile.data(), kTileLanes);
  for (Index i = 0; i < rows.size(); ++i)
    HWY_DYNAMIC_DISPATCH(gower_lanes)(row(rows.begin + i), tile.data(), table.columns, out + i * kTileLanes);
}

}  // namespace trivet::distances
#endif
