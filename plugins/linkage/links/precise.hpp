// Distances between clusters to 106 bits, from exact sums, by the expansions of Priest (1991) and Shewchuk
// (1997).
//
// Rounding to float64 can turn a distance that lies just above another into a tie, and so break reducibility.
// These numbers are equal where the exact distances are, and are otherwise in their order.
#pragma once

#include <array>
#include <compare>

#include "plugins/linkage/links/criterion.hpp"

namespace trivet::linkage {

struct Precise {
  double value;  // rounded to float64
  double rest;

  std::partial_ordering operator<=>(const Precise&) const = default;
};

// A number in three float64 parts. Its sums are exact unless they span more than about 150 bits.
class Expansion {
 public:
  void add(double term);
  void add_product(double x, double y);
  void add_product(const Link& x, double y);
  void add_square(Expansion x);
  // Rounded to float64.
  [[nodiscard]] double minus(const Expansion& other) const;
  [[nodiscard]] Expansion divided_by(double divisor) const;
  [[nodiscard]] Precise rounded() const;

 private:
  // Makes each part the rounded sum of itself and the later ones.
  void normalise();

  std::array<double, 3> parts_{};
};

// A power of two near 1 / (a b). Ward's numerators take it as a factor, which keeps them finite.
double ward_scale(double a, double b);
// 2 numerator / (scale a b (a + b)), where `scale` is a power of two.
Precise ward_quotient(const Expansion& numerator, double scale, double a, double b);

// Under any criterion but kWardOfCentroids.
Precise precise_distance(Criterion criterion, const Link& link, const Summary& a, const Summary& b);

}  // namespace trivet::linkage
