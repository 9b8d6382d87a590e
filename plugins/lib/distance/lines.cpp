#include "plugins/lib/distance/lines.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/distance/lines.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

template <class T>
void copy_lines(Lines<T> lines, Index length, double* out, Index stride) {
  for (Index i = 0; i < std::ssize(lines); ++i) widen(lines[i], length, out + i * stride);
}

// The last squares of each direction overlap those before them.
template <class T>
void transpose_lines(Lines<T> lines, Index length, double* out, Index stride) {
  const Index count = std::ssize(lines);
  if (count < kLanes || length < kLanes) {
    for (Index c = 0; c < length; ++c) {
      for (Index i = 0; i < count; ++i) out[c * stride + i] = lines[i][c];
    }
    return;
  }
  for (Index next_column = 0; next_column < length; next_column += kLanes) {
    const Index column = std::min(next_column, length - kLanes);
    for (Index next_line = 0; next_line < count; next_line += kLanes) {
      const Index line = std::min(next_line, count - kLanes);
      const Square square = load_transposed(&lines[line], column);
#pragma GCC unroll 8
      for (Index c = 0; c < kLanes; ++c) hn::StoreU(square[c], Doubles(), out + (column + c) * stride + line);
    }
  }
}

// A lane takes a line, so that its columns are summed in order.
template <Norm kNorm, class T>
void distances_by(const T* from, Lines<T> lines, Index length, double* out) {
  const Doubles d;
  for (Index first = 0; first < std::ssize(lines); first += kLanes) {
    std::array<const T*, 2 * kLanes> mine;  // and the next, which are fetched ahead
    for (Index i = 0; i < 2 * kLanes; ++i) mine[i] = lines[std::min(first + i, std::ssize(lines) - 1)];
    Vector totals = hn::Zero(d);
    Index column = 0;
    for (; column + kLanes <= length; column += kLanes) {
      const Square square = load_transposed(mine.data(), column);
#pragma GCC unroll 8
      for (Index c = 0; c < kLanes; ++c) {
        __builtin_prefetch(mine[kLanes + c] + column);
        totals = accumulate_lanes<kNorm>(totals, hn::Sub(square[c], hn::Set(d, from[column + c])));
      }
    }
    std::array<double, kLanes> lanes;
    hn::StoreU(totals, d, lanes.data());
    for (Index i = 0; i < std::min(kLanes, std::ssize(lines) - first); ++i) {
      double total = lanes[i];
      for (Index c = column; c < column + length % kLanes; ++c)
        total = accumulate(kNorm, total, static_cast<double>(mine[i][c]) - static_cast<double>(from[c]));
      out[first + i] = reduced_from_total(kNorm, total);
    }
  }
}

template <class T>
void distances_to_lines(Norm norm, const T* from, Lines<T> lines, Index length, double* out) {
  const auto kernel = norm == Norm::kL2   ? distances_by<Norm::kL2, T>
                      : norm == Norm::kL1 ? distances_by<Norm::kL1, T>
                                          : distances_by<Norm::kMax, T>;
  kernel(from, lines, length, out);
}

template <class T>
constexpr LineLoops<T> kLoops{copy_lines<T>, transpose_lines<T>, distances_to_lines<T>};
const LineLoops<float>* float_loops() { return &kLoops<float>; }
const LineLoops<double>* double_loops() { return &kLoops<double>; }

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(float_loops);
HWY_EXPORT(double_loops);

template <>
const LineLoops<float>& line_loops() {
  return *HWY_DYNAMIC_DISPATCH(float_loops)();
}
template <>
const LineLoops<double>& line_loops() {
  return *HWY_DYNAMIC_DISPATCH(double_loops)();
}

}  // namespace trivet::kernels
#endif
