// The exact sum of float64 terms, in any order, rounded once at the end: Kulisch's long accumulator. Sums
// that decide a result use it, so that the result does not depend on how threads or ranks divide the terms.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>

#include "plugins/lib/base/portable.hpp"

namespace trivet::kernels {

// A fixed-point number wide enough for every finite double: digit i weighs 2^(32 i - 1074). Digits are kept
// in 64 bits and carried only on reading, which leaves room for 2^31 terms. Sums can be sent between ranks.
class ExactSum {
 public:
  static constexpr int kDigitBits = 32;
  static constexpr int kDigits = 68;

  // A finite term as three signed digits, from digit `first` up. A GPU adds them to digits() with atomics.
  struct Term {
    int first;
    std::array<std::int64_t, 3> digits;
  };

  TRIVET_PORTABLE static Term split(double term) {
    constexpr std::uint64_t kDigit = 0xffffffff;
    constexpr std::uint64_t kHiddenBit = std::uint64_t{1} << 52;
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const int exponent = static_cast<int>((bits >> 52) & 0x7ff);
    const std::uint64_t mantissa = (bits & (kHiddenBit - 1)) | (exponent > 0 ? kHiddenBit : 0);
    const int position = exponent > 0 ? exponent - 1 : 0;
    const int shift = position % kDigitBits;
    const std::uint64_t upper = mantissa >> (kDigitBits - shift);
    const std::int64_t sign = term < 0 ? -1 : 1;
    return {position / kDigitBits,
            {sign * static_cast<std::int64_t>((mantissa << shift) & kDigit),
             sign * static_cast<std::int64_t>(upper & kDigit),
             sign * static_cast<std::int64_t>(upper >> kDigitBits)}};
  }

  TRIVET_PORTABLE ExactSum& operator+=(double term) {
    const Term parts = split(term);
    for (int i = 0; i < 3; ++i) digits_[parts.first + i] += parts.digits[i];
    return *this;
  }
  TRIVET_PORTABLE ExactSum& operator-=(double term) { return *this += -term; }
  ExactSum& operator+=(const ExactSum& other);
  ExactSum& operator-=(const ExactSum& other);
  friend ExactSum operator+(ExactSum a, const ExactSum& b) { return a += b; }
  friend ExactSum operator-(ExactSum a, const ExactSum& b) { return a -= b; }

  // -1, 0 or 1.
  [[nodiscard]] int sign() const;
  // The nearest double; on a tie, the even one.
  [[nodiscard]] double rounded() const;
  std::strong_ordering operator<=>(const ExactSum& other) const { return (*this - other).sign() <=> 0; }
  bool operator==(const ExactSum& other) const { return (*this - other).sign() == 0; }

  TRIVET_PORTABLE std::int64_t* digits() { return digits_.data(); }

 private:
  // Brings every digit but the top one, which keeps the sign, into [0, 2^32).
  void carry();

  std::array<std::int64_t, kDigits> digits_{};
};

}  // namespace trivet::kernels
