#include "core/data/column_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/data/column_names.hpp"
#include "core/data/numbers.hpp"

namespace trivet::files {
namespace {

using namespace std::string_view_literals;

// So many whole numbers hardly count from 0 or 1 by chance.
constexpr Index kBeyondChance = 5;

// Whether nearly all the words are numbers with one unit.
bool are_dressed(const std::vector<std::string>& words) {
  std::size_t dressed = 0;
  std::string_view common;
  for (const std::string& word : words) {
    const auto unit = unit_of_dressed_number(word);
    if (unit && common.empty()) common = *unit;
    dressed += unit && (unit->empty() || *unit == common) ? 1 : 0;
  }
  return !words.empty() && dressed * 10 >= words.size() * 9;
}

template <class Test>
bool every_cell(const Table& table, Index column, Test test) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (!test(table.cells(row, column))) return false;
  }
  return true;
}

// The first cell that is no gap, or NaN.
double first_number(const Table& table, Index column) {
  double first = NAN;
  for (Index row = 0; std::isnan(first) && row < table.rows(); ++row) first = table.cells(row, column);
  return first;
}

// A row with a gap may have been counted or not. Most rows must have a number.
bool counts_rows(const Table& table, Index column) {
  double next = std::floor(first_number(table, column));
  Index counted = 0;
  Index gaps = 0;  // since the last number
  const auto goes_on = [&](double cell) {
    if (std::isnan(cell)) return ++gaps > 0;
    const auto passed = static_cast<double>(std::exchange(gaps, 0));
    const double step = cell - std::exchange(next, cell + 1);
    ++counted;
    return step == 0 || step == passed;
  };
  return every_cell(table, column, goes_on) && 2 * counted > table.rows();
}

// Serial numbers have a fixed number of digits, and more of them than most counts have.
bool has_serial_numbers(const Table& table, Index column) {
  constexpr double kLeastSerial = 1e4;
  const double least = std::pow(10, std::floor(std::log10(first_number(table, column))));
  return table.rows() >= kBeyondChance && least >= kLeastSerial &&
         every_cell(table, column,
                    [&](double cell) { return std::isnan(cell) || (cell >= least && cell < 10 * least); });
}

// Two bit sets, under Fibonacci hashing, find the few keys that share a slot. Only those are sorted.
bool are_distinct(std::vector<std::size_t> keys) {
  constexpr std::size_t kGoldenRatio = 0x9e3779b97f4a7c15;
  constexpr std::size_t kSlotsToAKey = 16;
  const auto bits = std::bit_width(kSlotsToAKey * keys.size() | 1);
  const auto slot = [&](std::size_t key) { return key * kGoldenRatio >> (64 - bits); };
  std::vector<bool> taken(std::size_t{1} << bits);
  std::vector<bool> shared(taken.size());
  for (const std::size_t key : keys) (taken[slot(key)] ? shared : taken)[slot(key)] = true;
  std::erase_if(keys, [&](std::size_t key) { return !shared[slot(key)]; });
  std::ranges::sort(keys);
  return std::ranges::adjacent_find(keys) == keys.end();
}

// Long whole numbers go by the hashes of their text, which tell apart ids that float64 does not.
bool is_distinct(const Table& table, Index column, const Control& control) {
  double previous = -HUGE_VAL;
  const bool words = table.columns[column].has_text();
  if (!words && every_cell(table, column, [&](double cell) { return std::exchange(previous, cell) < cell; }))
    return true;
  const std::hash<std::string_view> hash;
  std::vector<std::size_t> keys;
  if (!words && every_cell(table, column, [](double cell) { return !(std::abs(cell) >= kFirstInexact); })) {
    for (Index row = 0; row < table.rows(); ++row) {
      const double cell = table.cells(row, column);
      if (!std::isnan(cell)) keys.push_back(std::bit_cast<std::size_t>(cell));
    }
  } else if (table.is_spelt(column)) {
    table.text->visit(column, control, [&](std::string_view text) { keys.push_back(hash(text)); });
  } else {
    const core::TableColumn codes = table.column_as_text(column, control);
    std::copy_if(codes.cells<Index>(), codes.cells<Index>() + table.rows(), std::back_inserter(keys),
                 [](Index code) { return code >= 0; });
  }
  return are_distinct(std::move(keys));
}

bool is_id(const Table& table, Index index, const Control& control) {
  const Column& column = table.columns[index];
  if (column.kind == ColumnKind::kEmpty || column.kind == ColumnKind::kTruths) return false;
  // A fraction is a measurement, such as an inner diameter.
  const auto may_be_id = [&](double cell) {
    return column.kind == ColumnKind::kText || !(std::floor(cell) < cell);
  };
  const IdName name = id_name(column.name);
  if (name == IdName::kAlways) return true;
  if (name == IdName::kNo || !may_be_id(table.cells(0, index))) return false;
  if (name != IdName::kIfDistinct) {
    if (table.rows() > 2 && counts_rows(table, index)) return true;
    if (name == IdName::kIfCounting || !has_serial_numbers(table, index)) return false;
  }
  return every_cell(table, index, may_be_id) && is_distinct(table, index, control);
}

// The first cell of a row that holds anything, if it is a word and lies near the left edge.
std::string label_of(const Table& table, Index row) {
  constexpr Index kMostColumnsBeforeLabel = 16;
  for (Index column = 0; column < std::min(table.width(), kMostColumnsBeforeLabel); ++column) {
    if (!table.columns[column].has_text() && !std::isnan(table.cells(row, column))) break;
    std::string text = table.columns[column].has_text() ? table.cell_text(row, column) : "";
    if (!text.empty()) return text;
  }
  return "";
}

void refuse_row_of_totals(const Table& table) {
  constexpr std::array kLabels{"total"sv, "totals"sv, "sum"sv, "summe"sv, "gesamt"sv};
  const Index last = table.rows() - 1;
  if (last < 2) return;
  const std::string label = label_of(table, last);
  const auto words = words_of(label);
  if (std::ranges::find_first_of(words, kLabels) == words.end()) return;
  for (Index column = 0; column < table.width(); ++column) {
    double sum = 0;
    for (Index row = 0; row < last; ++row)
      sum += std::isnan(table.cells(row, column)) ? 0 : table.cells(row, column);
    constexpr double kRounding = 1e-3;  // a spreadsheet saves the digits that it shows
    if (table.columns[column].kind == ColumnKind::kNumbers &&
        std::abs(table.cells(last, column) - sum) < kRounding * std::abs(sum)) {
      throw BadInput(fmt::format("{}: the last row, {}, is the total of the others. Remove it.",
                                 table.locate(last), excerpt(label)));
    }
  }
}

bool is_float32(const Table& table, Index column) {
  const core::Value& cells = table.cells;
  return (cells.kind == TRIVET_TABLE ? cells.table[column].dtype : cells.dtype) == TRIVET_FLOAT32;
}

// The number that each of a text column's codes spells, or NaN.
std::vector<double> numbers_spelt(const core::TableColumn& column) {
  std::vector<double> numbers;
  for (const std::string& text : *column.dictionary) {
    const double number = read_number(text, {}).value_or(read_truth(text).value_or(NAN));
    numbers.push_back(std::abs(number) < kFirstInexact ? number : NAN);
  }
  return numbers;
}

}  // namespace

void classify_column(Column& column, const Tally& tally) {
  const bool wordy = tally.words > tally.numbers;
  if (tally.words + tally.numbers == 0) {
    column.kind = ColumnKind::kEmpty;
  } else if (tally.words == 0 && !tally.held_as_text) {
    column.kind = ColumnKind::kNumbers;
  } else if (tally.truths == tally.words + tally.numbers) {
    column.kind = ColumnKind::kTruths;
  } else if (column.row_names || (wordy && !are_dressed(tally.sampled_words))) {
    column.kind = ColumnKind::kText;
  } else {
    column.fault = tally.held_as_text ? Fault::kNumbersAsText : wordy ? Fault::kDressed : Fault::kStrayText;
  }
}

void apply_table_rules(Table& table, const Control& control) {
  if (table.is_array || table.rows() == 0) return;
  refuse_row_of_totals(table);
  for (Index index = 0; table.has_header && index < table.width(); ++index)
    table.columns[index].id_like = is_id(table, index, control);
}

bool lacks_names(const Table& table) {
  // pandas, polars and pyarrow, in this order.
  const auto all_called = [&](std::string_view stem, Index first) {
    for (Index column = 0; column < table.width(); ++column) {
      if (table.columns[column].name != fmt::format("{}{}", stem, first + column)) return false;
    }
    return true;
  };
  return !table.has_header || all_called("", 0) || all_called("column_", 1) || all_called("column_", 0) ||
         all_called("f", 0);
}

bool may_number_the_rows(const Table& table) {
  if (table.is_array || table.width() < 2 || table.rows() < kBeyondChance) return false;
  if (table.columns.front().kind != ColumnKind::kNumbers) return false;
  const double first = first_number(table, 0);
  return (first == 0 || first == 1) && counts_rows(table, 0) && lacks_names(table);
}

Index first_difference(const Table& a, Index column_a, const Table& b, Index column_b,
                       const Control& control) {
  Index row = 0;
  const bool numbers = !a.columns[column_a].has_text() && !b.columns[column_b].has_text();
  // A float32 copy of a column is still that column.
  const bool single = is_float32(a, column_a) || is_float32(b, column_b);
  const auto rounded = [single](double cell) { return single ? static_cast<float>(cell) : cell; };
  for (; numbers && row < a.rows() && !(std::abs(a.cells(row, column_a)) >= kFirstInexact); ++row) {
    const double ours = rounded(a.cells(row, column_a));
    const double theirs = rounded(b.cells(row, column_b));
    if (ours != theirs && !(std::isnan(ours) && std::isnan(theirs))) return row;
  }
  if (row == a.rows()) return -1;
  const core::TableColumn ours = a.column_as_text(column_a, control);
  const core::TableColumn theirs = b.column_as_text(column_b, control);
  const std::vector<double> our_numbers = numbers_spelt(ours);
  const std::vector<double> their_numbers = numbers_spelt(theirs);
  for (; row < a.rows(); ++row) {
    const Index i = ours.cells<Index>()[row];
    const Index j = theirs.cells<Index>()[row];
    const bool same = i < 0 || j < 0 ? i == j
                                     : our_numbers[i] == their_numbers[j] ||
                                           (*ours.dictionary)[i] == (*theirs.dictionary)[j];
    if (!same) return row;
  }
  return -1;
}

}  // namespace trivet::files
