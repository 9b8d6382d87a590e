#include "core/formats/delimited/delimited_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/text_column.hpp"

namespace trivet::files {
namespace {

std::string cure(std::string_view word, char decimal, bool first_row) {
  const char other = decimal == '.' ? ',' : '.';
  if (!is_utf8(word)) return R"(Set encoding, for example to "windows-1252")";
  if (read_number(word, {decimal, true})) {
    return fmt::format(R"(Set decimal = "{}" if that groups thousands, or "{}" if it is a fraction)", decimal,
                       other);
  }
  if (read_number(word, {other, true})) {
    return fmt::format(R"(Use one decimal mark throughout, and set decimal = "{}" if it is this one)", other);
  }
  const bool may_be_heading = first_row && word.find_first_of("0123456789#") == std::string_view::npos;
  return may_be_heading
             ? "Mend the cell, remove a row of units, or set skip to the number of lines above the header"
             : "Write it as a plain number or NA";
}

// A column's distinct cells, each with its code or -1.
using Spellings = std::unordered_map<std::string_view, Index>;

constexpr std::string_view kNa = "NA";

// Among bare two-letter codes, pandas writes Namibia as NA and a gap as nothing, while readr writes a gap as
// NA and Namibia as "NA". With neither sign in the column, the user has to say.
bool is_bare_na_a_code(const Source& source, const Spellings& bare, const Spellings& quoted) {
  const auto found = bare.find(kNa);
  if (found == bare.end() || quoted.contains(kNa)) return false;
  const auto is_text = [](const auto& entry) { return entry.second >= 0; };
  const Index texts = std::ranges::count_if(bare, is_text) + std::ranges::count_if(quoted, is_text);
  const Index codes =
      std::ranges::count_if(bare, [&](const auto& entry) { return is_text(entry) && is_code(entry.first); });
  if (2 * codes <= texts) return false;
  if (std::ssize(bare) + std::ssize(quoted) > texts + 1) return true;  // gaps have another mark
  source.refuse(
      found->first.data(),
      R"(NA stands among two-letter codes, so it may be one of them. Set gaps = "" if it is, or gaps = "NA" if it is a gap.)");
}

}  // namespace

void DelimitedText::split_row(Index row, std::vector<RawCell>& cells) const {
  Scanner(source.text.substr(row_starts[row] - source.text.data()), dialect.separator).record(cells);
}

std::vector<RawCell> DelimitedText::split_column(Index column, const Control& control) const {
  const std::scoped_lock lock(mutex_);
  const bool restart = cursors_.empty() || cursor_column_ > column;
  const Index first = restart ? 0 : cursor_column_;
  auto cursors = restart ? row_starts : std::exchange(cursors_, {});
  std::vector<RawCell> cells(cursors.size());
  constexpr Index kCellBytes = 16;
  for_each_range(control, std::ssize(cells), kCellBytes * (column - first + 1), [&](Index begin, Index end) {
    Scanner scanner(source.text, dialect.separator);
    for (Index row = begin; row < end; ++row) {
      for (Index at = first; at <= column && cursors[row] != nullptr; ++at) {
        scanner.move_to(cursors[row]);
        const RawCell cell = scanner.cell();
        if (at == column) cells[row] = cell;
        cursors[row] = scanner.next_cell() ? scanner.position() : nullptr;
      }
    }
  });
  cursors_ = std::move(cursors);
  cursor_column_ = column + 1;
  return cells;
}

std::optional<Index> DelimitedText::line_of(Index row) const { return line_at(source.text, row_starts[row]); }

std::string DelimitedText::cell(Index row, Index column) const {
  std::vector<RawCell> record;
  split_row(row, record);
  return column < std::ssize(record) ? record[column].unescaped() : "";
}

void DelimitedText::visit(Index column, const Control& control,
                          const std::function<void(std::string_view)>& use) const {
  for (const RawCell& cell : split_column(column, control)) {
    if (!dialect.gaps.among_words(cell, column)) use(cell.padded());
  }
}

// Equal texts may be spelt in several ways, as with and without quotes. Each spelling is unescaped once.
core::TableColumn DelimitedText::coded(Index column, const Control& control) const {
  const std::vector<RawCell> cells = split_column(column, control);
  core::Storage codes = core::allocate(std::ssize(cells) * Index{sizeof(Index)});
  std::array<Spellings, 2> seen;  // without quotes, and within
  std::vector<std::string> texts;
  const std::span code(static_cast<Index*>(codes.get()), cells.size());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (row % (1 << 16) == 0) check_stop(control);
    const auto [entry, added] = seen[cells[row].quoted ? 1 : 0].try_emplace(cells[row].padded(), -1);
    if (added && !dialect.gaps.among_words(cells[row], column)) {
      source.require_utf8(cells[row].text.data(), cells[row].text);
      entry->second = std::ssize(texts);
      texts.push_back(cells[row].unescaped());
    }
    code[row] = entry->second;
  }
  if (!dialect.gaps.are_stated() && is_bare_na_a_code(source, seen[0], seen[1])) {
    for (std::size_t row = 0; row < cells.size(); ++row)
      code[row] = code[row] < 0 && cells[row].text == kNa ? std::ssize(texts) : code[row];
    texts.emplace_back(kNa);
  }
  return text_column(std::move(codes), std::ssize(cells), std::move(texts));
}

StrayCell DelimitedText::stray(Index column) const {
  const std::string_view word = first_words[column];
  const Index row = std::ranges::upper_bound(row_starts, word.data()) - row_starts.begin() - 1;
  return {row, cure(word, dialect.notation.decimal, row == 0)};
}

}  // namespace trivet::files
