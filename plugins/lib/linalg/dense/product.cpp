#include "plugins/lib/linalg/dense/product.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/linalg/dense/product.cpp"
#include <hwy/foreach_target.h>

#include "plugins/lib/linalg/dense/partial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::linalg::HWY_NAMESPACE {

// A tile's sums, one row of b and one cell of a fill the registers: 8 x 3 + 4 of 32, or 4 x 3 + 4 of 16.
constexpr int kTileRows = HWY_MAX_BYTES >= 64 ? 8 : 4;
constexpr int kTileVectors = 3;

// kRows x kVectors of c, of which the last vector may be cut short.
template <int kRows, int kVectors, class D, class T>
HWY_NOINLINE void tile(D d, const Product<T>& p, Index row, Index column) {
  const Index lanes = hn::Lanes(d);
  const auto last = hn::FirstN(d, HWY_MIN(p.columns - column - (kVectors - 1) * lanes, lanes));
  const auto load = [&](const T* cells, int v) HWY_ATTR {
    return v + 1 < kVectors ? hn::LoadU(d, cells + v * lanes) : load_part(last, d, cells + v * lanes);
  };
  // GCC keeps the sums in registers only if every loop over them is unrolled early.
  hn::Vec<D> sums[kRows * kVectors];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(d);
  const Index depth = p.depth;
  const Strided<T> a = p.a;
  const RowSet<const T> b{p.b.data + column, p.b.step, p.b.rows};
  const T* cell = a.data + row * a.row_step;
  // An address, not a pointer: it may lie outside the array.
  auto ahead = reinterpret_cast<std::uintptr_t>(a.data) + (p.prefetch + row * depth) * sizeof(T);
  for (Index k = 0; k < depth; ++k, cell += a.column_step, ahead += kRows * sizeof(T)) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead));
    hn::Vec<D> across[kVectors];
#pragma GCC unroll 3
    for (int v = 0; v < kVectors; ++v) across[v] = load(b.row(k), v);
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(hn::Set(d, cell[i / kVectors * a.row_step]), across[i % kVectors], sums[i]);
    }
  }
  const auto sign = hn::Set(d, p.store == Store::kSubtract ? T{-1} : T{1});
  const bool assign = p.store == Store::kAssign;
  const RowSet<T> c = p.c;
#pragma GCC unroll 8
  for (int i = 0; i < kRows; ++i) {
    T* cells = c.row(row + i) + column;
#pragma GCC unroll 3
    for (int v = 0; v < kVectors; ++v) {
      const auto sum = sums[i * kVectors + v];
      const auto result = assign ? sum : hn::MulAdd(sign, sum, load(cells, v));
      if (v + 1 < kVectors) {
        hn::StoreU(result, d, cells + v * lanes);
      } else {
        hn::BlendedStore(result, last, d, cells + v * lanes);
      }
    }
  }
}

// Rows narrower than a vector take a narrower one: a wide access would overlap the next row's, and a load
// that overlaps a pending store waits for it.
template <int kRows, class T>
void tile_row(const Product<T>& p, Index row) {
  const hn::ScalableTag<T> d;
  const Index lanes = hn::Lanes(d);
  if constexpr (HWY_MAX_BYTES > 16) {
    if (p.columns * sizeof(T) <= 16) return tile<kRows, 1>(hn::CappedTag<T, 16 / sizeof(T)>(), p, row, 0);
    if (p.columns * sizeof(T) <= 32) return tile<kRows, 1>(hn::CappedTag<T, 32 / sizeof(T)>(), p, row, 0);
  }
  for (Index column = 0; column < p.columns; column += kTileVectors * lanes) {
    if (p.columns - column > 2 * lanes) {
      tile<kRows, 3>(d, p, row, column);
    } else if (p.columns - column > lanes) {
      tile<kRows, 2>(d, p, row, column);
    } else {
      tile<kRows, 1>(d, p, row, column);
    }
  }
}

// What is left of a solid's rows is often a multiple of 3.
template <class T>
void multiply_tiles(const Product<T>& p) {
  Index row = 0;
  for (; row + kTileRows <= p.rows; row += kTileRows) tile_row<kTileRows>(p, row);
  for (; row + 3 <= p.rows; row += 3) tile_row<3>(p, row);
  for (; row < p.rows; ++row) tile_row<1>(p, row);
}

double dot(const double* left, const double* right, Index count) {
  const hn::ScalableTag<double> d;
  const Index lanes = hn::Lanes(d);
  auto even = hn::Zero(d);
  auto odd = hn::Zero(d);
  Index i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = hn::MulAdd(hn::LoadU(d, left + i), hn::LoadU(d, right + i), even);
    odd = hn::MulAdd(hn::LoadU(d, left + i + lanes), hn::LoadU(d, right + i + lanes), odd);
  }
  double sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
  for (; i < count; ++i) sum += left[i] * right[i];
  return sum;
}

void multiply_floats(const Product<float>& p) { multiply_tiles(p); }
void multiply_doubles(const Product<double>& p) { multiply_tiles(p); }

}  // namespace trivet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::linalg {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);
HWY_EXPORT(dot);

void multiply(const Product<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_floats)(product); }
void multiply(const Product<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_doubles)(product); }
double dot_product(const double* left, const double* right, Index count) {
  return HWY_DYNAMIC_DISPATCH(dot)(left, right, count);
}

}  // namespace trivet::linalg
#endif
