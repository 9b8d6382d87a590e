#include "core/formats/triangle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/numbers.hpp"
#include "core/data/text_column.hpp"
#include "core/formats/delimited/gap_marks.hpp"

namespace trivet::files {
namespace {

using Cells = std::vector<RawCell>;

struct Form {
  std::string_view text;
  char separator = kBlanks;
  bool has_header = false;
  Index count = 0;  // of the rows, if the header is PHYLIP's
};

// Between semicolons, a comma is a decimal mark.
std::optional<double> number_in(const RawCell& cell, char separator) {
  const bool comma = separator == ';' && cell.text.find(',') != std::string_view::npos;
  return is_gap(cell.text) ? std::optional<double>(NAN) : read_number(cell.text, {comma ? ',' : '.'});
}

bool is_remark(std::string_view line) { return trimmed(line) == "#" || trimmed(line).starts_with("# "); }

// None for an empty row or a comment.
Cells next_cells(Scanner& scanner) {
  Cells cells;
  const char* begin = scanner.position();
  scanner.record(cells);
  if (is_remark({begin, std::find_if(begin, scanner.position(), Scanner::is_line_end)})) return {};
  if (cells.back().text.empty()) cells.resize(filled_width(cells) == 0 ? 0 : cells.size() - 1);
  return cells;
}

// Whether each of three lines has one cell more than the one before and ends on the diagonal, or one fewer
// and begins there. Under names, the diagonal may be left out of a lower triangle.
bool are_steps(std::span<const Cells> lines, char separator, bool counted) {
  if (lines.size() < 3 || lines[0].empty()) return false;
  const Index step = std::ssize(lines[1]) - std::ssize(lines[0]);
  if (std::abs(step) != 1 || std::ssize(lines[2]) - std::ssize(lines[1]) != step || lines[2].empty())
    return false;
  const auto is_number = [&](const RawCell& cell) { return number_in(cell, separator).has_value(); };
  const std::size_t names = counted || !is_number(lines[2].front()) ? 1 : 0;
  const bool bare_name =
      step == 1 && lines[0].size() == names &&
      (number_in(lines[1].back(), separator) != 0 || number_in(lines[2].back(), separator) != 0);
  if (step == 1 && lines[0].size() > names + 1) return false;
  return std::ranges::all_of(lines.first(3), [&](const Cells& cells) {
    if (!std::all_of(cells.begin() + static_cast<Index>(names), cells.end(), is_number)) return false;
    return bare_name ||
           (cells.size() > names && number_in(step == 1 ? cells.back() : cells[names], separator) == 0);
  });
}

std::optional<Form> untitled_form_of(std::string_view text) {
  constexpr int kLinesJudged = 4;  // a header, and three rows
  Form form{text};
  std::string head;
  std::size_t third = 0;
  for (int taken = 0; taken < kLinesJudged && !text.empty();) {
    const std::string_view line = take_line(text);
    if (line.find_first_not_of(" \t,;") == std::string_view::npos || is_remark(line)) continue;
    if (++taken <= 3) third = head.size();
    head.append(line) += '\n';
  }
  for (const char sign : {',', '\t', ';'})
    form.separator = head.find(sign, third) != head.npos ? sign : form.separator;
  std::vector<Cells> lines;
  for (Scanner scanner(head, form.separator); !scanner.done();) lines.push_back(next_cells(scanner));
  if (lines.size() < 3 || lines[1].empty()) return std::nullopt;
  if (are_steps(lines, form.separator, false)) return form;
  form.has_header = true;
  const double count = lines[0].size() == 1 ? number_in(lines[0][0], form.separator).value_or(0) : 0;
  const bool blanks = form.separator == kBlanks || form.separator == '\t';
  if (blanks && count > 1 && count < kFirstInexact && count == std::floor(count)) {
    form.count = static_cast<Index>(count);
    form.separator = kBlanks;
    // The second row of any form has a name and a distance, unless the first has them.
    const Cells& row = lines[lines[1].size() > 1 ? 1 : 2];
    if (row.size() > 1 && number_in(row.back(), kBlanks) &&
        (!number_in(row[0], kBlanks) || number_in(row[1], kBlanks) == 0))
      return form;
  }
  return are_steps(std::span(lines).subspan(1), form.separator, form.count > 0) ? std::optional(form)
                                                                                : std::nullopt;
}

// A row of distances has at most a name beside its numbers, and a title at most a few numbers among its
// words.
bool is_title(std::string_view line) {
  constexpr std::size_t kLongestTitle = 1024;
  constexpr Index kNumbersInADate = 3;
  if (line.size() > kLongestTitle) return false;
  std::string text(line);
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == ';' || c == '"'; }, ' ');
  const auto words = words_in(text);
  const Index numbers =
      std::ranges::count_if(words, [](auto word) { return read_number(word, {}).has_value(); });
  const Index others = std::ssize(words) - numbers;
  return numbers <= (others > 1 ? std::max(others, kNumbersInADate) : others);
}

// An instrument's preamble may begin like a triangle, so below a title more of its rows have to fit.
bool goes_on(const Form& form) {
  constexpr Index kRowsJudged = 5;
  std::vector<Index> widths;
  std::string head;
  for (std::string_view text = form.text; !text.empty() && std::ssize(widths) <= kRowsJudged;) {
    head.assign(take_line(text)) += '\n';
    Scanner scanner(head, form.separator);
    if (const Cells cells = next_cells(scanner); !cells.empty()) widths.push_back(std::ssize(cells));
  }
  widths.erase(widths.begin(), widths.begin() + (form.has_header ? 1 : 0));
  const auto breaks_step = [&](Index a, Index b) { return b - a != widths[1] - widths[0]; };
  if (widths.size() < 2) return false;
  if (form.count > 0 && widths[0] > form.count) return true;  // PHYLIP's square
  return std::ranges::adjacent_find(widths, breaks_step) == widths.end() && widths[1] != widths[0];
}

std::optional<Form> form_of(std::string_view text) {
  constexpr int kMostTitleLines = 16;
  if (auto form = untitled_form_of(text)) return form;
  for (int titles = 0; titles < kMostTitleLines && !text.empty() && is_title(take_line(text)); ++titles) {
    if (auto form = untitled_form_of(text); form && goes_on(*form)) return form;
  }
  return std::nullopt;
}

// Above an upper triangle, a first row with a bad cell would pass for a header.
void refuse_row_as_header(const Source& source, const Form& form) {
  if (!form.has_header || form.count > 0) return;
  std::array<Cells, 3> lines;
  const char* begin = nullptr;
  Scanner scanner(form.text, form.separator);
  for (Cells& cells : lines) {
    while (cells.empty() && !scanner.done()) {
      if (lines[0].empty()) begin = scanner.position();
      cells = next_cells(scanner);
    }
  }
  const auto numbers = std::ranges::count_if(lines[0], [&](const RawCell& cell) {
    return !cell.text.empty() && number_in(cell, form.separator).has_value();
  });
  if (lines[0].size() == lines[1].size() + 1 && lines[2].size() < lines[1].size() && numbers > 1 &&
      !lines[0].front().text.empty()) {
    source.refuse(begin,
                  "this may be a header, or a damaged row of the triangle below. Mend it, or set skip to "
                  "pass over it.");
  }
}

struct Row {
  const char* begin = nullptr;
  std::string name;
  Index count = 0;  // of its numbers
};

// PHYLIP's names may hold blanks, and it wraps a long row into lines that begin with one.
std::vector<Row> read_rows(const Source& source, const Form& form, const GapMarks& gaps,
                           std::vector<double>& numbers, const Control& control) {
  std::vector<Row> rows;
  bool header = form.has_header;
  for (Scanner scanner(form.text, form.separator); !scanner.done(); check_stop(control)) {
    const char* begin = scanner.position();
    const Cells cells = next_cells(scanner);
    if (cells.empty() || std::exchange(header, false)) continue;
    const bool wrapped = form.count > 0 && !rows.empty() && (*begin == ' ' || *begin == '\t') &&
                         number_in(cells.front(), form.separator);
    if (!wrapped) rows.push_back({begin});
    Row& row = rows.back();
    for (const RawCell& cell : cells) {
      if (cell.broken) source.refuse(begin, kBrokenQuote);
      const auto number = gaps.is_stated(cell.text) ? NAN : number_in(cell, form.separator);
      const bool named = form.count > 0 || (rows.size() == 1 ? !number : !rows.front().name.empty());
      if (row.count == 0 && (row.name.empty() ? named : !number && form.count > 0)) {
        source.require_utf8(begin, cell.text);
        row.name.append(row.name.empty() ? "" : " ").append(cell.unescaped());
        continue;
      }
      if (!number)
        source.refuse(begin, fmt::format("{} stands where a distance belongs.", excerpt(cell.text)));
      numbers.push_back(*number);
      ++row.count;
    }
  }
  return rows;
}

Table beside_names(const Source& source, const std::vector<Row>& rows, const core::Value& square) {
  TextCoder names(square.rows);
  for (const Row& row : rows) names.add(row.name);
  std::vector<core::TableColumn> columns{std::move(names).finish()};
  for (Index c = 0; c < square.rows; ++c) {
    columns.push_back({.name = rows[c].name,
                       .data = core::Storage(square.data, square.cells<double>().data() + c),
                       .stride = square.rows});
  }
  Table table = table_of_value(source.name, core::Value::table_of(square.rows, std::move(columns)));
  table.columns.front().row_names = true;
  return table;
}

}  // namespace

core::Value square_of(std::span<const double> numbers, Index order, Listed listed, std::string_view file,
                      const Control& control) {
  core::Value square = new_matrix(TRIVET_FLOAT64, order, order, file, control);
  square.kind = TRIVET_SQUARE;
  const auto cells = square.cells<double>();
  auto number = numbers.begin();
  for (Index row = 0; row < order; ++row) {
    cells[row * order + row] = 0;
    for (Index c = 0; c < order; ++c) {
      if (!(c < row ? listed.lower : c == row ? listed.diagonal : listed.upper)) continue;
      if (!listed.lower || !listed.upper) cells[c * order + row] = *number;
      cells[row * order + c] = *number++;
    }
  }
  return square;
}

bool is_triangle(std::string_view bytes) { return form_of(bytes).has_value(); }

Table read_triangle(Contents contents, const ReadOptions& options, const Control& control) {
  const Source source = as_text(contents, options.encoding, control);
  const Form form = form_of(without_lines(source.text, options.skip.value_or(0))).value_or(Form());
  const char* format = form.count > 0 ? "PHYLIP's distances" : "a triangle of distances";
  refuse_row_as_header(source, form);
  std::vector<double> numbers;
  const std::vector<Row> rows = read_rows(source, form, {options.gaps, {}}, numbers, control);
  const Index order = std::ssize(rows);
  if (order < 2 || (form.count > 0 && form.count != order)) {
    throw BadInput(fmt::format("{}: it begins as {} of {} rows, but has {}. If it is a table, set skip.",
                               source.name, format, form.count, order));
  }
  Listed listed{.lower = rows[1].count >= rows[0].count, .upper = rows[1].count <= rows[0].count};
  listed.diagonal = rows[0].count == listed.in_row(0, order) || (listed.lower && listed.upper);
  for (Index i = 0; i < order; ++i) {
    if (rows[i].count == listed.in_row(i, order)) continue;
    source.refuse(
        rows[i].begin,
        fmt::format(
            "this row has {}, but in {} between {} rows it has {}. Mend it, or take blanks out of its name.",
            counted(rows[i].count, "number"), format, order, listed.in_row(i, order)));
  }
  const core::Value square = square_of(numbers, order, listed, source.name, control);
  Table table =
      rows[0].name.empty() ? table_of_value(source.name, square) : beside_names(source, rows, square);
  table.notes = {fmt::format("read as {}", format)};
  return table;
}

}  // namespace trivet::files
