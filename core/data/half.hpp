// Half-precision floats, as NumPy and Arrow store them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace trivet::files {

// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    const float special = fraction == 0 ? std::numeric_limits<float>::infinity() : std::nanf("");
    const auto significand = static_cast<float>(exponent == 0 ? fraction : fraction + 1024);
    const float magnitude = exponent == 31 ? special : std::ldexp(significand, std::max(exponent, 1) - 25);
    return (bits >> 15) != 0 ? -magnitude : magnitude;
  }
  explicit operator double() const { return static_cast<float>(*this); }
};

}  // namespace trivet::files
