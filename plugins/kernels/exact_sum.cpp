#include "plugins/kernels/exact_sum.hpp"

#include <algorithm>
#include <cmath>

namespace trivet::kernels {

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

void ExactSum::carry() {
  for (int i = 0; i + 1 < kDigits; ++i) {
    digits_[i + 1] += digits_[i] >> kDigitBits;
    digits_[i] &= (std::int64_t{1} << kDigitBits) - 1;
  }
}

int ExactSum::sign() const {
  ExactSum carried = *this;
  carried.carry();
  if (carried.digits_.back() < 0) return -1;
  return std::ranges::any_of(carried.digits_, [](std::int64_t digit) { return digit != 0; }) ? 1 : 0;
}

double ExactSum::rounded() const {
  const int direction = sign();
  if (direction == 0) return 0;
  const ExactSum size = direction > 0 ? ExactSum() + *this : ExactSum() - *this;
  int top = kDigits - 1;
  while (size.digits_[top] == 0) --top;
  // The top three digits hold at least 65 bits. A lowest bit that stands for all below them lets the
  // conversion break ties rightly. A sum too small to fill them is converted exactly.
  const int low = std::max(top - 2, 0);
  __uint128_t leading = 0;
  for (int i = top; i >= low; --i)
    leading = (leading << kDigitBits) | static_cast<std::uint64_t>(size.digits_[i]);
  if (std::any_of(size.digits_.begin(), size.digits_.begin() + low,
                  [](std::int64_t digit) { return digit != 0; }))
    leading |= 1U;
  return direction * std::ldexp(static_cast<double>(leading), kDigitBits * low - 1074);
}

}  // namespace trivet::kernels
