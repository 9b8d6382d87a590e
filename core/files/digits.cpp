// Spells numbers as fmt's "{}" does. fmt takes twice as long to lay out a float64's digits as to find them,
// so those that need no exponent are laid out here.
#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/files/writing.hpp"

namespace trivet::files {
namespace {

constexpr std::size_t kLongest = 24;  // of a float64, in characters

// With leading zeros. Each step halves every lane of one word: 4 + 4 digits, then 2 + 2, then 1 + 1.
// Below 10,000, x / 100 is x * 5243 >> 19; below 100, x / 10 is x * 103 >> 10.
void put_eight_digits(char* to, std::uint64_t number) {
  static_assert(std::endian::native == std::endian::little);
  const std::uint64_t fours = (number / 10'000) | (number % 10'000) << 32;
  const std::uint64_t hundreds = (fours * 5243 >> 19) & 0x0000007F'0000007F;
  const std::uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
  const std::uint64_t tens = (twos * 103 >> 10) & 0x000F000F'000F000F;
  const std::uint64_t characters = (tens | (twos - 10 * tens) << 8) + 0x30303030'30303030;
  std::memcpy(to, &characters, sizeof characters);
}

// For 1e-4 <= |number| < 1e16. It may write up to 2 kLongest bytes, since copies of a fixed size are quick.
char* put_without_exponent(char* to, double number) {
  const auto [significand, exponent] = fmt::detail::dragonbox::to_decimal(std::abs(number));
  // The 17 digits end at kLongest, among zeros. The exponent, from -20 to 15, places the point.
  constexpr std::uint64_t kEightDigits = 100'000'000;
  std::array<char, 2 * kLongest> zeros;  // NOLINT(*-member-init)
  zeros.fill('0');
  char* end = zeros.data() + kLongest;
  end[-17] = static_cast<char>('0' + significand / kEightDigits / kEightDigits);
  put_eight_digits(end - 16, significand / kEightDigits % kEightDigits);
  put_eight_digits(end - 8, significand % kEightDigits);
  const char* point = end + exponent;
  const char* first = std::min<const char*>(end - fmt::detail::count_digits(significand), point - 1);

  *to = '-';
  to += number < 0 ? 1 : 0;
  std::memcpy(to, first, kLongest);
  to += point - first;
  if (exponent >= 0) return to;
  *to++ = '.';
  std::memcpy(to, point, kLongest);
  return to - exponent;
}

}  // namespace

void append_number(std::string& text, double number) {
  const std::size_t size = text.size();
  text.append(2 * kLongest, '0');
  char* to = text.data() + size;
  const bool is_plain = std::abs(number) >= 1e-4 && std::abs(number) < 1e16;
  const char* end =
      is_plain ? put_without_exponent(to, number) : fmt::format_to(to, FMT_COMPILE("{}"), number);
  text.erase(end - text.data());
}

void append_number(std::string& text, Index number) {
  const fmt::format_int spelt(number);
  text.append(spelt.data(), spelt.size());
}

}  // namespace trivet::files
