#include "plugins/linkage/links/precise.hpp"

#include <bit>
#include <cmath>

namespace trivet::linkage {
namespace {

// Leaves the rounded sum in `sum`, and returns what rounding lost.
double add_exactly(double& sum, double term) {
  Link total{sum, 0};
  total.add(term);
  sum = total.sum;
  return total.error;
}

}  // namespace

void Expansion::add(double term) {
  if (term != 0) parts_[2] += add_exactly(parts_[1], add_exactly(parts_[0], term));
}

void Expansion::add_product(double x, double y) {
  if (x == 0 || y == 0) return;
  const double product = x * y;
  add(product);
  add(std::fma(x, y, -product));
}

void Expansion::add_product(const Link& x, double y) {
  add_product(x.sum, y);
  add_product(x.error, y);
}

void Expansion::add_square(Expansion x) {
  x.normalise();
  const auto [first, second, third] = x.parts_;
  add_product(first, first);
  add_product(2 * first, second);
  add_product(second, second);
  add_product(2 * first, third);
}

double Expansion::minus(const Expansion& other) const {
  Expansion difference = *this;
  for (const double part : other.parts_) {
    difference.add(-part);
    difference.normalise();
  }
  return difference.parts_[0];
}

void Expansion::normalise() {
  while (parts_[0] + parts_[1] != parts_[0] || parts_[1] + parts_[2] != parts_[1]) {
    parts_[2] = add_exactly(parts_[1], parts_[2]);
    parts_[1] = add_exactly(parts_[0], parts_[1]);
    if (std::isnan(parts_[1])) throw Failure("a distance between clusters is beyond the range of float64");
  }
}

Expansion Expansion::divided_by(double divisor) const {
  Expansion remainder = *this;
  Expansion quotient;
  for (double& part : quotient.parts_) {
    remainder.normalise();
    if (remainder.parts_[0] == 0) break;
    part = remainder.parts_[0] / divisor;
    remainder.parts_[0] = std::fma(-part, divisor, remainder.parts_[0]);  // exact
  }
  return quotient;
}

Precise Expansion::rounded() const {
  Expansion whole = *this;
  whole.normalise();
  return whole.parts_[0] > 0 ? Precise{whole.parts_[0], whole.parts_[1]} : Precise{0, 0};
}

double ward_scale(double a, double b) {
  return 1 / static_cast<double>(std::bit_floor(static_cast<std::uint64_t>(a * b)));
}

Precise ward_quotient(const Expansion& numerator, double scale, double a, double b) {
  constexpr double kWholeNumbers = 0x1p53;
  if (a * b * (a + b) < kWholeNumbers) return numerator.divided_by(a * b * (a + b) * scale / 2).rounded();
  return numerator.divided_by(a + b).divided_by(a * b * scale / 2).rounded();
}

Precise precise_distance(Criterion criterion, const Link& link, const Summary& a, const Summary& b) {
  if (criterion == Criterion::kComplete) return {link.sum, 0};
  Expansion numerator;
  if (criterion == Criterion::kAverage) {
    numerator.add(link.sum);
    numerator.add(link.error);
    return numerator.divided_by(a.size * b.size).rounded();
  }
  const double scale = ward_scale(a.size, b.size);
  numerator.add_product(link, a.size * b.size * scale);
  numerator.add_product(a.within, -b.size * b.size * scale);
  numerator.add_product(b.within, -a.size * a.size * scale);
  return ward_quotient(numerator, scale, a.size, b.size);
}

}  // namespace trivet::linkage
