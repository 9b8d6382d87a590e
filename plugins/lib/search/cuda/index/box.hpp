// Bounding boxes, and how near a point can be to what they hold.
#pragma once

#include <array>
#include <limits>

#include "plugins/lib/distance/metric.hpp"

namespace trivet::kernels::cuda {

template <class Real, int kAxes>
struct alignas(16) Position : std::array<Real, kAxes> {};

template <class Real, int kAxes>
struct Box {
  Position<Real, kAxes> low;
  Position<Real, kAxes> high;

  TRIVET_PORTABLE static Box empty() {
    Box box{};
    for (int a = 0; a < kAxes; ++a) {
      box.low[a] = std::numeric_limits<Real>::infinity();
      box.high[a] = -box.low[a];
    }
    return box;
  }

  TRIVET_PORTABLE void join(const Box& other) {
    for (int a = 0; a < kAxes; ++a) {
      low[a] = std::fmin(low[a], other.low[a]);
      high[a] = std::fmax(high[a], other.high[a]);
    }
  }

  // Rounding keeps order, so this is at most the rounded difference to any point in the box.
  [[nodiscard]] TRIVET_PORTABLE Real outside(const Position<Real, kAxes>& point, int axis) const {
    return std::fmax(std::fmax(low[axis] - point[axis], point[axis] - high[axis]), Real{0});
  }
};

// At most reduced_distance() between the point and any point in the box, with no margin: it takes the same
// steps, each of which keeps order, from differences that are no larger. Axes beyond the real columns are 0,
// and add 0.
template <int kAxes>
TRIVET_PORTABLE double least_distance(Norm norm, const Position<double, kAxes>& point,
                                      const Box<double, kAxes>& box) {
  double total = 0;
  for (int a = 0; a < kAxes; ++a) total = accumulate(norm, total, box.outside(point, a));
  return reduced_from_total(norm, total);
}

// Likewise, at least that distance.
template <int kAxes>
TRIVET_PORTABLE double greatest_distance(Norm norm, const Position<double, kAxes>& point,
                                         const Box<double, kAxes>& box) {
  double total = 0;
  for (int a = 0; a < kAxes; ++a)
    total = accumulate(norm, total, std::fmax(point[a] - box.low[a], box.high[a] - point[a]));
  return reduced_from_total(norm, total);
}

}  // namespace trivet::kernels::cuda
