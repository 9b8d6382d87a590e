#include "core/formats/delimited/layout.hpp"

#include <fmt/core.h>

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
// written 05 or -0, so such a row puts the file in doubt; without one, nothing tells the two apart.
void weigh_decimal_commas(const Sample& sample, Index top, Layout& layout) {
  if (sample.dialect.separator != ',' || sample.width != 2) return;
  const Record* telling = nullptr;
  for (const Record& record : std::span(sample.records).subspan(top)) {
    if (record.cells.size() != 2) continue;
    const std::string_view whole = record.cells[0].text;
    const std::string_view fraction = record.cells[1].text;
    if (whole.empty() || fraction.empty() || record.cells[0].has_decimal_mark()) return;
    if (!read_number({whole.data(), fraction.data() + fraction.size()}, {',', true})) return;
    const bool odd = whole == "-0" || (fraction.size() > 1 && fraction.front() == '0');
    if (odd && telling == nullptr) telling = &record;
  }
  if (telling != nullptr) {
    sample.source->refuse(telling->begin,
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

// Spreadsheets save the blank rows below a table too.
std::string_view without_blank_end(std::string_view body, char separator) {
  const std::size_t last = body.find_last_not_of(std::string(" \t\r\n") + separator);
  return body.substr(0, last == std::string_view::npos ? 0 : body.find_first_of("\r\n", last) + 1);
}

}  // namespace

Layout find_layout(const Source& source, const ReadOptions& options) {
  Sample sample = sample_table(source, options);
  if (sample.typical.empty()) throw BadInput(fmt::format("{}: the file has no rows.", source.name));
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
  layout.body = source.text.substr((header ? record.end : record.begin) - source.text.data());
  layout.rows_of_gaps = options.rows_of_gaps;
  if (layout.rows_of_gaps) layout.body = without_blank_end(layout.body, layout.dialect.separator);
  return layout;
}

}  // namespace trivet::files
