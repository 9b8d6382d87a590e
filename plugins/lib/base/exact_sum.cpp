#include "plugins/lib/base/exact_sum.hpp"

#include <algorithm>
#include <cmath>

namespace trivet::kernels {
namespace {

using Digits = std::array<std::int64_t, ExactSum::kDigits>;

// Brings the digits from `bottom` up to, and without, `top` into [0, 2^32).
void carry_up(Digits& digits, int bottom, int top) {
  for (int i = bottom; i < top; ++i) {
    digits[i + 1] += digits[i] >> ExactSum::kDigitBits;
    digits[i] &= (std::int64_t{1} << ExactSum::kDigitBits) - 1;
  }
}

// A sum's sign and carried size. Terms of like size fill only a few digits, and no others are written.
struct Magnitude {
  explicit Magnitude(const Digits& sum) {
    while (top >= 0 && sum[top] == 0) --top;
    if (top < 0) return;
    while (sum[bottom] == 0) ++bottom;
    top = std::min(top + 1, ExactSum::kDigits - 1);
    std::copy(&sum[bottom], &sum[top] + 1, &digits[bottom]);
    carry_up(digits, bottom, top);
    sign = digits[top] < 0 ? -1 : 1;
    if (sign < 0) {
      for (int i = bottom; i <= top; ++i) digits[i] = -digits[i];
      carry_up(digits, bottom, top);
    }
    while (top >= bottom && digits[top] == 0) --top;
    if (top < bottom) sign = 0;
  }

  Digits digits;
  int bottom = 0;
  int top = ExactSum::kDigits - 1;
  int sign = 0;
};

}  // namespace

ExactSum& ExactSum::operator+=(const ExactSum& other) {
  for (int i = 0; i < kDigits; ++i) digits_[i] += other.digits_[i];
  carry();
  return *this;
}

ExactSum& ExactSum::operator-=(const ExactSum& other) {
  for (int i = 0; i < kDigits; ++i) digits_[i] -= other.digits_[i];
  carry();
  return *this;
}

void ExactSum::carry() { carry_up(digits_, 0, kDigits - 1); }

int ExactSum::sign() const { return Magnitude(digits_).sign; }

double ExactSum::rounded() const {
  const Magnitude size(digits_);
  if (size.sign == 0) return 0;
  const int top = size.top;
  // The top three digits hold at least 65 bits. A lowest bit that stands for all below them lets the
  // conversion break ties rightly. A sum too small to fill them is converted exactly.
  const int low = std::max(top - 2, 0);
  __uint128_t leading = 0;
  for (int i = top; i >= low; --i)
    leading = (leading << kDigitBits) | (i < size.bottom ? 0 : static_cast<std::uint64_t>(size.digits[i]));
  for (int i = size.bottom; i < low; ++i) leading |= size.digits[i] != 0 ? 1U : 0U;
  return size.sign * std::ldexp(static_cast<double>(leading), kDigitBits * low - 1074);
}

}  // namespace trivet::kernels
