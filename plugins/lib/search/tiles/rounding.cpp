#include "plugins/lib/search/tiles/rounding.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/tiles/rounding.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/base/integer_dot-inl.hpp"
#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

using RealTag = hn::CappedTag<double, PaddedRows::kPadding>;
constexpr RealTag kReal;

template <Norm kNorm>
HWY_INLINE double length_of(hn::Vec<RealTag> totals) {
  return reduced_from_total(kNorm, total_of_lanes<kNorm>(kReal, totals));
}

template <Norm kNorm, class Code>
Rounding round_in_norm(const double* row, const Grid& grid, std::int32_t* words) {
  const hn::Rebind<std::int32_t, RealTag> integers;
  const hn::Rebind<Code, RealTag> codes;
  const auto step = hn::Set(kReal, grid.step);
  const auto per_step = hn::Set(kReal, 1 / grid.step);
  const auto low = hn::Set(kReal, -grid.levels * grid.step);
  const auto high = hn::Set(kReal, std::max(grid.levels - 1, 0) * grid.step);
  const auto flip = hn::Set(codes, static_cast<Code>(grid.flip));
  auto length = hn::Zero(kReal);
  auto outside = length;
  auto error = length;
  auto sum = length;
  auto squares = length;
  for (std::size_t c = 0; c < grid.centre.size(); c += hn::Lanes(kReal)) {
    const auto offset = hn::LoadU(kReal, row + c) - hn::LoadU(kReal, &grid.centre[c]);
    const auto inside = hn::Min(hn::Max(offset, low), high);
    const auto code = hn::Round(inside * per_step);
    hn::StoreU(hn::DemoteTo(codes, hn::DemoteTo(integers, code)) ^ flip, codes,
               reinterpret_cast<Code*>(words) + c);
    length = accumulate_lanes<kNorm>(length, offset);
    error = accumulate_lanes<kNorm>(error, (kNorm == Norm::kL2 ? offset : inside) - code * step);
    outside = accumulate_lanes<kNorm>(outside, offset - inside);
    sum += code;
    squares += code * code;
  }
  if (kNorm != Norm::kL2)
    return {length_of<kNorm>(length), length_of<kNorm>(outside), length_of<kNorm>(error), 0, 0};
  return {length_of<kNorm>(length), 0, length_of<kNorm>(error), length_of<Norm::kL1>(sum),
          length_of<Norm::kL1>(squares)};
}

Rounding round_row(Scoring scoring, const double* row, const Grid& grid, std::int32_t* words) {
  if (scoring == Scoring::kByteDot) return round_in_norm<Norm::kL2, std::int8_t>(row, grid, words);
  if (scoring == Scoring::kHalfDot) return round_in_norm<Norm::kL2, std::int16_t>(row, grid, words);
  if (scoring == Scoring::kByteSum) return round_in_norm<Norm::kL1, std::int8_t>(row, grid, words);
  return round_in_norm<Norm::kMax, std::int8_t>(row, grid, words);
}

template <Norm kNorm>
double offset_in_norm(const double* row, std::span<const double> centre) {
  auto totals = hn::Zero(kReal);
  for (std::size_t c = 0; c < centre.size(); c += hn::Lanes(kReal)) {
    totals = accumulate_lanes<kNorm>(totals, hn::LoadU(kReal, row + c) - hn::LoadU(kReal, &centre[c]));
  }
  return length_of<kNorm>(totals);
}

// Clipping a few steps off a column errs less than doubling the unit of all, so bytes may overshoot a little.
double step_to_fit(Scoring scoring, const double* row, std::span<const double> centre) {
  constexpr double kClipped = 1.0625;
  if (scoring == Scoring::kHalfDot) return offset_in_norm<Norm::kL2>(row, centre) / kLongestHalves;
  return offset_in_norm<Norm::kMax>(row, centre) / (kClipped * kSignedByteLevels);
}

int levels_of_target() { return kSignedByteLevels; }

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(round_row);
HWY_EXPORT(step_to_fit);
HWY_EXPORT(levels_of_target);

Rounding round_to_grid(Scoring scoring, const double* row, const Grid& grid, std::int32_t* words) {
  return HWY_DYNAMIC_DISPATCH(round_row)(scoring, row, grid, words);
}

double least_step(Scoring scoring, const double* row, std::span<const double> centre) {
  return HWY_DYNAMIC_DISPATCH(step_to_fit)(scoring, row, centre);
}

int signed_byte_levels() { return HWY_DYNAMIC_DISPATCH(levels_of_target)(); }

}  // namespace trivet::kernels
#endif
