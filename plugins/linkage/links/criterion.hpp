// The distance between clusters A and B of a and b rows, which depends on those two sets alone:
//
//   average   S / (a b)                                 S: the sum of the distances from A's rows to B's
//   complete  the greatest of those distances, reduced (see metric.hpp)
//   Ward      2 a b / (a + b) |centroid A - centroid B|^2
//           = 2 (S - b W(A) / a - a W(B) / b) / (a + b)   S, W: sums of squares, between and within clusters
//
// A merge's height is that distance, and under Ward its root. This file bounds it in float64, on the host and
// on a GPU. precise.hpp decides between two distances whose bounds overlap.
#pragma once

#include <cmath>
#include <cstdint>

#include "plugins/lib/distance/sums/distance_sums.hpp"

namespace trivet::linkage {

enum class Criterion : std::uint8_t { kWardOfCentroids, kWardOfPairs, kAverage, kComplete };

TRIVET_PORTABLE constexpr bool is_ward(Criterion criterion) { return criterion <= Criterion::kWardOfPairs; }
TRIVET_PORTABLE constexpr bool sums_pairs(Criterion criterion) {
  return criterion == Criterion::kWardOfPairs || criterion == Criterion::kAverage;
}

// What is kept of the pairs between two clusters: S, exactly, or else in `sum` the greatest distance. Under
// kWardOfCentroids the only pair is that of the centroids.
using Link = kernels::DistanceSum;

// Adds a term to a sum, exactly. Neither is negative, so Dekker's (1971) shorter way serves.
TRIVET_PORTABLE inline void add_term(Link& link, double term) {
  const double greater = link.sum > term ? link.sum : term;
  const double lesser = link.sum < term ? link.sum : term;
  link.sum = link.sum + term;
  link.error = link.error + (lesser - (link.sum - greater));
}

// The same for term x weight.
TRIVET_PORTABLE inline void add_weighted(Link& link, double term, double weight) {
  const double product = kernels::rounded_product(term, weight);
  add_term(link, product);
  link.error = link.error + std::fma(term, weight, -product);
}

// Takes a pair into a link. It stands for `weight` equal pairs.
TRIVET_PORTABLE inline void add_pair(Criterion criterion, Link& link, double distance, double weight) {
  if (!sums_pairs(criterion)) {
    link.sum = distance > link.sum ? distance : link.sum;
    return;
  }
  const double term = is_ward(criterion) ? kernels::rounded_product(distance, distance) : distance;
  weight == 1 ? add_term(link, term) : add_weighted(link, term, weight);
}

// Adds two sums of any sign, exactly.
TRIVET_PORTABLE inline void add_sum(Link& link, const Link& other) {
  link.add(other.sum);
  link.error = link.error + other.error;
}

// Takes the pairs of another link into a link.
TRIVET_PORTABLE inline void add_link(Criterion criterion, Link& link, const Link& other) {
  sums_pairs(criterion) ? add_sum(link, other) : add_pair(criterion, link, other.sum, 1);
}

// A centroid's smaller cells count as 0, since the squares of their differences could underflow.
inline constexpr double kLeastCell = 1e-130;

inline double kept_cell(double cell) { return std::abs(cell) < kLeastCell ? 0 : cell; }

// What the formulas take from one cluster.
struct Summary {
  double size = 1;
  double error = 0;  // how far its computed centroid may lie from the true one
  Link within{};     // W
};

struct Bounds {
  double lower;
  double upper;
};

// The share by which the formulas may err in float64. A distance between centroids errs most, by 2^-53 for
// each of up to eight million columns.
inline constexpr double kSlack = 0x1p-29;

TRIVET_PORTABLE inline Bounds bounds_of(Criterion criterion, const Link& link, const Summary& a,
                                        const Summary& b) {
  if (criterion == Criterion::kComplete) return {link.sum, link.sum};
  constexpr double kUnderflow = 1e-300;
  const double total = link.sum + link.error;
  double middle = 0;
  double margin = 0;
  if (criterion == Criterion::kAverage) {
    middle = total / (a.size * b.size);
    margin = kSlack * middle;
  } else if (criterion == Criterion::kWardOfCentroids) {
    const double factor = 2 * a.size * b.size / (a.size + b.size);
    const double error = a.error + b.error;
    middle = factor * total * total;
    margin = kSlack * middle + factor * error * (2 * total + error);
  } else {
    const double factor = 2 / (a.size + b.size);
    const double within =
        b.size / a.size * (a.within.sum + a.within.error) + a.size / b.size * (b.within.sum + b.within.error);
    middle = factor * (total - within);
    margin = kSlack * factor * (total + within);
  }
  const double lower = middle - margin - kUnderflow;
  return {lower > 0 ? lower : 0, middle + margin + kUnderflow};
}

// If a cluster lies at least x from one part of another cluster and y from the rest, it lies at least this
// far from the whole. For the average and the greatest distance that is their definition. Under Ward it
// follows from Lance and Williams' formula, since the parts merged at no more than either distance.
inline double bound_of_union(Criterion criterion, double x, double x_size, double y, double y_size) {
  if (criterion == Criterion::kComplete) return x > y ? x : y;
  constexpr double kRoundedDown = 1 - 0x1p-50;
  return (x * x_size + y * y_size) * (kRoundedDown / (x_size + y_size));
}

// Clusters of these sizes that lie at most `distance` apart have true centroids within this reduced distance.
// No norm of a mean difference exceeds the mean of the norms, and cosine and haversine are convex in the
// chord.
inline double farthest_centroids(Criterion criterion, kernels::Metric metric, double distance, double a_size,
                                 double b_size) {
  double reduced = distance;
  if (is_ward(criterion)) {
    reduced = std::sqrt(distance * ((a_size + b_size) / (2 * a_size * b_size)));
  } else if (criterion == Criterion::kAverage && metric == kernels::Metric::kCosine) {
    reduced = std::sqrt(2 * distance);
  } else if (criterion == Criterion::kAverage && metric == kernels::Metric::kHaversine) {
    reduced = distance / kernels::kEarthRadiusKm;
  }
  constexpr double kUnderflow = 1e-149;  // above the root of that in bounds_of()
  return reduced * (1 + 2 * kSlack) + kUnderflow;
}

// What add_pair() takes for a pair of rows at a reduced distance.
inline double pair_distance(Criterion criterion, kernels::Metric metric, double reduced) {
  return criterion == Criterion::kAverage ? kernels::distance_from_reduced(metric, reduced) : reduced;
}

}  // namespace trivet::linkage
