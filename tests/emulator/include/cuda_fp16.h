// Stands in for the CUDA Toolkit's header: IEEE binary16 numbers, and conversions to and from float.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
struct __half {
  std::uint16_t bits;
};

struct alignas(4) __half2 {
  __half2(__half low, __half high) : x(low), y(high) {}
  __half x;
  __half y;
};

inline std::uint16_t __half_as_ushort(__half half) { return half.bits; }

// A half's bits, moved to a float's places, are the half over 2^112, subnormal ones included.
inline float __half2float(__half half) {
  const std::uint32_t bits = half.bits;
  const std::uint32_t not_finite = (bits & 0x7c00) == 0x7c00 ? 0x7f800000 : 0;
  return std::bit_cast<float>((bits & 0x8000) << 16 | (bits & 0x7fff) << 13 | not_finite) * 0x1p112F;
}

// Rounds to the nearest, ties to even, by adding a number whose last place is the half's.
inline __half __float2half(float value) {
  const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000;
  const float size = std::fabs(value);
  if (!(size < 65520)) return {static_cast<std::uint16_t>(sign | (std::isnan(size) ? 0x7fff : 0x7c00))};
  const float power = std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) & 0x7f800000);
  const float offset = std::max(power, 0x1p-14F) * 0x1p13F;
  const float rounded = (size + offset) - offset;
  return {static_cast<std::uint16_t>(sign | std::bit_cast<std::uint32_t>(rounded * 0x1p-112F) >> 13)};
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
