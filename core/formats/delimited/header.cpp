// Decides whether a table's top row is a header.
#include <fmt/core.h>

#include <functional>

#include "core/formats/delimited/sample.hpp"

namespace trivet::files {
namespace {

// So many whole numbers hardly count from 0 by chance.
constexpr Index kBeyondChance = 5;

[[noreturn]] void doubt(const Sample& sample, Index top, std::string_view why) {
  sample.source->refuse(
      sample.records[top].begin,
      fmt::format("the first row {}. Set header = true if it names the columns, or header = false "
                  "if it is data.",
                  why));
}

// Many single columns begin with 0, so it takes more to call that a header.
bool lone_zero_is_header(const Sample& sample, Index top) {
  const bool points_on_whole_numbers =
      !sample.all_below(top, 0, [](auto& cell) { return !cell.text.ends_with(".0"); });
  if (sample.all_text() || points_on_whole_numbers) return true;
  if (sample.size() > top + kFewRows)
    doubt(sample, top, "is a bare 0 above fractions, as a header from pandas is");
  return false;
}

// Whether each number of a counting row is at most 1 below the least of its column.
bool lies_among_rows(const Sample& sample, Index top) {
  for (Index column = 0; column < sample.filled; ++column) {
    const auto far_above = [&](auto& cell) {
      return sample.number(cell).value_or(0) > static_cast<double>(column + 1);
    };
    if (sample.all_below(top, column, far_above)) return false;
  }
  return true;
}

// In a column from pandas, either every number has a point or an exponent, or none has.
bool mixes_whole_numbers_and_fractions(const Sample& sample, Index top) {
  const auto is_whole = [](auto& cell) {
    return cell.text.find_first_not_of("-0123456789") == std::string_view::npos;
  };
  for (Index column = 0; column < sample.filled; ++column) {
    if (!sample.all_below(top, column, [&](auto& cell) { return !sample.number(cell) || is_whole(cell); }) &&
        !sample.all_below(top, column, [&](auto& cell) { return !sample.number(cell) || !is_whole(cell); }))
      return true;
  }
  return false;
}

bool counting_is_header(const Sample& sample, Index top) {
  const Index below = sample.size() - top - 1;
  if (below == 0 || std::ssize(sample.cells(top + 1)) < sample.filled) return false;
  // Above a column of text or of fractions, a bare count does not belong.
  bool foreign = sample.cells(top).front().text.empty();
  for (Index column = 0; column < sample.filled && !foreign; ++column) {
    foreign = sample.all_below(top, column,
                               [&](auto& cell) { return !sample.number(cell) || cell.has_decimal_mark(); });
  }
  if (sample.filled == 1) return foreign && lone_zero_is_header(sample, top);
  // A curve such as the cosine begins 0,1 too.
  if (foreign && sample.filled < kBeyondChance && std::ranges::count(sample.numeric, true) >= sample.filled &&
      !sample.cells(top).front().text.empty() && mixes_whole_numbers_and_fractions(sample, top))
    doubt(sample, top, "counts from 0, as a header from pandas does");
  if (foreign) return true;
  const auto& next = sample.cells(top + 1);
  const bool distances = next[0].text == "1" && next[1].text == "0" && below < sample.filled;
  const bool goes_on_counting =
      next[0].text == std::to_string(sample.filled) && next[1].text == std::to_string(sample.filled + 1);
  if (distances || goes_on_counting) return false;
  if (sample.filled < kBeyondChance) {
    // pandas writes commas or tabs. Between blanks, people type a few rows, and programs list a graph's
    // edges.
    const bool lists_edges = next[0].text == "0" && sample.number(next[1]) > 1;
    const bool typed = below <= kFewRows && lies_among_rows(sample, top);
    if (sample.dialect.separator == kBlanks && (lists_edges || typed)) return false;
    doubt(sample, top, "counts from 0, as a header from pandas does");
  }
  return true;
}

// Labels with no header: the first row's words all come again in their columns.
bool recurs(const Sample& sample, Index top) {
  const auto& first = sample.cells(top);
  for (Index column = 0; column < std::min(sample.filled, std::ssize(first)); ++column) {
    if (sample.all_below(top, column, [&](auto& cell) { return cell.text != first[column].text; }))
      return false;
  }
  return true;
}

bool has_row_names(const Sample& sample, Index top) {
  return sample.cells(top).front().text.empty() && top + 2 < sample.size() && sample.has_row_names_below(top);
}

// Years or wavelengths.
bool is_scale(const std::vector<double>& numbers) {
  constexpr double kLeastStart = 100;
  if (numbers.size() < 3 || numbers[0] < kLeastStart || numbers[1] <= numbers[0]) return false;
  const auto uneven = [step = numbers[1] - numbers[0]](double a, double b) { return b - a != step; };
  return std::adjacent_find(numbers.begin(), numbers.end(), uneven) == numbers.end();
}

}  // namespace

bool is_header(const Sample& sample, Index top) {
  if (sample.lacks_first_name(top)) return true;
  if (sample.is_counting(top)) return counting_is_header(sample, top);
  if (sample.all_text()) return !recurs(sample, top);
  if (has_row_names(sample, top)) return true;
  const auto [words, numbers] = sample.evidence(top);
  // Numbers that name columns ascend. Others are more likely a row of data with a bad cell.
  const bool ascend =
      std::adjacent_find(numbers.begin(), numbers.end(), std::greater_equal()) == numbers.end();
  const bool named_by_numbers = ascend && sample.is_word(sample.cells(top).front());
  if (words > 0 && std::ssize(numbers) > words && !named_by_numbers)
    doubt(sample, top, "has text among its numbers");
  if (words == 0 && is_scale(numbers) && !is_scale(sample.evidence(sample.typical.back()).numbers)) {
    doubt(sample, top, "counts in even steps, as years do");
  }
  return words > 0;
}

}  // namespace trivet::files
