// The SIMD tests of a search within a radius in few columns: of some balls against a box, or against a leaf.
//
// All compare the totals of metric.hpp, in float64. Rounding never reverses an order, so the total to a box's
// nearest or farthest point, by the same operations as for a site, bounds that of each site in it with no
// margin.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "plugins/lib/distance/metric.hpp"

namespace trivet::kernels {

// A set of a block's points, as a bit for each.
using Mask = std::uint64_t;
inline constexpr Index kMostBlockPoints = 64;
// This many cells may be read past the end of a block's column, or of its weights.
inline constexpr Index kBlockPadding = 8;

// Of 1 to kMostBlockPoints.
inline Mask first_points(Index count) { return ~Mask{0} >> (kMostBlockPoints - count); }

template <class Visit>
[[gnu::always_inline]] inline void for_each_point(Mask points, const Visit& visit) {
  for (; points != 0; points &= points - 1) visit(std::countr_zero(points));
}

// A few points, column after column.
struct PointBlock {
  const double* cells;
  Index stride;
  Index size;
};

// Two corners.
struct Box {
  const double* low;
  const double* high;
};

// A point lies in one if its total from the centre is at most `total`.
struct Balls {
  PointBlock centres;
  Index columns;
  double total;
};

// What some balls hold of a block.
struct BlockPairs {
  std::array<Mask, kMostBlockPoints> inside;
  alignas(64)
      std::array<std::array<double, kMostBlockPoints>, kMostBlockPoints> totals;  // by ball, then by point
};

// Each looks only at the balls in `which`, at least one.
struct BoxKernels {
  // The least total between two boxes.
  double (*gap)(Box a, Box b, Index columns);
  // The balls that touch the box, and those that hold all of it.
  Mask (*reaching)(const Balls& balls, Mask which, Box box);
  Mask (*covering)(const Balls& balls, Mask which, Box box);
  void (*measure)(const Balls& balls, Mask which, const PointBlock& block, BlockPairs& pairs);
  // Adds the weights of the points in each ball to its sum. Returns the balls whose sum is now `cap` or more.
  Mask (*weigh)(const Balls& balls, Mask which, const PointBlock& block, const double* weights, double* sums,
                double cap);
};

BoxKernels box_kernels(Norm norm, Index columns);

}  // namespace trivet::kernels
