#include "core/formats/delimited/layout.hpp"

#include <fmt/core.h>

#include <set>
#include <span>

#include "core/base/text.hpp"

namespace trivet::files {
namespace {

[[noreturn]] void refuse_width(const Sample& sample, Index row) {
  const Index cells = std::ssize(sample.cells(row));
  const bool comma = sample.dialect.separator == ',' && cells < sample.width;
  sample.source->refuse(sample.records[row].begin,
                        fmt::format("this line has {}, but the rows below have {}. Mend it, or set skip to "
                                    "the number of lines above the table.{}",
                                    counted(cells, "cell"), sample.width,
                                    comma ? R"( If the commas are decimal marks, set decimal = ",".)" : ""));
}

bool is_comment(const Sample& sample, Index row) {
  return is_comment(sample.cells(row), sample.dialect.separator, sample.width);
}

bool fits(const Sample& sample, Index row) {
  const auto& cells = sample.cells(row);
  return (std::ssize(cells) >= sample.filled && filled_width(cells) <= sample.width) ||
         sample.lacks_first_name(row);
}

// A spreadsheet pads a title with empty cells.
bool is_title(const Sample& sample, Index row) {
  return sample.filled > 1 && filled_width(sample.cells(row)) == 1 &&
         sample.is_word(sample.cells(row).front());
}

// The header, or with none the first row of data. Of the full rows above the first clean one, the header is
// that with the most names; of equals, the first after an empty row or a comment.
Index top_row(const Sample& sample) {
  Index top = -1;
  Index most = 0;
  for (Index row = 0; row <= sample.typical.front(); ++row) {
    if (is_comment(sample, row) || !fits(sample, row)) continue;
    if (sample.all_text() && !is_title(sample, row) && !sample.cells(row).front().text.starts_with("# "))
      return row;
    auto [words, numbers] = sample.evidence(row);
    // The empty corner above row names is as good as a name, or a row of units would outdo the header.
    if (words > 0 && sample.numeric.front() && sample.cells(row).front().text.empty()) ++words;
    const bool apart = sample.records[row].after_empty_row || (top >= 0 && *sample.records[top].begin == '#');
    if (words == 0 && !numbers.empty()) {
      const bool begins_table = apart || sample.is_counting(row);
      return top < 0 || (begins_table && is_title(sample, top)) ? row : top;
    }
    const bool better = numbers.empty() && words > 0 && (words > most || (words == most && apart));
    if (top < 0 || better || (words > 0 && is_title(sample, top))) {
      top = row;
      most = words;
    }
  }
  return top < 0 ? sample.typical.front() : top;
}

Index first_uncommented(const Sample& sample) {
  Index row = 0;
  while (row < sample.typical.front() && is_comment(sample, row)) ++row;
  return row;
}

void take_names(const Sample& sample, Index top, Layout& layout) {
  const auto& cells = sample.cells(top);
  const bool shifted = sample.lacks_first_name(top);
  layout.row_names = shifted || (cells.front().text.empty() && filled_width(cells) > 1);
  layout.least_width = std::max(sample.filled, filled_width(cells));
  if (sample.is_counting(top)) {
    layout.notes.emplace_back("the row that counts from 0 is taken for a header");
    return;
  }
  layout.padded_names.resize(shifted ? 1 : 0);
  for (const RawCell& cell : cells) {
    if (cell.broken) sample.source->refuse(sample.records[top].begin, kBrokenQuote);
    sample.source->require_utf8(sample.records[top].begin, cell.text);
    layout.padded_names.push_back(cell.unescaped());
  }
  for (const std::string& name : layout.padded_names) layout.names.emplace_back(trimmed(name));
  // numpy.savetxt writes its header as a comment.
  if (layout.names.front().starts_with("# ") && !cells.front().quoted) layout.names.front().erase(0, 2);
  layout.names.resize(sample.width);
}

// The names in "# x y z", just above rows that blanks separate; or none.
std::vector<std::string> names_in_comment(const Sample& sample, Index row) {
  const auto& cells = sample.cells(row);
  if (cells.front().text != "#" || std::ssize(cells) != sample.width + 1) return {};
  std::vector<std::string> names;
  for (const RawCell& cell : std::span(cells).subspan(1)) {
    if (!sample.is_word(cell) || cell.text.ends_with(':') || !is_utf8(cell.text)) return {};
    names.push_back(cell.unescaped());
  }
  return names;
}

// A line above the table is skipped, unless it may be a damaged row or a header that does not fit.
void pass_preamble(const Sample& sample, Index top, bool header, Layout& layout) {
  const char separator = sample.dialect.separator;
  bool skipped = false;
  for (Index row = 0; row < top; ++row) {
    const auto& cells = sample.cells(row);
    if (is_comment(sample, row)) continue;
    const bool wordless =
        std::none_of(cells.begin(), cells.end(), [&](auto& cell) { return sample.is_word(cell); });
    const bool adjoins = row + 1 == top && !sample.records[top].after_empty_row;
    const auto& first = sample.cells(top);
    const bool whole = !first.front().has_decimal_mark() && !first.back().has_decimal_mark();
    const bool over_decimal_commas = sample.width == 2 && separator == ',' && whole;
    // Between blanks a title has many cells, so only one that R could have written is in doubt.
    const bool may_be_row = separator == kBlanks
                                ? std::ssize(cells) + 1 == sample.width && !first.front().has_decimal_mark()
                                : filled_width(cells) > 1 || over_decimal_commas;
    if (!header && (wordless || (adjoins && may_be_row))) refuse_width(sample, row);
    skipped = true;
  }
  if (skipped) {
    layout.notes.push_back(fmt::format("the table begins at line {}; the text above it is skipped",
                                       line_at(sample.source->text, sample.records[top].begin)));
  }
}

// With no header, one column with decimal commas looks like two of whole numbers. Whole numbers are seldom
// written 05 or -0, and a long column of them seldom runs through the single digits and no further, as tenths
// do. Either puts the file in doubt; without them, nothing speaks for one column.
void weigh_decimal_commas(const Sample& sample, Index top, Layout& layout) {
  constexpr std::size_t kMostDigitsByChance = 7;
  if (sample.dialect.separator != ',' || sample.width != 2) return;
  const Record* telling = nullptr;
  std::set<std::string_view> fractions;
  for (const Record& record : std::span(sample.records).subspan(top)) {
    if (record.cells.size() != 2) continue;
    const std::string_view whole = record.cells[0].text;
    const std::string_view fraction = record.cells[1].text;
    if (whole.empty() || fraction.empty() || record.cells[0].has_decimal_mark()) return;
    if (!read_number({whole.data(), fraction.data() + fraction.size()}, {',', true})) return;
    const bool odd = whole == "-0" || (fraction.size() > 1 && fraction.front() == '0');
    if (odd && telling == nullptr) telling = &record;
    fractions.insert(fraction);
  }
  const bool tenths =
      sample.size() > top + kFewRows && fractions.size() > kMostDigitsByChance &&
      std::ranges::all_of(fractions, [](std::string_view digits) { return digits.size() == 1; });
  if (telling != nullptr || tenths) {
    sample.source->refuse(telling != nullptr ? telling->begin : sample.records[top].begin,
                          R"(this may be one number or two. Set decimal = "," if the comma is )"
                          R"(a decimal mark, or separator = "comma" if it parts columns.)");
  }
  layout.notes.emplace_back(R"(read as two columns; for one with decimal commas, set decimal = ",")");
}

// A program that quotes even its numbers also quotes its gaps. Only among two-letter codes is "NA" then text.
std::vector<bool> columns_with_quoted_gaps(const Sample& sample) {
  std::vector<Index> lead_of_codes(sample.width);
  for (const Index row : sample.typical) {
    for (Index column = 0; column < sample.width; ++column) {
      const RawCell& cell = sample.cells(row)[column];
      if (!cell.quoted && !cell.text.empty()) return {};
      lead_of_codes[column] += is_code(cell.text)     ? (is_gap(cell.text) ? 0 : 1)
                               : sample.is_word(cell) ? -1
                                                      : 0;
    }
  }
  std::vector<bool> columns;
  for (const Index lead : lead_of_codes) columns.push_back(lead < 0 && !sample.all_text());
  return columns;
}

// No separator gives a triangle even rows, so one that its own reader passed over would be a column of text.
void refuse_triangle(const Sample& sample) {
  constexpr Index kStepsJudged = 3;
  if (sample.size() < kStepsJudged) return;
  std::vector<Index> widths;
  for (const Record& record : std::span(sample.records).last(kStepsJudged)) {
    std::string line(record.begin, record.end);
    std::ranges::replace_if(
        line, [](char c) { return c == ',' || c == ';' || Scanner::is_line_end(c); }, ' ');
    const auto words = words_in(line);
    const auto is_number = [](std::string_view word) { return read_number(word, {}).has_value(); };
    if (words.empty() || !std::all_of(words.begin() + 1, words.end(), is_number)) return;
    if (words.size() > 2 && sample.number(record.cells.front())) return;  // such as 1 234,5
    widths.push_back(std::ssize(words));
  }
  if (std::abs(widths[1] - widths[0]) != 1 || widths[2] - widths[1] != widths[1] - widths[0]) return;
  sample.source->refuse(
      sample.records[sample.size() - kStepsJudged].begin,
      "each line here differs from the last by one cell, as in a triangle of distances. Set skip "
      "to the number of lines above its first row, and give it its diagonal of zeros. If this is "
      "a single column, set separator = \"tab\".");
}

const char* end_of_gaps(const Layout& layout) {
  const std::string_view body = layout.body;
  if (layout.empty_rows == EmptyRows::kGaps) return body.end();
  if (layout.empty_rows != EmptyRows::kGapsAmongRows) return body.begin();
  return body.begin() + (body.find_last_not_of(std::string(" \t\r\n\"") + layout.dialect.separator) + 1);
}

}  // namespace

Layout find_layout(const Source& source, const ReadOptions& options) {
  Sample sample = sample_table(source, options);
  if (sample.typical.empty()) throw BadInput(fmt::format("{}: the file has no rows.", source.name));
  if (sample.width == 1 && options.separator.empty()) refuse_triangle(sample);
  sample.survey();
  const Index top = options.skip ? first_uncommented(sample) : top_row(sample);
  if (!fits(sample, top)) refuse_width(sample, top);
  const bool header = options.header ? *options.header : is_header(sample, top);
  Layout layout{.dialect = sample.dialect, .width = sample.width, .least_width = sample.filled};
  layout.dialect.gaps.quotes_gaps = columns_with_quoted_gaps(sample);
  if (header) take_names(sample, top, layout);
  if (!header && !options.header && top > 0) layout.names = names_in_comment(sample, top - 1);
  pass_preamble(sample, top, header, layout);
  if (!header && options.separator.empty() && options.decimal.empty())
    weigh_decimal_commas(sample, top, layout);
  const Record& record = sample.records[top];
  // With nothing above them, empty rows may be the table's first.
  const char* begin = header ? record.end : top == 0 ? sample.begin : record.begin;
  layout.body = source.text.substr(begin - source.text.data());
  // A row of gaps would still have its name.
  const bool named_rows = layout.row_names && options.empty_rows == EmptyRows::kInDoubt;
  layout.empty_rows = named_rows ? EmptyRows::kSkip : options.empty_rows;
  layout.gaps_end = end_of_gaps(layout);
  return layout;
}

}  // namespace trivet::files
