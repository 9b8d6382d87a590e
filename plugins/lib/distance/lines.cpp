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
      const Square square = load_transposed(
          [&](Index i) HWY_ATTR { return load_as_double(Doubles(), lines[line + i] + column); });
#pragma GCC unroll 8
      for (Index c = 0; c < kLanes; ++c) hn::StoreU(square[c], Doubles(), out + (column + c) * stride + line);
    }
  }
}

template <class T>
void divide_line(const T* line, Index length, double divisor, double* out) {
  const Doubles d;
  Index c = 0;
  for (; c + kLanes <= length; c += kLanes)
    hn::StoreU(load_as_double(d, line + c) / hn::Set(d, divisor), d, out + c);
  for (Index rest = 0; rest < length % kLanes; ++rest) out[c + rest] = line[c + rest] / divisor;
}

template <Norm kNorm, class T>
void distances_by(const T* from, Lines<T> lines, Index length, double* out) {
  const Doubles d;
  const Index count = std::ssize(lines);
  if (length < kLanes) {
    for (Index i = 0; i < count; ++i) out[i] = reduced_distance(kNorm, lines[i], from, length);
    return;
  }
  for (Index first = 0; first < count; first += kLanes) {
    std::array<const T*, 2 * kLanes> mine;  // and the next, which are fetched ahead
    for (Index i = 0; i < 2 * kLanes; ++i) mine[i] = lines[std::min(first + i, count - 1)];
    const Vector totals = totals_of_pairs<kNorm>(length, [&](Index i, Index c) HWY_ATTR {
      __builtin_prefetch(mine[kLanes + i] + c);
      return load_as_double(d, mine[i] + c) - load_as_double(d, from + c);
    });
    std::array<double, kLanes> reduced;
    hn::StoreU(kNorm == Norm::kL2 ? hn::Sqrt(totals) : totals, d, reduced.data());
    for (Index i = 0; i < std::min(kLanes, count - first); ++i) out[first + i] = reduced[i];
  }
}

template <class T>
void distances_to_lines(Norm norm, const T* from, Lines<T> lines, Index length, double* out) {
  with_norm(norm, [&](auto known) HWY_ATTR { distances_by<known()>(from, lines, length, out); });
}

double survey(const double* upper, const double* lower, Index lines, Index length, double asymmetry,
              char* has_zero) {
  const Doubles d;
  Vector most = hn::Zero(d);
  for (Index line = 0; line < lines; ++line) {
    auto zeros = hn::FirstN(d, 0);
    for (Index c = 0; c < length; c += kLanes) {
      const auto counts = hn::FirstN(d, length - c);
      const Vector cells = hn::LoadU(d, upper + line * 64 + c);
      const Vector images = hn::LoadU(d, lower + line * 64 + c);
      const auto sound =
          hn::And(cells >= hn::Zero(d), hn::Abs(images - cells) <= hn::Set(d, asymmetry) * cells);
      most = hn::Max(most, hn::IfThenElseZero(counts, hn::IfThenElse(sound, cells, hn::Set(d, kInfinity))));
      zeros = hn::Or(zeros, hn::And(counts, cells == hn::Zero(d)));
    }
    if (!hn::AllFalse(d, zeros)) has_zero[line] = 1;
  }
  return hn::GetLane(hn::MaxOfLanes(d, most));
}

template <class T>
constexpr LineLoops<T> kLoops{copy_lines<T>, transpose_lines<T>, divide_line<T>, distances_to_lines<T>};
const LineLoops<float>* float_loops() { return &kLoops<float>; }
const LineLoops<double>* double_loops() { return &kLoops<double>; }

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(float_loops);
HWY_EXPORT(double_loops);
HWY_EXPORT(survey);

double survey_lines(const double* upper, const double* lower, Index lines, Index length, double asymmetry,
                    char* has_zero) {
  return HWY_DYNAMIC_DISPATCH(survey)(upper, lower, lines, length, asymmetry, has_zero);
}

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
