// The ways in which people spell numbers and gaps.
#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace trivet::files {

// From here on, one float64 stands for several whole numbers.
inline constexpr double kFirstInexact = 0x1p53;

struct Notation {
  char decimal = '.';
  bool stated = false;  // by the user. Only then is "1,234" or "1.234" taken for a thousand and more.
};

// Reads a number in its commonest spelling, correctly rounded. Returns where it ends, or `first` if there is
// none.
inline const char* read_plain_number(const char* first, const char* last, char decimal, double& value) {
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const auto result = fast_float::from_chars_advanced(first, last, value, options);
  return result.ec == std::errc::invalid_argument ? first : result.ptr;
}

// The number that is all of `text`, if it is one. Beyond the common spelling it may have a plus sign, a
// typographic minus, Fortran's exponent (1.5D+03) or digits grouped in thousands.
std::optional<double> read_number(std::string_view text, Notation notation);

// The same where nothing but a number can stand. Fortran also writes 1.5D3 and 1.5Q+03, and 1.5-120 where the
// exponent has three digits.
std::optional<double> read_fortran_number(std::string_view text);

inline bool is_whole_within(double number, std::int64_t least, std::int64_t most) {
  return number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
         number == std::floor(number);
}

// The digits of a number that `read_number` takes, with a decimal point and no grouping.
std::string respell_number(std::string_view text, Notation notation);

// 1 for True, TRUE or true, as Python, R and JSON write it, and 0 for the opposites.
inline std::optional<double> read_truth(std::string_view text) {
  if (text == "True" || text == "TRUE" || text == "true") return 1;
  if (text == "False" || text == "FALSE" || text == "false") return 0;
  return std::nullopt;
}

// Empty, NA, NaN, N/A and the like: the usual marks of a gap.
bool is_gap(std::string_view text);

// ?, null and the like: a gap among numbers, but a word among words.
bool is_placeholder(std::string_view text);

// A quick test that most words pass. Of the letters, only i and n begin a number, a gap or a placeholder.
inline bool begins_as_word(std::string_view text) {
  constexpr char kSmallLetterBit = 'a' - 'A';
  const int first = text.empty() ? 0 : text.front() | kSmallLetterBit;
  return first >= 'a' && first <= 'z' && first != 'i' && first != 'n';
}

// If `text` is a number with something about it, as in $5, (5), <5, 5%, 5 kg or 1,234: its unit, or "".
std::optional<std::string_view> unit_of_dressed_number(std::string_view text);

}  // namespace trivet::files
