#include "plugins/eigen/cpu/row_kernels.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/eigen/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>

#include "plugins/lib/linalg/dense/partial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::eigen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using linalg::HWY_NAMESPACE::load_part;

using Doubles = hn::ScalableTag<double>;

// Entries by which to fetch ahead in a sparse matrix: about three nodes of a solid.
constexpr Index kSparseAhead = 729;
// Cells by which to fetch ahead in a block: beyond the tile being packed.
constexpr Index kBlockAhead = 512;

void pack(Blocks blocks, Range rows, double* tile, Index step) {
  const Doubles d;
  const Index lanes = hn::Lanes(d);
  for (const Block block : blocks) {
    const Index whole = (block.columns - 1) / lanes * lanes;
    const auto last = hn::FirstN(d, block.columns - whole);
    const double* from = block.data + rows.begin * block.columns;
    for (double* to = tile; to < tile + rows.size() * step; from += block.columns, to += step) {
      for (Index j = 0; j < whole; j += lanes) {
        __builtin_prefetch(from + j + kBlockAhead);
        hn::StoreU(hn::LoadU(d, from + j), d, to + j);
      }
      __builtin_prefetch(from + whole + kBlockAhead);
      hn::BlendedStore(load_part(last, d, from + whole), last, d, to + whole);
    }
    tile += block.columns;
  }
}

void add_up(Blocks in, const double* weights, Range rows, Block out) {
  const Doubles d;
  const Index lanes = hn::Lanes(d);
  for (Index i = rows.begin; i < rows.end; i += lanes) {
    const auto inside = hn::FirstN(d, HWY_MIN(rows.end - i, lanes));
    auto sum = hn::Zero(d);
    for (std::size_t j = 0; j < in.size(); ++j) {
      sum = hn::MulAdd(hn::Set(d, weights[j]), load_part(inside, d, in[j].data + i), sum);
    }
    hn::BlendedStore(sum, inside, d, out.data + i);
  }
}

// kVectors vectors of kRows rows of y that have the same columns in A. x and y begin at those vectors.
template <int kRows, int kVectors, class D>
HWY_INLINE void sparse_tile(D d, hn::Mask<D> last, const Csr& a, Index row, Block x, Block y) {
  const Index lanes = hn::Lanes(d);
  hn::Vec<D> sums[kRows * kVectors];
#pragma GCC unroll 6
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(d);
  const Index count = a.offsets[row + 1] - a.offsets[row];
  const std::int32_t* columns = a.columns + a.offsets[row];
  const double* values = a.values + a.value_starts[row];
  __builtin_prefetch(values + kSparseAhead);
  __builtin_prefetch(columns + kSparseAhead);
  for (Index at = 0; at < count; ++at) {
    // Three short streams side by side defeat the processor's own prefetching.
    if constexpr (kRows > 1) {
      __builtin_prefetch(values + kRows * at + kSparseAhead);
      __builtin_prefetch(columns + kRows * at + kSparseAhead);
    }
    const double* cells = x.data + Index{columns[at]} * x.columns;
    const auto end = load_part(last, d, cells + (kVectors - 1) * lanes);
#pragma GCC unroll 6
    for (int i = 0; i < kRows * kVectors; ++i) {
      const auto part = i % kVectors + 1 < kVectors ? hn::LoadU(d, cells) : end;
      sums[i] = hn::MulAdd(hn::Set(d, values[i / kVectors * count + at]), part, sums[i]);
    }
  }
#pragma GCC unroll 3
  for (int i = 0; i < kRows; ++i) {
    double* cells = y.data + (row + i) * y.columns;
    if constexpr (kVectors == 2) hn::StoreU(sums[2 * i], d, cells);
    hn::BlendedStore(sums[(i + 1) * kVectors - 1], last, d, cells + (kVectors - 1) * lanes);
  }
}

// The columns of y from `first` on, as far as one or two vectors reach.
template <int kVectors, class D>
HWY_NOINLINE void sparse_strip(D d, const Csr a, const std::uint8_t* shared, Range rows, Block x, Block y,
                               Index first) {
  const Index lanes = hn::Lanes(d);
  const auto last = hn::FirstN(d, HWY_MIN(x.columns - first - (kVectors - 1) * lanes, lanes));
  x.data += first;
  y.data += first;
  for (Index row = rows.begin; row < rows.end;) {
    if (shared[row] != 0) {
      sparse_tile<kSharedRows, kVectors>(d, last, a, row, x, y);
      row += kSharedRows;
    } else {
      sparse_tile<1, kVectors>(d, last, a, row++, x, y);
    }
  }
}

void sparse(const Csr& a, const std::uint8_t* shared, Range rows, Block x, Block y) {
  const Doubles d;
  const Index lanes = hn::Lanes(d);
  if (x.columns <= HWY_MIN(lanes, 2))
    return sparse_strip<1>(hn::CappedTag<double, 2>(), a, shared, rows, x, y, 0);
  if (x.columns <= HWY_MIN(lanes, 4))
    return sparse_strip<1>(hn::CappedTag<double, 4>(), a, shared, rows, x, y, 0);
  for (Index first = 0; first < x.columns; first += 2 * lanes) {
    if (x.columns - first > lanes) {
      sparse_strip<2>(d, a, shared, rows, x, y, first);
    } else {
      sparse_strip<1>(d, a, shared, rows, x, y, first);
    }
  }
}

}  // namespace trivet::eigen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::eigen {

HWY_EXPORT(pack);
HWY_EXPORT(add_up);
HWY_EXPORT(sparse);

void pack_rows(Blocks blocks, Range rows, double* tile, Index step) {
  HWY_DYNAMIC_DISPATCH(pack)(blocks, rows, tile, step);
}
void add_dot_products(Blocks left, Blocks right, Range rows, double* sums) {
  for (const Block& one : left) {
    for (const Block& other : right)
      *sums++ += dot_product(one.data + rows.begin, other.data + rows.begin, rows.size());
  }
}
void add_up_columns(Blocks in, const double* weights, Range rows, Block out) {
  HWY_DYNAMIC_DISPATCH(add_up)(in, weights, rows, out);
}
void multiply_rows(const Csr& matrix, const std::uint8_t* shared, Range rows, Block x, Block y) {
  HWY_DYNAMIC_DISPATCH(sparse)(matrix, shared, rows, x, y);
}

}  // namespace trivet::eigen
#endif
