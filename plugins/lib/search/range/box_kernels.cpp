#include "plugins/lib/search/range/box_kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/range/box_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

using RealTag = hn::CappedTag<double, kBlockPadding>;
using Reals = hn::Vec<RealTag>;
constexpr RealTag kReal;
constexpr Index kLanes = hn::MaxLanes(kReal);

// kColumns is their number, or 0 for any.
template <Norm kNorm, Index kColumns>
struct Kernels {
  // Takes difference(c) of each column into the lanes' totals. The first needs no addition.
  template <class Difference>
  static HWY_INLINE Reals total_of(Index columns, const Difference& difference) {
    const Reals first = difference(0);
    Reals total = kNorm == Norm::kL2 ? first * first : hn::Abs(first);
    for (Index c = 1; c < (kColumns > 0 ? kColumns : columns); ++c)
      total = accumulate_lanes<kNorm>(total, difference(c));
    return total;
  }

  static std::array<double, 2> gaps(const double* box, const double* two_boxes, Index any_columns) {
    const Index columns = kColumns > 0 ? kColumns : any_columns;
    const auto gap_to = [&](const double* other) HWY_ATTR {
      return hn::GetLane(total_of(columns, [&](Index c) HWY_ATTR {
        const Reals apart =
            hn::Max(hn::Set(kReal, other[c] - box[columns + c]), hn::Set(kReal, box[c] - other[columns + c]));
        return hn::Max(apart, hn::Zero(kReal));
      }));
    };
    return {gap_to(two_boxes), gap_to(two_boxes + 2 * columns)};
  }

  // With a ball in each lane.
  template <bool kWhole>
  static Mask test_box(const Balls& balls, Mask which, const double* box) {
    const Index columns = kColumns > 0 ? kColumns : balls.columns;
    const Reals most = hn::Set(kReal, balls.total);
    const Index end = kMostBlockPoints - std::countl_zero(which);
    Mask passed = 0;
    for (Index first = std::countr_zero(which); first < end; first += kLanes) {
      const Reals total = total_of(columns, [&](Index c) HWY_ATTR {
        const Reals at = hn::LoadU(kReal, balls.centres.cells + c * balls.centres.stride + first);
        if (!kWhole) return outside(kReal, at, box[c], box[columns + c]);
        return hn::Max(at - hn::Set(kReal, box[c]), hn::Set(kReal, box[columns + c]) - at);
      });
      passed |= Mask{bits_of(kReal, total <= most)} << first;
    }
    return passed & which;
  }

  // With a point of the block in each lane.
  static HWY_INLINE Reals totals_from(const Balls& balls, Index ball, const PointBlock& block, Index first) {
    return total_of(balls.columns, [&](Index c) HWY_ATTR {
      return hn::Set(kReal, balls.centres.cells[c * balls.centres.stride + ball]) -
             hn::LoadU(kReal, block.cells + c * block.stride + first);
    });
  }

  // These two copy the structs, which then stay in registers across the stores.
  static void measure(const Balls& given_balls, Mask which, const PointBlock& given_block,
                      BlockPairs& pairs) {
    const Balls balls = given_balls;
    const PointBlock block = given_block;
    const Reals most = hn::Set(kReal, balls.total);
    for (; which != 0; which &= which - 1) {
      const Index ball = std::countr_zero(which);
      Mask inside = 0;
      for (Index first = 0; first < block.size; first += kLanes) {
        const Reals total = totals_from(balls, ball, block, first);
        hn::Store(total, kReal, &pairs.totals[ball][first]);
        inside |= Mask{bits_of(kReal, total <= most)} << first;
      }
      pairs.inside[ball] = inside & first_points(block.size);
    }
  }

  static Mask weigh(const Balls& given_balls, Mask which, const PointBlock& given_block,
                    const double* weights, double* sums, double cap) {
    const Balls balls = given_balls;
    const PointBlock block = given_block;
    const Reals most = hn::Set(kReal, balls.total);
    const Index last = (block.size - 1) / kLanes * kLanes;
    const Reals last_weights =
        hn::IfThenElseZero(hn::FirstN(kReal, block.size - last), hn::LoadU(kReal, weights + last));
    Mask full = 0;
    for (; which != 0; which &= which - 1) {
      const Index ball = std::countr_zero(which);
      Reals sum = hn::IfThenElseZero(totals_from(balls, ball, block, last) <= most, last_weights);
      for (Index first = 0; first < last; first += kLanes)
        sum += hn::IfThenElseZero(totals_from(balls, ball, block, first) <= most,
                                  hn::LoadU(kReal, weights + first));
      sums[ball] += hn::GetLane(hn::SumOfLanes(kReal, sum));
      full |= Mask{sums[ball] >= cap} << ball;
    }
    return full;
  }

  static BoxKernels table() { return {gaps, test_box<false>, test_box<true>, measure, weigh}; }
};

// The plane, and space or the globe, have their own.
BoxKernels kernels_for(Norm norm, Index columns) {
  if (norm == Norm::kL2 && columns == 2) return Kernels<Norm::kL2, 2>::table();
  if (norm == Norm::kL2 && columns == 3) return Kernels<Norm::kL2, 3>::table();
  return with_norm(norm, [](auto known) HWY_ATTR { return Kernels<known(), 0>::table(); });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(kernels_for);

BoxKernels box_kernels(Norm norm, Index columns) { return HWY_DYNAMIC_DISPATCH(kernels_for)(norm, columns); }

}  // namespace trivet::kernels
#endif
