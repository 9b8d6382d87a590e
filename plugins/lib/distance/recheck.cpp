#include "plugins/lib/distance/recheck.hpp"

#include <algorithm>
#include <array>

#include "plugins/lib/distance/row_reader.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/recheck.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

// If the rows are computed, that is done on the way.
template <Norm kNorm, class T, bool kComputes>
void measure_in_lanes(const PaddedRows& queries, const Points& points, std::span<Pair> pairs) {
  const Doubles d;
  const StoredRows stored = points.stored();
  const Index columns = kComputes ? stored.columns : points.columns();
  for (Index first = 0; first < std::ssize(pairs); first += kLanes) {
    const Index count = std::min(kLanes, std::ssize(pairs) - first);
    std::array<const double*, kLanes> query;
    std::array<const T*, kLanes> row;
    std::array<double, kLanes> length;
    std::array<double, kLanes> on_zero_axis{};  // the differences there
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes; ++i) {
      const Pair& pair = pairs[first + std::min(i, count - 1)];
      const Index source = stored.source(pair.row);
      query[i] = queries[pair.query];
      row[i] = stored.row<T>(source);
      if (kComputes) length[i] = stored.length(source);
      if (kComputes && points.columns() > columns)
        on_zero_axis[i] = query[i][columns] - stored.on_zero_axis[source];
    }
    Vector totals = totals_of_pairs<kNorm>(columns, [&](Index i, Index c) HWY_ATTR {
      const Vector cells = load_as_double(d, row[i] + c);
      return hn::LoadU(d, query[i] + c) - (kComputes ? cells / hn::Set(d, length[i]) : cells);
    });
    if (kComputes) totals = accumulate_lanes<kNorm>(totals, hn::LoadU(d, on_zero_axis.data()));
    std::array<double, kLanes> reduced;
    hn::StoreU(kNorm == Norm::kL2 ? hn::Sqrt(totals) : totals, d, reduced.data());
    for (Index i = 0; i < count; ++i) pairs[first + i].reduced = reduced[i];
  }
}

template <class T>
void measure_cells(const PaddedRows& queries, const Points& points, std::span<Pair> pairs) {
  if (points.is_computed()) return measure_in_lanes<Norm::kL2, T, true>(queries, points, pairs);
  with_norm(points.norm(),
            [&](auto norm) HWY_ATTR { measure_in_lanes<norm(), T, false>(queries, points, pairs); });
}

void measure_pairs(const PaddedRows& queries, const Points& points, std::span<Pair> pairs) {
  if (points.stored().columns >= kLanes) {
    (points.stored().float32 ? measure_cells<float> : measure_cells<double>)(queries, points, pairs);
    return;
  }
  with_reader(points, [&](auto read) HWY_ATTR {
    for (Pair& pair : pairs)
      pair.reduced = reduced_distance(points.norm(), queries[pair.query], read(pair.row), points.columns());
  });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(measure_pairs);

void PaddedRows::load(const Points& points, std::span<const std::int32_t> rows) {
  for (const std::int32_t row : rows) prefetch_row(points, row);
  for (Index i = 0; i < std::ssize(rows); ++i) points.read(rows[i], &cells_[i * stride_]);
}

void measure(const PaddedRows& queries, const Points& points, std::span<Pair> pairs) {
  HWY_DYNAMIC_DISPATCH(measure_pairs)(queries, points, pairs);
}

}  // namespace trivet::kernels
#endif
