// The definition of a distance, which every backend follows bit for bit.
//
// Pairs are ordered by their reduced distance, a value that orders like the metric's distance and is cheaper
// to compute. Here it is always a norm of the difference between two rows, so it obeys the triangle
// inequality. For cosine and haversine the rows are unit vectors (see Points) and it is their chord; for the
// other metrics it is the distance itself. distance_from_reduced() gives what users see.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <type_traits>

#include "plugins/lib/base/portable.hpp"
#include "trivet/declaration.hpp"

namespace trivet::kernels {

// It compares as its kind, as in `metric == Metric::kCosine`.
struct Metric {
  enum Kind : std::uint8_t { kEuclidean, kManhattan, kChebyshev, kCosine, kHaversine };

  // NOLINTBEGIN(google-explicit-constructor)
  TRIVET_PORTABLE constexpr Metric(Kind kind = kEuclidean) : kind(kind) {}
  TRIVET_PORTABLE constexpr operator Kind() const { return kind; }
  // NOLINTEND(google-explicit-constructor)

  Kind kind;
  bool has_zero_rows = false;  // under cosine; Points finds them
};

enum class Norm { kL2, kL1, kMax };

// A billion squared differences of values this large still add up to a finite number.
inline constexpr double kLargest = 1e145;
inline constexpr double kEarthRadiusKm = 6371.0088;
// The root of 2: the reduced distance between a row of zeros and any other row, under cosine.
inline constexpr double kRightAngleChord = 1.4142135623730951;

TRIVET_PORTABLE constexpr Norm norm_of(Metric metric) {
  if (metric == Metric::kManhattan) return Norm::kL1;
  return metric == Metric::kChebyshev ? Norm::kMax : Norm::kL2;
}

// Calls `use` with the norm as a std::integral_constant, for code that is compiled for each.
template <class Use>
decltype(auto) with_norm(Norm norm, const Use& use) {
  if (norm == Norm::kL2) return use(std::integral_constant<Norm, Norm::kL2>());
  if (norm == Norm::kL1) return use(std::integral_constant<Norm, Norm::kL1>());
  return use(std::integral_constant<Norm, Norm::kMax>());
}

// Takes one column's difference into a reduced distance's running total, which starts at 0.
TRIVET_PORTABLE inline double accumulate(Norm norm, double total, double difference) {
  if (norm == Norm::kL2) return total + rounded_product(difference, difference);
  const double length = std::fabs(difference);
  if (norm == Norm::kL1) return total + length;
  return length > total ? length : total;
}

TRIVET_PORTABLE inline double reduced_from_total(Norm norm, double total) {
  return norm == Norm::kL2 ? std::sqrt(total) : total;
}

// In float64, in column order, with no fused multiply-add.
template <class A, class B>
TRIVET_PORTABLE double reduced_distance(Norm norm, const A* a, const B* b, Index columns) {
  double total = 0;
  for (Index c = 0; c < columns; ++c) {
    total = accumulate(norm, total, static_cast<double>(a[c]) - static_cast<double>(b[c]));
  }
  return reduced_from_total(norm, total);
}

// Half the squared chord. No chord gives exactly 1 by that formula, and a row of zeros must lie there.
TRIVET_PORTABLE inline double cosine_from_chord(Metric metric, double chord) {
  if (metric.has_zero_rows && chord == kRightAngleChord) return 1;
  return rounded_product(0.5, rounded_product(chord, chord));
}

// Never falls as the reduced distance grows. Host only: a GPU's trigonometry rounds differently.
inline double distance_from_reduced(Metric metric, double reduced) {
  if (metric == Metric::kCosine) return cosine_from_chord(metric, reduced);
  if (metric == Metric::kHaversine) return 2 * kEarthRadiusKm * std::asin(std::fmin(0.5 * reduced, 1.0));
  return reduced;
}

// The greatest reduced distance whose distance is at most `distance`, which is not negative.
double greatest_reduced_within(Metric metric, double distance);

// The parameter `metric`, for a declaration, and the metric that one of its choices names.
Parameter metric_parameter();
Metric metric_named(const std::string& name);

}  // namespace trivet::kernels
