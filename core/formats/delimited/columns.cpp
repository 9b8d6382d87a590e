// What a table's columns are: numbers, text, ids, or numbers gone wrong.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/formats/delimited/delimited.hpp"

namespace trivet::files {
namespace {

using namespace std::string_view_literals;

// For each column: whether nearly all its words, in rows from all over the table, are numbers with one unit.
std::vector<bool> find_dressed(const Table& table) {
  constexpr Index kRowsSampled = 100;
  struct Count {
    Index words = 0;
    Index dressed = 0;
    std::string_view unit;
  };
  std::vector<Count> counts(table.columns.size());
  std::vector<RawCell> cells;
  for (Index row = 0; row < table.rows(); row += 1 + table.rows() / kRowsSampled) {
    table.text->split_row(row, cells);
    for (Index column = 0; column < std::min(std::ssize(cells), std::ssize(counts)); ++column) {
      const std::string_view text = cells[column].text;
      if (!std::isnan(table.cells(row, column)) || is_gap(text) || is_placeholder(text)) continue;
      Count& count = counts[column];
      ++count.words;
      const auto unit = unit_of_dressed_number(text);
      if (unit && count.unit.empty()) count.unit = *unit;
      count.dressed += unit && (unit->empty() || *unit == count.unit) ? 1 : 0;
    }
  }
  std::vector<bool> dressed;
  for (const Count& count : counts)
    dressed.push_back(count.words > 0 && count.dressed * 10 >= count.words * 9);
  return dressed;
}

std::string cure(const Table& table, std::string_view word) {
  const char decimal = table.text->dialect.notation.decimal;
  const char other = decimal == '.' ? ',' : '.';
  if (!is_utf8(word)) return R"(Set encoding, for example to "windows-1252")";
  if (read_number(word, {decimal, true})) {
    return fmt::format(R"(Set decimal = "{}" if that groups thousands, or "{}" if it is a fraction)", decimal,
                       other);
  }
  if (read_number(word, {other, true})) {
    return fmt::format(R"(Use one decimal mark throughout, and set decimal = "{}" if it is this one)", other);
  }
  const bool first_row = table.rows() == 1 || word.data() < table.text->row_starts[1];
  const bool may_be_heading = first_row && word.find_first_of("0123456789#") == std::string_view::npos;
  return may_be_heading
             ? "Mend the cell, remove a row of units, or set skip to the number of lines above the header"
             : "Write it as a plain number or NA";
}

// Counting each fault's line from the top would take quadratic time in a wide table.
void word_faults(Table& table, std::vector<Index> faulty, const std::vector<Tally>& tallies) {
  const auto position = [&](Index column) { return tallies[column].first_word.data(); };
  std::sort(faulty.begin(), faulty.end(), [&](Index a, Index b) { return position(a) < position(b); });
  const char* counted = table.text->source.text.data();
  Index line = 1;
  for (const Index column : faulty) {
    line += count_line_ends({std::exchange(counted, position(column)), position(column)});
    const std::string_view word = tallies[column].first_word;
    const std::string name =
        table.has_header ? excerpt(table.columns[column].name) : fmt::format("column {}", column);
    table.columns[column].fault = fmt::format(
        "{}:{}: {} is a column of numbers, but holds {}. {}; or name the column in exclude or categorical.",
        table.name, line, name, excerpt(word), cure(table, word));
  }
}

// The words of a name, in small letters: "CustomerID" has two.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    const auto in_word = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter >= 0x80; };
    if (in_word(c) && (!in_word(previous) || (std::isupper(c) != 0 && std::islower(previous) != 0)))
      words.emplace_back();
    if (in_word(c)) words.back() += static_cast<char>(std::tolower(c));
    previous = c;
  }
  return words;
}

bool says_id(std::string_view name) {
  constexpr std::array kIds{"id"sv, "identifier"sv, "uuid"sv, "guid"sv, "rownames"sv, "rowname"sv, "rowid"sv};
  const auto is_id = [&](const std::string& word) { return std::count(kIds.begin(), kIds.end(), word) > 0; };
  const auto words = words_of(name);
  // "Unnamed: 0" is an index that pandas has read and saved again.
  return !words.empty() && (is_id(words.front()) || is_id(words.back()) || lowercase(name) == "unnamed: 0");
}

// These also name measurements ("acid", "Mach number"), so the cells must count the rows.
bool may_say_id(std::string_view name) {
  constexpr std::array kCounters{"index"sv, "idx"sv, "row"sv, "no"sv, "nr"sv, "number"sv, "key"sv};
  const auto words = words_of(name);
  if (words.empty()) return name == "#" || name.empty();
  return words.back().ends_with("id") || std::count(kCounters.begin(), kCounters.end(), words.back()) > 0;
}

template <class Test>
bool every_step(const Table& table, Index column, Test test) {
  for (Index row = 1; row < table.rows(); ++row) {
    if (!test(table.cells(row - 1, column), table.cells(row, column))) return false;
  }
  return true;
}

// By the hashes of the text, which tell apart long ids that float64 does not.
bool is_distinct(const Table& table, Index column, const Control& control) {
  if (every_step(table, column, std::less())) return true;
  std::vector<std::size_t> hashes;
  const auto add = [&](std::string_view text) {
    if (!is_gap(text)) hashes.push_back(std::hash<std::string_view>()(text));
  };
  if (table.text) {
    for (const RawCell& cell : table.text->split_column(column, control)) add(cell.text);
  } else {
    for (Index row = 0; row < table.rows(); ++row) add(table.cell_text(row, column));
  }
  std::sort(hashes.begin(), hashes.end());
  return std::adjacent_find(hashes.begin(), hashes.end()) == hashes.end();
}

}  // namespace

void classify_columns(Table& table, const std::vector<Tally>& tallies) {
  const bool any_words =
      std::any_of(tallies.begin(), tallies.end(), [](auto& tally) { return tally.words > 0; });
  const auto dressed = any_words ? find_dressed(table) : std::vector<bool>();
  std::vector<Index> faulty;
  for (Index index = 0; index < std::ssize(table.columns); ++index) {
    Column& column = table.columns[index];
    const Index words = tallies[index].words;
    const Index numbers = table.rows() - tallies[index].gaps - words;
    if (words == 0) {
      column.kind = numbers > 0 ? ColumnKind::kNumbers : ColumnKind::kEmpty;
    } else if (column.row_names || (words > numbers && !dressed[index])) {
      column.kind = ColumnKind::kText;
    } else {
      column.dressed = words > numbers;
      faulty.push_back(index);
    }
  }
  word_faults(table, std::move(faulty), tallies);
}

void find_ids(Table& table, const Control& control) {
  for (Index index = 0; index < std::ssize(table.columns); ++index) {
    Column& column = table.columns[index];
    if (column.kind == ColumnKind::kEmpty) continue;
    if (says_id(column.name)) {
      // A fraction is a measurement, such as an inner diameter.
      const bool whole =
          every_step(table, index, [](double, double value) { return !(std::floor(value) < value); });
      column.id_like = (whole || column.kind == ColumnKind::kText) && is_distinct(table, index, control);
    } else if (table.has_header && may_say_id(column.name) && table.rows() > 2) {
      column.id_like =
          every_step(table, index, [](double previous, double value) { return value == previous + 1; });
    }
  }
}

void refuse_row_of_totals(const Table& table) {
  constexpr std::array kLabels{"total"sv, "totals"sv, "sum"sv, "summe"sv, "gesamt"sv};
  const Index last = table.rows() - 1;
  std::vector<RawCell> cells;
  table.text->split_row(last, cells);
  const auto label = std::find_if(cells.begin(), cells.end(), [](auto& cell) { return !cell.text.empty(); });
  const auto words = label == cells.end() ? std::vector<std::string>() : words_of(label->text);
  if (last < 2 ||
      std::find_first_of(words.begin(), words.end(), kLabels.begin(), kLabels.end()) == words.end())
    return;
  for (Index column = 0; column < table.cells.columns; ++column) {
    double sum = 0;
    for (Index row = 0; row < last; ++row)
      sum += std::isnan(table.cells(row, column)) ? 0 : table.cells(row, column);
    constexpr double kRounding = 1e-3;  // a spreadsheet saves the digits that it shows
    if (std::abs(table.cells(last, column) - sum) < kRounding * std::abs(sum)) {
      table.text->source.refuse(
          table.text->row_starts[last],
          fmt::format("the last row, {}, is the total of the others. Remove it.", excerpt(label->text)));
    }
  }
}

}  // namespace trivet::files
