#include "plugins/eigen/problem/source_precision.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::eigen {
namespace {

// The fewest decimal digits that give this very number.
int digits_of(double number) {
  std::array<char, 32> text{};
  std::to_chars(text.data(), text.data() + text.size(), std::abs(number), std::chars_format::scientific);
  return std::max(1, static_cast<int>(std::ranges::find(text, 'e') - text.begin()) - 1);
}

}  // namespace

double source_precision(std::span<const double> entries) {
  constexpr Index kSampled = 64;
  constexpr int kMostExactDigits = 4;
  constexpr int kFloatDigits = 9;
  constexpr int kDoubleDigits = 16;
  constexpr double kFloatPrecision = 0x1p-24;
  std::vector<int> digits;
  bool floats = true;
  for (Index at = 0; at < std::ssize(entries); at += (std::ssize(entries) / kSampled) | 1) {
    if (entries[at] == 0) continue;
    digits.push_back(digits_of(entries[at]));
    floats = floats && static_cast<float>(entries[at]) == entries[at];
  }
  std::ranges::sort(digits);
  const int usual = digits.empty() ? 0 : digits[digits.size() * 2 / 3];
  if (usual <= kMostExactDigits) return 0;
  return std::max(usual < kDoubleDigits ? 5 * std::pow(10.0, -usual) : 0,
                  floats || usual <= kFloatDigits ? kFloatPrecision : 0);
}

}  // namespace trivet::eigen
