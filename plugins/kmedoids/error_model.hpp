// The rounding errors of a scorer's distances and sums, and how its table is kept an upper bound despite
// them.
//
// The table adds terms weight * max(cap - distance, 0), as kernels.hpp defines them, from distances that may
// be rough: counted in steps of a 16-bit grid or matrix. Each cap is raised by the most that a distance can
// err, each sum that is added is enlarged, and each that is taken away is shrunk. Every backend's kernels use
// these rules.
#pragma once

#include <cmath>
#include <limits>

#include "plugins/kmedoids/kernels.hpp"
#include "plugins/lib/distance/metric.hpp"

namespace trivet::kmedoids {

using kernels::Metric;

// Rough distances are counted in steps, and fit in 16 bits.
inline constexpr double kMostSteps = 65535;

// Rounds down a distance of at most kMostSteps, for a stored matrix.
template <class T>
TRIVET_PORTABLE std::uint16_t whole_steps(T steps) {
  return static_cast<std::uint16_t>(static_cast<std::int32_t>(steps));
}

// A site's part in a run, in an ErrorModel's units.
template <class T>
struct Term {
  std::array<T, kHinges> caps;
  T weight;
  T reach;
};

// What a run adds to the table's columns.
struct Credit {
  double shared;
  double new_column;
  double old_column;
};

// A scorer measures a distance g as at most g / step + allowance steps, and always the same for the same
// pair. It sums a term's weight * max(cap - length(steps), 0). As length() is convex, raising the cap's
// distance by the allowance makes that at least the true hinge; and the very same term is taken away again
// later.
struct ErrorModel {
  Metric metric;
  double step;
  double allowance;
  double heaviest;  // the unit of weights
  double lightest;  // lighter weights count as this many units, which keeps products from underflowing
  double margin;  // above the relative error of one length, of its cap, and of a true term weight * distance
  double rounding;  // above the relative error of a run's sum, and of all additions to a cell of the table

  // For float64 distances, whose unit of rounding is 2^-53.
  static ErrorModel exact(Metric metric) {
    return {.metric = metric,
            .step = 1,
            .allowance = 0,
            .heaviest = 1,
            .lightest = 0,
            .margin = 0x1p-44,     // 512 units, for a few products and an arcsine
            .rounding = 0x1p-28};  // a unit for each of up to 2^25 additions to a cell
  }
  // For steps in float32, whose unit of rounding is 2^-24.
  static ErrorModel rough(Metric metric, double step, double allowance, double heaviest) {
    return {.metric = metric,
            .step = step,
            .allowance = allowance + 0.01,  // also covers the float64 errors in counting steps
            .heaviest = heaviest,
            .lightest = 0x1p-40,   // far above float32's least normal number, 2^-126
            .margin = 0x1p-20,     // 16 units, for a conversion, a root and a square
            .rounding = 0x1p-15};  // 512 units, for up to 300 terms in one sum
  }

  // In proportion to the distance. Haversine is only ever measured exactly, in steps of 1.
  [[nodiscard]] TRIVET_PORTABLE double length(double steps) const {
    if (metric == Metric::kCosine) return steps * steps;
    return metric == Metric::kHaversine ? std::asin(std::fmin(0.5 * steps, 1.0)) : steps;
  }
  // `caps` holds distances, by hinge and site.
  template <class T, class Caps>
  [[nodiscard]] TRIVET_PORTABLE Term<T> term(const Run& run, const Caps& caps, double weight,
                                             Site site) const {
    Term<T> term{};
    double widest = 0;
    for (int hinge = 0; hinge < kHinges; ++hinge) {
      if (!run.has(hinge)) continue;
      const double steps = caps[hinge][site] / step + allowance;
      term.caps[hinge] = static_cast<T>(length(steps) * (1 + margin));
      widest = steps > widest ? steps : widest;
    }
    term.weight = static_cast<T>(weight / heaviest > lightest ? weight / heaviest : lightest);
    term.reach = static_cast<T>(reach(widest));
    return term;
  }
  // From this many steps on, a hinge with its cap at `cap` steps comes out as exactly zero. No distance
  // passes the antipode, so a cap there reaches all.
  [[nodiscard]] TRIVET_PORTABLE double reach(double cap) const {
    const double steps = cap * (1 + kBallMargin);
    return metric == Metric::kHaversine && steps >= 2 ? std::numeric_limits<double>::infinity() : steps;
  }
  // Whether a ball may hold a candidate within a site's reach, by the triangle inequality.
  template <class T>
  TRIVET_PORTABLE static bool touches(T to_centre, T radius, T reach) {
    return to_centre < (radius + reach) * static_cast<T>(1 + kBallMargin);
  }

  // No term is negative, so a sum errs by a share of itself: enlarge those added and shrink those taken away.
  [[nodiscard]] TRIVET_PORTABLE Credit credit(const std::array<double, kHinges>& sums) const {
    const double length_unit = metric == Metric::kCosine      ? 0.5 * step * step
                               : metric == Metric::kHaversine ? 2 * kernels::kEarthRadiusKm
                                                              : step;
    const double up = heaviest * length_unit * (1 + rounding);
    const double down = heaviest * length_unit * (1 - rounding);
    return {.shared = up * sums[kNewFirst] - down * sums[kOldFirst],
            .new_column = up * (sums[kNewSecond] - sums[kNewFirst]),
            .old_column = down * (sums[kOldFirst] - sums[kOldSecond])};
  }

  // Four times the widest `margin`, and above the error of three measured distances.
  static constexpr double kBallMargin = 0x1p-18;
};

}  // namespace trivet::kmedoids
