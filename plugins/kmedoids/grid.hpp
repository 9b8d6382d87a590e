// Rough Euclidean distances, from points rounded to a grid of 16-bit integers. There
//
//   |x - y|^2 = |x|^2 + |y|^2 - 2 x.y
//
// is exact in integers. By the triangle inequality, a distance changes by no more than its two points moved.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "plugins/kmedoids/error_model.hpp"
#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids {

// Moving to the grid takes a point at most sqrt(columns) / 2 steps, which is 256 at this width.
inline constexpr Index kMostGridColumns = Index{1} << 18;
// So every point stays within 32,767 steps of the origin, and squared distances fit in 32 unsigned bits. Sums
// on the way there may wrap around.
inline constexpr double kGridRadius = 32500;

// A place near the middle of the sites. Any will do, and the nearer all sites are to it the finer the grid.
std::vector<double> grid_origin(const kernels::PairDistances& sites);

struct Snapped {
  std::uint32_t squared_length;
  double moved;  // in steps
};

// Hands each grid coordinate of a point to put(column, coordinate).
template <class T, class Put>
TRIVET_PORTABLE Snapped snap(const T* point, const double* origin, Index columns, double step,
                             const Put& put) {
  // Adding this and taking it away rounds to a whole number.
  constexpr double kNoFraction = 0x1.8p52;
  const double per_step = 1 / step;
  std::uint32_t squared_length = 0;
  double moved = 0;
  for (Index c = 0; c < columns; ++c) {
    const double steps = (static_cast<double>(point[c]) - origin[c]) * per_step;
    const double whole = (steps + kNoFraction) - kNoFraction;
    const auto coordinate = static_cast<std::int32_t>(whole);
    put(c, coordinate);
    squared_length += static_cast<std::uint32_t>(coordinate * coordinate);
    moved += (steps - whole) * (steps - whole);
  }
  return {squared_length, std::sqrt(moved)};
}

// For a grid on which no point moved farther than `most_moved`.
inline ErrorModel grid_errors(const Problem& problem, double step, double most_moved) {
  return ErrorModel::rough(problem.sites().metric(), step, 2 * most_moved, problem.heaviest());
}

// For exact distances that are rounded down to whole steps, where none exceeds `widest`.
inline ErrorModel stored_errors(const Problem& problem, double widest) {
  return ErrorModel::rough(problem.sites().metric(), widest / kMostSteps, 0, problem.heaviest());
}

}  // namespace trivet::kmedoids
