#include "core/formats/delimited/sample.hpp"

#include <set>
#include <string>

namespace trivet::files {

void Sample::survey() {
  std::vector<Index> numbers(width);
  std::vector<Index> words(width);
  for (const Index row : typical) {
    filled = std::max(filled, filled_width(cells(row)));
    for (Index column = 0; column < width; ++column) {
      numbers[column] += number(cells(row)[column]) ? 1 : 0;
      words[column] += is_word(cells(row)[column]) ? 1 : 0;
    }
  }
  for (Index column = 0; column < width; ++column) {
    numeric.push_back(numbers[column] > 0 && numbers[column] >= words[column]);
  }
}

std::optional<double> Sample::number(const RawCell& cell) const {
  return is_gap(cell.text) ? std::nullopt : read_number(cell.text, {dialect.notation.decimal, true});
}

bool Sample::is_word(const RawCell& cell) const {
  return !number(cell) && !dialect.gaps.among_numbers(cell.text);
}

Evidence Sample::evidence(Index row) const {
  Evidence found;
  const auto& record = cells(row);
  const Index shift = std::ssize(record) < filled ? 1 : 0;
  for (Index i = 0; i < std::ssize(record) && i + shift < width; ++i) {
    if (!numeric[i + shift]) continue;
    const auto value = number(record[i]);
    // R puts names in quotes, and numbers not.
    const bool marked = value && record[i].quoted && !cells(typical.back())[i + shift].quoted;
    found.words += is_word(record[i]) || marked ? 1 : 0;
    if (value && !marked) found.numbers.push_back(*value);
  }
  return found;
}

bool Sample::has_row_names_below(Index row) const {
  std::set<std::string_view> names;
  std::optional<double> previous;
  return all_below(row, 0, [&](const RawCell& cell) {
    const auto value = cell.has_decimal_mark() ? std::nullopt : number(cell);
    const bool counts = value && (previous ? *value == *previous + 1 : *value == 0 || *value == 1);
    previous = value;
    return counts || ((cell.quoted || is_word(cell)) && names.insert(cell.text).second);
  });
}

bool Sample::lacks_first_name(Index row) const {
  const auto& names = cells(row);
  const bool one_short =
      filled == width && std::ssize(names) + 1 == width && filled_width(names) + 1 == width;
  if (!one_short || names.front().text.starts_with('#') || row + 1 == size()) return false;
  if (records[row + 1].after_empty_row || std::ssize(cells(row + 1)) != width) return false;
  const RawCell& first = cells(row + 1).front();
  const bool decimal_comma = width == 2 && dialect.separator == ',' && !first.quoted && number(first);
  return !decimal_comma && evidence(row + 1).words == 0 && has_row_names_below(row) &&
         std::all_of(names.begin(), names.end(), [&](const RawCell& c) { return c.quoted || is_word(c); });
}

bool Sample::is_counting(Index row) const {
  const auto& record = cells(row);
  if (filled_width(record) != filled) return false;
  const Index first = record.front().text.empty() ? 1 : 0;
  for (Index i = first; i < filled; ++i) {
    if (record[i].text != std::to_string(i - first)) return false;
  }
  return true;
}

}  // namespace trivet::files
