// The definition of a distance, which every backend follows bit for bit.
//
// Pairs are ordered by their reduced distance, a value that orders like the metric's distance and is cheaper
// to compute. Here it is always a norm of the difference between two rows, so it obeys the triangle
// inequality. For cosine and haversine the rows are unit vectors (see Points) and it is their chord; for the
// other metrics it is the distance itself. distance_from_reduced() gives what users see.
#pragma once

#include <cmath>
#include <string>

#include "plugins/lib/base/portable.hpp"
#include "trivet/declaration.hpp"

namespace trivet::kernels {

enum class Metric { kEuclidean, kManhattan, kChebyshev, kCosine, kHaversine };
enum class Norm { kL2, kL1, kMax };

// A billion squared differences of values this large still add up to a finite number.
inline constexpr double kLargest = 1e145;
inline constexpr double kEarthRadiusKm = 6371.0088;

TRIVET_PORTABLE constexpr Norm norm_of(Metric metric) {
  if (metric == Metric::kManhattan) return Norm::kL1;
  return metric == Metric::kChebyshev ? Norm::kMax : Norm::kL2;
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

// Never falls as the reduced distance grows. Host only: a GPU's trigonometry rounds differently.
inline double distance_from_reduced(Metric metric, double reduced) {
  if (metric == Metric::kCosine) return 0.5 * (reduced * reduced);
  if (metric == Metric::kHaversine) return 2 * kEarthRadiusKm * std::asin(std::fmin(0.5 * reduced, 1.0));
  return reduced;
}

// The greatest reduced distance whose distance is at most `distance`, which is not negative.
double greatest_reduced_within(Metric metric, double distance);

// The parameter `metric`, for a declaration, and the metric that one of its choices names.
Parameter metric_parameter();
Metric metric_named(const std::string& name);

}  // namespace trivet::kernels
