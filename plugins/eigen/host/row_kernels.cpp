#include "plugins/eigen/host/row_kernels.hpp"

#include <array>

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/eigen/host/row_kernels.cpp"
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

// The rest is for sums += left' right and out = in weights, where a row of `right` or `out` fits one
// or two registers. Each cell of the other factor is broadcast against such a row, so nothing is packed.

// Sums for each narrow block. Those of two fill half of the registers.
constexpr int kSums = HWY_MAX_BYTES >= 64 ? 8 : 4;
constexpr Index kRowsAhead = 64;

// The columns of a block that one register holds.
struct Part {
  double* data;
  int step;  // between rows
  int columns;
};

// The two blocks, or the two parts of one. The second is empty if one register holds all.
template <class D>
HWY_INLINE std::array<Part, 2> parts_of(D d, Blocks blocks) {
  const Block first = blocks.front();
  const Block last = blocks.back();
  if (blocks.size() == 2)
    return {{{first.data, first.columns, first.columns}, {last.data, last.columns, last.columns}}};
  const int held = HWY_MIN(first.columns, static_cast<int>(hn::Lanes(d)));
  return {{{first.data, first.columns, held}, {first.data + held, first.columns, first.columns - held}}};
}

// kColumns columns of `left`, from `first` on. Those past its last are read, and dropped. Where they are few,
// rows take turns at the sums, so that none waits for the one before.
template <int kColumns, int kBlocks, class D>
HWY_INLINE void gram_strip(D d, Block left, int first, Blocks right, Range rows, double* sums) {
  constexpr int kTurns = kSums / kColumns;
  hn::Vec<D> parts[kSums * kBlocks];
#pragma GCC unroll 16
  for (auto& part : parts) part = hn::Zero(d);
  const std::array<Part, 2> blocks = parts_of(d, right);
  const hn::Mask<D> masks[2] = {hn::FirstN(d, blocks[0].columns), hn::FirstN(d, blocks[1].columns)};
  const auto add_row = [&](Index row, int turn) HWY_ATTR __attribute__((always_inline)) {
    const double* cells = left.data + row * left.columns + first;
    __builtin_prefetch(cells + kRowsAhead * left.columns);
#pragma GCC unroll 2
    for (int b = 0; b < kBlocks; ++b) {
      const auto across = load_part(masks[b], d, blocks[b].data + row * blocks[b].step);
#pragma GCC unroll 8
      for (int i = 0; i < kColumns; ++i) {
        auto& part = parts[(b * kTurns + turn) * kColumns + i];
        part = hn::MulAdd(hn::Set(d, cells[i]), across, part);
      }
    }
  };
  Index row = rows.begin;
  for (; row + kTurns <= rows.end; row += kTurns) {
#pragma GCC unroll 2
    for (int turn = 0; turn < kTurns; ++turn) add_row(row + turn, turn);
  }
  if (row < rows.end) add_row(row, 0);

  const int width = total_columns(right);
#pragma GCC unroll 16
  for (int at = 0; at < kSums * kBlocks; ++at) {
    const int b = at / kSums;
    if (first + at % kColumns >= left.columns) continue;
    double* cells = sums + (first + at % kColumns) * width + b * blocks[0].columns;
    hn::BlendedStore(hn::Add(load_part(masks[b], d, cells), parts[at]), masks[b], d, cells);
  }
}

template <int kColumns, int kBlocks, class D>
HWY_NOINLINE void gram_blocks(D d, Blocks left, Blocks right, Range rows, double* sums) {
  for (const Block block : left) {
    for (int first = 0; first < block.columns; first += kColumns) {
      gram_strip<kColumns, kBlocks>(d, block, first, right, rows, sums);
    }
    sums += block.columns * total_columns(right);
  }
}

// All of the rows are read before any is written.
template <int kRows, int kBlocks, class D>
HWY_INLINE void combine_tile(D d, Blocks in, const double* weights, Index row, Blocks out) {
  const std::array<Part, 2> blocks = parts_of(d, out);
  const int width = total_columns(out);
  hn::Vec<D> sums[kRows * kBlocks];
#pragma GCC unroll 16
  for (auto& sum : sums) sum = hn::Zero(d);
  for (const Block block : in) {
    const double* cells = block.data + row * block.columns;
    for (Index k = 0; k < block.columns; ++k, weights += width) {
      __builtin_prefetch(cells + kRowsAhead * block.columns + k * kRows);
#pragma GCC unroll 2
      for (int b = 0; b < kBlocks; ++b) {
        const auto across = hn::LoadU(d, weights + b * blocks[0].columns);
#pragma GCC unroll 8
        for (int i = 0; i < kRows; ++i) {
          sums[b * kRows + i] =
              hn::MulAdd(hn::Set(d, cells[i * block.columns + k]), across, sums[b * kRows + i]);
        }
      }
    }
  }
#pragma GCC unroll 16
  for (int at = 0; at < kRows * kBlocks; ++at) {
    const Part block = blocks[at / kRows];
    hn::BlendedStore(sums[at], hn::FirstN(d, block.columns), d, block.data + (row + at % kRows) * block.step);
  }
}

template <int kBlocks, class D>
HWY_NOINLINE void combine_blocks(D d, Blocks in, const double* weights, Range rows, Blocks out) {
  Index row = rows.begin;
  for (; row + kSums <= rows.end; row += kSums) combine_tile<kSums, kBlocks>(d, in, weights, row, out);
  for (; row < rows.end; ++row) combine_tile<1, kBlocks>(d, in, weights, row, out);
}

using Four = hn::CappedTag<double, 4>;

int widest(Blocks blocks) { return HWY_MAX(blocks.front().columns, blocks.back().columns); }

int registers(Blocks blocks) {
  const auto lanes = static_cast<int>(hn::Lanes(Doubles()));
  int count = 0;
  for (const Block& block : blocks) count += (block.columns + lanes - 1) / lanes;
  return count;
}

bool narrow(Blocks blocks) { return registers(blocks) <= 2; }

void narrow_gram(Blocks left, Blocks right, Range rows, double* sums) {
  const bool one = registers(right) == 1;
  if (widest(right) <= 4)
    return (one ? gram_blocks<4, 1, Four> : gram_blocks<4, 2, Four>)({}, left, right, rows, sums);
  (one ? gram_blocks<kSums, 1, Doubles> : gram_blocks<kSums, 2, Doubles>)({}, left, right, rows, sums);
}

void narrow_combine(Blocks in, const double* weights, Range rows, Blocks out) {
  const bool one = registers(out) == 1;
  if (widest(out) <= 4)
    return (one ? combine_blocks<1, Four> : combine_blocks<2, Four>)({}, in, weights, rows, out);
  (one ? combine_blocks<1, Doubles> : combine_blocks<2, Doubles>)({}, in, weights, rows, out);
}

}  // namespace trivet::eigen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::eigen {

HWY_EXPORT(pack);
HWY_EXPORT(add_up);
HWY_EXPORT(sparse);
HWY_EXPORT(narrow);
HWY_EXPORT(narrow_gram);
HWY_EXPORT(narrow_combine);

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
bool are_narrow(Blocks blocks) { return HWY_DYNAMIC_DISPATCH(narrow)(blocks); }
void add_narrow_gram(Blocks left, Blocks right, Range rows, double* sums) {
  HWY_DYNAMIC_DISPATCH(narrow_gram)(left, right, rows, sums);
}
void combine_narrow(Blocks in, const double* weights, Range rows, Blocks out) {
  HWY_DYNAMIC_DISPATCH(narrow_combine)(in, weights, rows, out);
}

}  // namespace trivet::eigen
#endif
