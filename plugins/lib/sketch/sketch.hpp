// Lower bounds on distances by a contractive map. A point's sketch is 15 float32 coordinates, and two
// sketches are never farther apart than their points: |sketch(x) - sketch(y)| <= |x - y|. So a kd-tree on
// sketches can rule out boxes of rows of any width.
#pragma once

#include <span>
#include <vector>

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/sketch/kd_tree.hpp"

namespace trivet::kernels {

// With a row number, a sketch fills one cache line.
inline constexpr int kSketchWidth = 15;
using SketchedRow = KdEntry<float, kSketchWidth>;

// The share by which sums of `columns` float64 terms can err, and a few operations on them, with room to
// spare: each rounding adds at most 2^-53.
inline double rounding_share(Index columns) { return static_cast<double>(columns + 64) * 0x1p-50; }

// What the underflow of squares can take from a Euclidean distance is sqrt(columns x 2^-1074), far less than
// this.
inline constexpr double kUnderflowDistance = 1e-150;

// How coordinates become a sketch, and what bound that gives.
struct SketchRule {
  Norm norm;
  Index columns;
  double scale;        // a power of two that brings usual offsets near 1
  double error_share;  // of a point's distance from the centre, by which its sketch can err

  // Takes the weighted sums of a point's offset from the centre, and the offset's total (see accumulate()).
  // Returns its distance from the centre.
  TRIVET_PORTABLE double finish(const double* coordinates, double total, float* sketch) const {
    for (int a = 0; a < kSketchWidth; ++a) sketch[a] = narrow(coordinates[a]);
    if (norm == Norm::kL2 && columns > kSketchWidth) {
      double rest = total;
      for (int a = 0; a < kSketchWidth - 1; ++a) rest -= coordinates[a] * coordinates[a];
      sketch[kSketchWidth - 1] = narrow(std::sqrt(rest > 0 ? rest : 0));
    }
    return reduced_from_total(norm, total);
  }

  // If a point's distance from a query is at most `reduced`, the distance between their sketches, computed in
  // float32, is at most this. `from_centre` is what finish() returned for the query.
  //
  // The exact sketches are at most `reduced` apart. The query's errs by e x from_centre, where e is the error
  // share, and the point's by e x (from_centre + distance). Summing kSketchWidth float32 terms adds a share
  // under 2^-19, and values too small for float32 move by less than 2^-60, whose square is still a normal
  // number.
  [[nodiscard]] TRIVET_PORTABLE float reach(double reduced, double from_centre) const {
    const double exact = reduced + 2 * error_share * (from_centre + reduced) + kUnderflowDistance;
    const double scaled = exact * scale * (1 + 0x1p-18) + 0x1p-60;
    constexpr double kMost = 0x1p60;  // beyond every distance between clamped sketches
    return static_cast<float>(scaled < kMost ? scaled : kMost);
  }

  // Squares of coordinates up to 2^50 still add up in float32. Clamping lengthens no difference.
  [[nodiscard]] TRIVET_PORTABLE float narrow(double coordinate) const {
    constexpr double kMost = 0x1p50;
    const double scaled = coordinate * scale;
    const double above = scaled > -kMost ? scaled : -kMost;
    return static_cast<float>(above < kMost ? above : kMost);
  }
};

// Maps a point's offset from the centre to its sketch. No map lengthens a difference in the points' norm:
// - Euclidean: the leading principal coordinates, then the length of what they leave out;
// - Manhattan: sums of adjacent columns;
// - Chebyshev: the columns that vary most.
// Sketches are the same on every SIMD target.
class Sketcher {
 public:
  struct Map {
    std::vector<double> centre;
    std::vector<double> weights;  // kSketchWidth + 1 for each column
  };

  // A quick one looks at only a few rows, and its Euclidean map has no principal axes.
  explicit Sketcher(const Points& points, bool quick = false);

  [[nodiscard]] const Map& map() const { return map_; }
  [[nodiscard]] const SketchRule& rule() const { return rule_; }
  // The coordinates past this many are zero.
  [[nodiscard]] int width() const {
    return rule_.columns < kSketchWidth ? static_cast<int>(rule_.columns) : kSketchWidth;
  }

  // Gives each entry the sketch of its row. `from_centre`, if given, gets each row's distance from the
  // centre.
  void sketch(const Points& points, std::span<SketchedRow> entries, double* from_centre = nullptr) const;

 private:
  Map map_;
  SketchRule rule_;
};

}  // namespace trivet::kernels
