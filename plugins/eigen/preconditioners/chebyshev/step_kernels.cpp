#include "plugins/eigen/preconditioners/chebyshev/step_kernels.hpp"

#undef HWY_WANT_AVX3_DL  // it adds nothing for floating point
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/eigen/preconditioners/chebyshev/step_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::eigen::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// `sum` is the row's part of G w(k), but for `diagonal` times its own cell. `cell` is where the lanes begin.
template <class D>
HWY_INLINE void finish(D d, hn::Vec<D> sum, float diagonal, const StepWeights& weights, int lane,
                       const StepVectors vectors, Index cell) {
  const auto own = hn::Load(d, vectors.current + cell);
  auto next = hn::Mul(hn::LoadU(d, weights.gap + lane), hn::Sub(hn::Load(d, vectors.right + cell), own));
  next = hn::NegMulAdd(hn::LoadU(d, weights.previous + lane), hn::Load(d, vectors.other + cell), next);
  next = hn::MulAdd(hn::LoadU(d, weights.product + lane), hn::MulAdd(hn::Set(d, diagonal), own, sum), next);
  hn::Store(next, d, vectors.other + cell);
}

template <int kLanes, bool kCoded>
HWY_NOINLINE void sliced(const SlicedView matrix, Range slices, const StepWeights weights,
                         const StepVectors vectors) {
  const hn::CappedTag<float, kLanes> d;
  for (int lane = 0; lane < kLanes; lane += static_cast<int>(hn::Lanes(d))) {
    const float* current = vectors.current + lane;
    for (Index slice = slices.begin; slice < slices.end; ++slice) {
      hn::Vec<decltype(d)> sums[kSliceRows];
#pragma GCC unroll 4
      for (auto& sum : sums) sum = hn::Zero(d);
      const Index end = matrix.starts[slice + 1];
      for (Index at = matrix.starts[slice]; at < end; at += kSliceRows) {
#pragma GCC unroll 4
        for (int i = 0; i < kSliceRows; ++i) {
          const std::uint32_t word = matrix.words[at + i];
          const float value = matrix.values[kCoded ? word % (1U << kCodeBits) : at + i];
          const Index column = kCoded ? word >> kCodeBits : word;
          sums[i] = hn::MulAdd(hn::Set(d, value), hn::Load(d, current + column * kLanes), sums[i]);
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < kSliceRows; ++i) {
        const Index row = slice * kSliceRows + i;
        finish(d, sums[i], matrix.diagonal[row], weights, lane, vectors, row * kLanes + lane);
      }
    }
  }
}

void any_sliced(const SlicedView& matrix, Range slices, const StepWeights& weights,
                const StepVectors& vectors) {
  const auto wide = matrix.coded ? sliced<kMostLanes, true> : sliced<kMostLanes, false>;
  const auto narrow = matrix.coded ? sliced<kLeastLanes, true> : sliced<kLeastLanes, false>;
  (vectors.lanes == kMostLanes ? wide : narrow)(matrix, slices, weights, vectors);
}

void plain(const PlainView& view, Range rows, const StepWeights& weights, const StepVectors& vectors) {
  const hn::CappedTag<float, kLeastLanes> d;
  const Csr matrix = view.matrix;
  for (int lane = 0; lane < kLeastLanes; lane += static_cast<int>(hn::Lanes(d))) {
    for (Index row = rows.begin; row < rows.end; ++row) {
      const auto columns = matrix.columns_of(row);
      const double* values = matrix.values + matrix.value_starts[row];
      const auto add = [&, factor = view.row_factors[row]](std::size_t at,
                                                           hn::Vec<decltype(d)> sum) HWY_ATTR {
        const auto cells = hn::Load(d, vectors.current + Index{columns[at]} * kLeastLanes + lane);
        return hn::MulAdd(hn::Set(d, static_cast<float>(factor * values[at])), cells, sum);
      };
      // Two sums, so that a long row does not wait for each addition.
      auto even = hn::Zero(d);
      auto odd = columns.size() % 2 == 1 ? add(0, even) : even;
      for (std::size_t at = columns.size() % 2; at < columns.size(); at += 2) {
        even = add(at, even);
        odd = add(at + 1, odd);
      }
      finish(d, hn::Add(even, odd), view.shift, weights, lane, vectors, row * kLeastLanes + lane);
    }
  }
}

}  // namespace trivet::eigen::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::eigen {

HWY_EXPORT(any_sliced);
HWY_EXPORT(plain);

void step_slices(const SlicedView& matrix, Range slices, const StepWeights& weights,
                 const StepVectors& vectors) {
  HWY_DYNAMIC_DISPATCH(any_sliced)(matrix, slices, weights, vectors);
}
void step_rows(const PlainView& matrix, Range rows, const StepWeights& weights, const StepVectors& vectors) {
  HWY_DYNAMIC_DISPATCH(plain)(matrix, rows, weights, vectors);
}

}  // namespace trivet::eigen
#endif
