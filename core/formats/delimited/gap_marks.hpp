// Which cells of delimited text are gaps. That depends on their column: NA among numbers is never Namibia.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/data/numbers.hpp"
#include "core/formats/delimited/records.hpp"

namespace trivet::files {

class GapMarks {
 public:
  GapMarks() = default;
  // `stated` are the file's own marks, if the user has listed them.
  GapMarks(std::optional<std::vector<std::string>> stated, Notation notation)
      : stated_(std::move(stated)), notation_(notation) {
    for (const std::string& mark : stated_.value_or(std::vector<std::string>())) {
      if (const auto number = read_number(mark, {}); number || read_number(mark, notation))
        numbers_.push_back(number ? *number : *read_number(mark, notation));
    }
  }

  [[nodiscard]] bool are_stated() const { return stated_.has_value(); }
  // The stated marks that are numbers, such as -999. They hold however they are spelt.
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }

  [[nodiscard]] bool is_stated(std::string_view text) const {
    if (!stated_ || text.empty()) return false;
    return std::ranges::count(*stated_, text) != 0 ||
           (!numbers_.empty() && std::ranges::count(numbers_, read_number(text, notation_)) != 0);
  }

  [[nodiscard]] bool among_numbers(std::string_view text) const {
    return is_gap(text) || is_placeholder(text) || is_stated(text);
  }

  // Stated marks replace the usual ones. R, readr and Trivet quote a text that would look like one of those.
  [[nodiscard]] bool among_words(const RawCell& cell, Index column) const {
    if (cell.text.empty() || stated_) return cell.text.empty() || is_stated(cell.text);
    return is_gap(cell.text) && (!cell.quoted || (column < std::ssize(quotes_gaps) && quotes_gaps[column]));
  }

  std::vector<bool> quotes_gaps;  // for each column, whether its gaps are in quotes too; empty if none's are

 private:
  std::optional<std::vector<std::string>> stated_;
  Notation notation_;
  std::vector<double> numbers_;
};

// Two capitals, as for a country. Among such codes a bare NA may be one of them.
inline bool is_code(std::string_view text) {
  return text.size() == 2 && std::ranges::all_of(text, [](char c) { return c >= 'A' && c <= 'Z'; });
}

}  // namespace trivet::files
