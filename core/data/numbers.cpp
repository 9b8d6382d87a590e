#include "core/data/numbers.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <span>

namespace trivet::files {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kTypographicMinus = "\u2212";
constexpr std::array kNeutralGroupMarks{" "sv, "'"sv, "\u00a0"sv, "\u202f"sv, "\u2019"sv};

bool is_one_of(std::string_view text, std::span<const std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    return word.size() == text.size() && strncasecmp(word.data(), text.data(), text.size()) == 0;
  });
}

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool consume_any(std::string_view& text, std::span<const std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return consume(text, prefix); });
}

std::size_t leading_digits(std::string_view text) {
  return std::min(text.find_first_not_of(kDigits), text.size());
}

// Moves the whole part of a number from `text` to `plain`, without the marks between its thousands. Moves
// nothing unless they are in their proper places and cannot be decimal marks.
void ungroup(std::string_view& text, Notation notation, std::string& plain) {
  const std::size_t lead = leading_digits(text);
  if (lead == 0 || lead > 3 || text.front() == '0') {
    return;
  }
  std::string digits(text.substr(0, lead));
  std::string_view rest = text.substr(lead);
  const std::string_view other_mark = notation.decimal == '.' ? "," : ".";
  const bool doubtful = rest.starts_with(other_mark) && rest.size() == 4 && !notation.stated;
  while (consume(rest, other_mark) || consume_any(rest, kNeutralGroupMarks)) {
    if (doubtful || leading_digits(rest) != 3) {
      return;
    }
    digits += rest.substr(0, 3);
    rest.remove_prefix(3);
  }
  plain += digits;
  text = rest;
}

std::optional<double> read_whole(std::string_view text, char decimal) {
  double value = 0;
  const char* end = text.data() + text.size();
  return !text.empty() && read_plain_number(text.data(), end, decimal, value) == end ? std::optional(value)
                                                                                     : std::nullopt;
}

}  // namespace

std::string respell_number(std::string_view text, Notation notation) {
  std::string plain;
  if (consume(text, "-") || consume(text, kTypographicMinus)) {
    plain += '-';
  } else if (!text.starts_with("+-")) {
    consume(text, "+");
  }
  ungroup(text, notation, plain);
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    // Fortran always signs its exponent; without the sign, "1D5" is more likely a code.
    const bool exponent = (c == 'D' || c == 'd') && text.substr(i + 1, 1).find_first_of("+-") == 0;
    const bool foreign_point = c == '.' && notation.decimal != '.';
    plain += exponent ? 'e' : foreign_point ? ',' : c == notation.decimal ? '.' : c;
  }
  return plain;
}

std::optional<double> read_number(std::string_view text, Notation notation) {
  if (const auto value = read_whole(text, notation.decimal)) {
    return value;
  }
  const bool may_be_number =
      text.starts_with(kTypographicMinus) || text.substr(0, 1).find_first_of("+-.,0123456789") == 0;
  return may_be_number ? read_whole(respell_number(text, notation), '.') : std::nullopt;
}

std::optional<double> read_fortran_number(std::string_view text) {
  std::string plain(text);
  if (const std::size_t mark = plain.find_first_not_of("0123456789.", 1); mark != std::string::npos) {
    if (plain.find_first_of("dDqQ", mark) == mark) plain[mark] = 'e';
    if (plain.find_first_of("+-", mark) == mark && plain.find('.') < mark) plain.insert(mark, 1, 'e');
  }
  return read_number(plain, {});
}

bool is_gap(std::string_view text) {
  // "Na" is sodium and "Nan" a name, so letter case counts.
  constexpr std::array kGaps{""sv,     "NA"sv,  "NaN"sv, "nan"sv,  "NAN"sv, "-nan"sv,
                             "-NaN"sv, "N/A"sv, "n/a"sv, "#N/A"sv, "<NA>"sv};
  return std::find(kGaps.begin(), kGaps.end(), text) != kGaps.end();
}

bool is_placeholder(std::string_view text) {
  constexpr std::array kWords{"?"sv,   "."sv,   ".."sv,   "..."sv,  "na"sv,
                              "nan"sv, "n/a"sv, "n.a."sv, "null"sv, "none"sv};
  return is_one_of(text, kWords);
}

std::optional<std::string_view> unit_of_dressed_number(std::string_view text) {
  constexpr std::array kBefore{
      "$"sv, "€"sv, "£"sv, "¥"sv, "("sv, "<"sv, ">"sv, "~"sv, "="sv, "-"sv, "+"sv, " "sv, kTypographicMinus};
  while (consume_any(text, kBefore)) {
  }
  const std::size_t last_digit = text.find_last_of(kDigits, text.find_first_not_of("0123456789.,' \u00a0"));
  if (last_digit == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view number = text.substr(0, last_digit + 1);
  std::string_view unit = text.substr(last_digit + 1);
  if (!read_number(number, {'.', true}) && !read_number(number, {',', true})) {
    return std::nullopt;
  }
  while (consume(unit, " ") || consume(unit, "\u00a0")) {
  }
  // Of the digits, a unit has at most a power at its end. That keeps dates, times and ranges out.
  constexpr std::size_t kLongestUnit = 8;
  const std::size_t digit = unit.find_first_of(kDigits);
  const bool power = digit + 1 == unit.size() && unit.find_first_of("-:/") != 0;
  if (unit.size() > kLongestUnit || unit.find(' ') != std::string_view::npos ||
      (digit != std::string_view::npos && !power)) {
    return std::nullopt;
  }
  return unit == ")" || unit == "-" ? ""sv : unit;
}

}  // namespace trivet::files
