// A few float32 coordinates for each point, between which gaps are never wider than the true ones.
#pragma once

#include <array>
#include <vector>

#include "plugins/kernels/points.hpp"

namespace trivet::kernels {

// With a row number, a sketch fills one cache line.
inline constexpr int kSketchWidth = 15;
using Sketch = std::array<float, kSketchWidth>;

// The share by which sums of `columns` float64 terms can err, and a few operations on them, with room to
// spare: each rounding adds at most 2^-53.
inline double rounding_share(Index columns) { return static_cast<double>(columns + 64) * 0x1p-50; }

// What the underflow of squares can take from a Euclidean gap is sqrt(columns x 2^-1074), far less than this.
inline constexpr double kUnderflowGap = 1e-150;

// Maps a point's offset from the centre to its sketch. No map lengthens a difference in the points' norm:
// - Euclidean: the leading principal coordinates, then the length of what they leave out;
// - Manhattan: sums of adjacent columns;
// - Chebyshev: the columns that vary most.
// Sketches are the same on every SIMD target.
class Sketcher {
 public:
  explicit Sketcher(const Points& points);

  // The coordinates past this many are zero.
  [[nodiscard]] int width() const { return width_; }

  // Also returns the row's Euclidean, Manhattan or Chebyshev gap from the centre.
  double sketch(const Points& points, Index row, Sketch& sketch) const;

  // If a point's gap from a query is at most `gap`, the gap between their sketches, computed in float32, is
  // at most this. `from_centre` is what sketch() returned for the query.
  [[nodiscard]] float reach(double gap, double from_centre) const;

  // What the SIMD code reads.
  struct Map {
    Norm norm;
    std::vector<double> centre;
    std::vector<double> weights;  // kSketchWidth + 1 for each column
    double scale = 1;             // a power of two that brings usual offsets near 1
  };

 private:
  Map map_;
  int width_;
  double error_share_;
};

}  // namespace trivet::kernels
