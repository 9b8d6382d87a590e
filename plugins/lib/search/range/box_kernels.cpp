#include "plugins/lib/search/range/box_kernels.hpp"

#include <utility>

#include "plugins/lib/search/tree/point_tree.hpp"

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

  static double gap(Box a, Box b, Index columns) {
    return hn::GetLane(total_of(columns, [&](Index c) HWY_ATTR {
      const Reals apart = hn::Max(hn::Set(kReal, a.low[c] - b.high[c]), hn::Set(kReal, b.low[c] - a.high[c]));
      return hn::Max(apart, hn::Zero(kReal));
    }));
  }

  // With a ball in each lane.
  template <bool kWhole>
  static Mask test_box(const Balls& balls, Mask which, Box box) {
    const Reals most = hn::Set(kReal, balls.total);
    Mask passed = 0;
    for (Mask left = which; left != 0;) {
      const Index first = std::countr_zero(left);
      left &= ~(first_points(kLanes) << first);
      const Reals total = total_of(balls.columns, [&](Index c) HWY_ATTR {
        const Reals at = hn::LoadU(kReal, balls.centres.cells + c * balls.centres.stride + first);
        if (!kWhole) return outside(kReal, at, box.low[c], box.high[c]);
        return hn::Max(at - hn::Set(kReal, box.low[c]), hn::Set(kReal, box.high[c]) - at);
      });
      passed |= Mask{bits_of(kReal, total <= most)} << first;
    }
    return passed & which;
  }

  using Centre = std::array<Reals, kColumns != 0 ? kColumns : kMostTreeColumns>;

  static HWY_INLINE void load_centre(const Balls& balls, Index ball, Centre& centre) {
    for (Index c = 0; c < (kColumns > 0 ? kColumns : balls.columns); ++c)
      centre[c] = hn::Set(kReal, balls.centres.cells[c * balls.centres.stride + ball]);
  }

  // With a point of the block in each lane.
  static HWY_INLINE Reals totals_from(const Centre& centre, Index columns, const PointBlock& block,
                                      Index first) {
    return total_of(columns, [&](Index c) HWY_ATTR {
      return centre[c] - hn::LoadU(kReal, block.cells + c * block.stride + first);
    });
  }

  // These two copy the structs, which then stay in registers across the stores.
  static void measure(const Balls& given_balls, Mask which, const PointBlock& given_block,
                      BlockPairs& pairs) {
    const Balls balls = given_balls;
    const PointBlock block = given_block;
    Centre centre{};
    const Reals most = hn::Set(kReal, balls.total);
    for (; which != 0; which &= which - 1) {
      const Index ball = std::countr_zero(which);
      load_centre(balls, ball, centre);
      Mask inside = 0;
      for (Index first = 0; first < block.size; first += kLanes) {
        const Reals total = totals_from(centre, balls.columns, block, first);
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
    Centre centre{};
    const Reals most = hn::Set(kReal, balls.total);
    const Index last = (block.size - 1) / kLanes * kLanes;
    const Reals last_weights =
        hn::IfThenElseZero(hn::FirstN(kReal, block.size - last), hn::LoadU(kReal, weights + last));
    Mask full = 0;
    for (; which != 0; which &= which - 1) {
      const Index ball = std::countr_zero(which);
      load_centre(balls, ball, centre);
      Reals sum = hn::IfThenElseZero(totals_from(centre, balls.columns, block, last) <= most, last_weights);
      for (Index first = 0; first < last; first += kLanes)
        sum += hn::IfThenElseZero(totals_from(centre, balls.columns, block, first) <= most,
                                  hn::LoadU(kReal, weights + first));
      sums[ball] += hn::GetLane(hn::SumOfLanes(kReal, sum));
      full |= Mask{sums[ball] >= cap} << ball;
    }
    return full;
  }

  static BoxKernels table() { return {gap, test_box<false>, test_box<true>, measure, weigh}; }
};

template <Index... kBeyondOne>
BoxKernels euclidean_kernels(Index columns, std::integer_sequence<Index, kBeyondOne...> /*widths*/) {
  return std::array{Kernels<Norm::kL2, 1 + kBeyondOne>::table()...}[columns - 1];
}

// With the columns known, a ball's centre stays in registers. That is worth the code for the usual norm.
BoxKernels kernels_for(Norm norm, Index columns) {
  if (norm == Norm::kL2)
    return euclidean_kernels(columns, std::make_integer_sequence<Index, kMostTreeColumns>());
  return norm == Norm::kL1 ? Kernels<Norm::kL1, 0>::table() : Kernels<Norm::kMax, 0>::table();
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
