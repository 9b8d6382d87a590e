#include "plugins/eigen/cpu/narrow_kernels.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/eigen/cpu/narrow_kernels.cpp"
#include <hwy/foreach_target.h>

#include "plugins/lib/linalg/dense/partial-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::eigen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using linalg::HWY_NAMESPACE::load_part;

// Sums for each narrow block. Those of two fill half of the registers.
constexpr int kSums = HWY_MAX_BYTES >= 64 ? 8 : 4;
constexpr Index kRowsAhead = 64;

// kColumns columns of `left`, from `first` on. Those past its last are read, and dropped. Where they are few,
// rows take turns at the sums, so that none waits for the one before.
template <int kColumns, int kBlocks, class D>
HWY_INLINE void gram_strip(D d, Block left, int first, Blocks right, Range rows, double* sums) {
  constexpr int kTurns = kSums / kColumns;
  hn::Vec<D> parts[kSums * kBlocks];
#pragma GCC unroll 16
  for (auto& part : parts) part = hn::Zero(d);
  const Block blocks[2] = {right.front(), right.back()};
  const hn::Mask<D> masks[2] = {hn::FirstN(d, blocks[0].columns), hn::FirstN(d, blocks[1].columns)};
  const auto add_row = [&](Index row, int turn) HWY_ATTR __attribute__((always_inline)) {
    const double* cells = left.data + row * left.columns + first;
    __builtin_prefetch(cells + kRowsAhead * left.columns);
#pragma GCC unroll 2
    for (int b = 0; b < kBlocks; ++b) {
      const auto across = load_part(masks[b], d, blocks[b].data + row * blocks[b].columns);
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
  const Block blocks[2] = {out.front(), out.back()};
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
    const Block block = blocks[at / kRows];
    hn::BlendedStore(sums[at], hn::FirstN(d, block.columns), d,
                     block.data + (row + at % kRows) * block.columns);
  }
}

template <int kBlocks, class D>
HWY_NOINLINE void combine_blocks(D d, Blocks in, const double* weights, Range rows, Blocks out) {
  Index row = rows.begin;
  for (; row + kSums <= rows.end; row += kSums) combine_tile<kSums, kBlocks>(d, in, weights, row, out);
  for (; row < rows.end; ++row) combine_tile<1, kBlocks>(d, in, weights, row, out);
}

using Whole = hn::ScalableTag<double>;
using Four = hn::CappedTag<double, 4>;

int widest(Blocks blocks) { return HWY_MAX(blocks.front().columns, blocks.back().columns); }

bool narrow(Blocks blocks) {
  return blocks.size() <= 2 && widest(blocks) <= static_cast<int>(hn::Lanes(Whole()));
}

void narrow_gram(Blocks left, Blocks right, Range rows, double* sums) {
  const bool one = right.size() == 1;
  if (widest(right) <= 4)
    return (one ? gram_blocks<4, 1, Four> : gram_blocks<4, 2, Four>)({}, left, right, rows, sums);
  (one ? gram_blocks<kSums, 1, Whole> : gram_blocks<kSums, 2, Whole>)({}, left, right, rows, sums);
}

void narrow_combine(Blocks in, const double* weights, Range rows, Blocks out) {
  const bool one = out.size() == 1;
  if (widest(out) <= 4)
    return (one ? combine_blocks<1, Four> : combine_blocks<2, Four>)({}, in, weights, rows, out);
  (one ? combine_blocks<1, Whole> : combine_blocks<2, Whole>)({}, in, weights, rows, out);
}

}  // namespace trivet::eigen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::eigen {

HWY_EXPORT(narrow);
HWY_EXPORT(narrow_gram);
HWY_EXPORT(narrow_combine);

bool are_narrow(Blocks blocks) { return HWY_DYNAMIC_DISPATCH(narrow)(blocks); }
void add_narrow_gram(Blocks left, Blocks right, Range rows, double* sums) {
  HWY_DYNAMIC_DISPATCH(narrow_gram)(left, right, rows, sums);
}
void combine_narrow(Blocks in, const double* weights, Range rows, Blocks out) {
  HWY_DYNAMIC_DISPATCH(narrow_combine)(in, weights, rows, out);
}

}  // namespace trivet::eigen
#endif
