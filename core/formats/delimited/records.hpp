// Splits delimited text into records and cells. Nothing here knows what a cell means.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::files {

// As a separator, it stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

inline constexpr std::string_view kBrokenQuote =
    R"(a quote opens a cell and does not close at its end. Within quotes, write " as "".)";

struct RawCell {
  std::string_view text;  // without its padding and outer quotes; inner quotes are still doubled
  bool quoted = false;
  bool broken = false;  // its quote never closes, or more text follows the closing one

  [[nodiscard]] bool has_decimal_mark() const { return text.find_first_of(".,") != std::string_view::npos; }

  // With the padding within its quotes.
  [[nodiscard]] std::string_view padded() const;
  // What the user typed: inner quotes are single, and a guard against formulas is taken off.
  [[nodiscard]] std::string unescaped() const;
};

// A position in text that a line end follows, so that scanning a line needs no test for the end.
class Scanner {
 public:
  Scanner(std::string_view text, char separator)
      : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {}

  [[nodiscard]] bool done() const { return at_ >= end_; }
  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] const char* end() const { return end_; }
  void move_to(const char* position) { at_ = position; }

  // Stops on the separator or line end after the cell.
  RawCell cell();

  // After a cell: steps to the next one and says true, or steps past the line end and says false.
  bool next_cell() {
    if (*at_ == separator_ && separator_ != kBlanks) {
      ++at_;
      return true;
    }
    skip_padding();
    if (!is_line_end(*at_)) {
      return true;
    }
    at_ += (*at_ == '\r' && at_ + 1 < end_ && at_[1] == '\n') ? 2 : 1;
    return false;
  }

  // Reads a whole record, but keeps only one cell past the most that a table may have.
  void record(std::vector<RawCell>& cells);

  [[nodiscard]] bool ends_cell(char c) const {
    return c == separator_ || is_line_end(c) || (c == '\t' && separator_ == kBlanks);
  }

  void skip_padding() {
    while (*at_ == ' ' || (*at_ == '\t' && separator_ != '\t')) {
      ++at_;
    }
  }

  static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

 private:
  RawCell quoted_cell();

  const char* at_;
  const char* end_;
  char separator_;
};

// Whether `lines`, which are whole, end within a quoted cell, given whether they begin within one.
bool ends_within_quotes(std::string_view lines, char separator, bool within);

// The number of cells up to the last that holds anything.
Index filled_width(const std::vector<RawCell>& cells);

// A record that begins with '#' is a comment unless it has the table's width: "#FF0000" and "#N/A" are data.
bool is_comment(const std::vector<RawCell>& cells, char separator, Index width);

// Whether a spreadsheet would run this text as a formula, once any apostrophes before it are taken off.
bool resembles_formula(std::string_view text);

}  // namespace trivet::files
