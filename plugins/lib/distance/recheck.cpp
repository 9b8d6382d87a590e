#include "plugins/lib/distance/recheck.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/recheck.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

// Each round moves the lowest bit of a cell's lane to the top of its vector's number, and the reverse.
template <class D, std::size_t kLanes>
HWY_INLINE void transpose([[maybe_unused]] D d, [[maybe_unused]] std::array<hn::Vec<D>, kLanes>& square) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 3
  for (std::size_t done = 1; done < kLanes; done *= 2) {
    const std::array<hn::Vec<D>, kLanes> old = square;
#pragma GCC unroll 4
    for (std::size_t i = 0; i < kLanes / 2; ++i) {
      square[i] = hn::ConcatEven(d, old[2 * i + 1], old[2 * i]);
      square[kLanes / 2 + i] = hn::ConcatOdd(d, old[2 * i + 1], old[2 * i]);
    }
  }
#endif
}

// A reduced distance is summed in column order, so a lane must be a pair. Differences are taken along the
// rows, a square at a time, and then transposed. There are at least as many columns as lanes.
template <Norm kNorm, class D, class T>
void measure_in_lanes(D d, const WideRows& queries, const T* cells, Index columns, std::span<Pair> pairs) {
  constexpr Index kLanes = hn::MaxLanes(d);
  for (Index first = 0; first < std::ssize(pairs); first += kLanes) {
    const Index count = std::min(kLanes, std::ssize(pairs) - first);
    std::array<const double*, kLanes> query;
    std::array<const T*, kLanes> row;
#pragma GCC unroll 8
    for (Index i = 0; i < kLanes; ++i) {
      const Pair& pair = pairs[first + std::min(i, count - 1)];
      query[i] = queries[pair.query];
      row[i] = cells + pair.row * columns;
    }
    auto totals = hn::Zero(d);
    for (Index next = 0; next < columns; next += kLanes) {
      const Index c = std::min(next, columns - kLanes);  // the last square overlaps the one before
      std::array<hn::Vec<D>, kLanes> square;
#pragma GCC unroll 8
      for (Index i = 0; i < kLanes; ++i)
        square[i] = hn::LoadU(d, query[i] + c) - load_as_double(d, row[i] + c);
      transpose(d, square);
#pragma GCC unroll 8
      for (Index i = 0; i < kLanes; ++i) {
        if (c + i >= next) totals = accumulate_lanes<kNorm>(totals, square[i]);
      }
    }
    std::array<double, kLanes> reduced;
    hn::StoreU(kNorm == Norm::kL2 ? hn::Sqrt(totals) : totals, d, reduced.data());
    for (Index i = 0; i < count; ++i) pairs[first + i].reduced = reduced[i];
  }
}

template <class T>
void measure_cells(const WideRows& queries, const Points& points, std::span<Pair> pairs) {
  const hn::CappedTag<double, 8> d;
  const auto* cells = static_cast<const T*>(points.data());
  const Index columns = points.columns();
  if (columns < static_cast<Index>(hn::Lanes(d))) {
    for (Pair& pair : pairs)
      pair.reduced =
          reduced_distance(points.norm(), queries[pair.query], cells + pair.row * columns, columns);
    return;
  }
  if (points.norm() == Norm::kL2) measure_in_lanes<Norm::kL2>(d, queries, cells, columns, pairs);
  if (points.norm() == Norm::kL1) measure_in_lanes<Norm::kL1>(d, queries, cells, columns, pairs);
  if (points.norm() == Norm::kMax) measure_in_lanes<Norm::kMax>(d, queries, cells, columns, pairs);
}

void measure_pairs(const WideRows& queries, const Points& points, std::span<Pair> pairs) {
  if (points.is_float32()) measure_cells<float>(queries, points, pairs);
  if (!points.is_float32()) measure_cells<double>(queries, points, pairs);
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(measure_pairs);

void WideRows::load(const Points& points, std::span<const std::int32_t> rows) {
  for (const std::int32_t row : rows) prefetch_row(points, row);
  points.visit([&](const auto* cells) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      std::copy_n(cells + rows[i] * points.columns(), points.columns(), &cells_[i * stride_]);
    }
  });
}

void measure(const WideRows& queries, const Points& points, std::span<Pair> pairs) {
  HWY_DYNAMIC_DISPATCH(measure_pairs)(queries, points, pairs);
}

}  // namespace trivet::kernels
#endif
