// Chooses a table's separator and decimal mark.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "core/base/text.hpp"
#include "core/formats/delimited/sample.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

// A sample reaches past an instrument's long preamble, and holds a few rows however wide they are.
constexpr std::ptrdiff_t kSampleBytes = 48 << 10;
constexpr std::size_t kLeastSampleRecords = 8;

char stated_separator(const std::string& word) {
  const std::map<std::string, char> words{{"comma", ','},     {"semicolon", ';'},  {"tab", '\t'},
                                          {"\\t", '\t'},      {"blank", kBlanks},  {"blanks", kBlanks},
                                          {"space", kBlanks}, {"spaces", kBlanks}, {"whitespace", kBlanks}};
  if (const auto found = words.find(lowercase(word)); found != words.end()) {
    return found->second;
  }
  const auto c = static_cast<unsigned char>(word.front());
  const bool usable = (std::ispunct(c) != 0 || std::isblank(c) != 0) && word.find_first_of("\"+-.") != 0;
  if (word.size() != 1 || !usable) {
    throw BadInput(fmt::format(
        "separator {} is not known. Give comma, semicolon, tab, blank or a sign such as |.", excerpt(word)));
  }
  return word.front();
}

// A comment whatever the table's width may be.
bool is_remark(const std::vector<RawCell>& cells) {
  const RawCell& first = cells.front();
  return !first.quoted && (first.text == "#" || first.text.starts_with("# ") || first.text.starts_with("##"));
}

std::vector<Record> first_records(const Source& source, std::string_view text, char separator) {
  std::vector<Record> records;
  Scanner scanner(text, separator);
  std::vector<RawCell> cells;
  std::ptrdiff_t bytes = 0;
  bool after_empty_row = false;
  while (!scanner.done() && (bytes < kSampleBytes || records.size() < kLeastSampleRecords)) {
    const char* begin = scanner.position();
    scanner.record(cells);
    if (std::ssize(cells) > kMostColumns) {
      source.refuse(begin, fmt::format("the row has more than {} cells, which is the limit.", kMostColumns));
    }
    if (filled_width(cells) == 0) {
      after_empty_row = true;
      continue;
    }
    if (!records.empty() && is_remark(records.back().cells) && is_remark(cells)) {
      records.pop_back();  // of a run of comments, only the last may be a header
    } else {
      bytes += scanner.position() - begin;
    }
    records.push_back({begin, scanner.position(), cells, after_empty_row});
    after_empty_row = false;
  }
  return records;
}

// The later half of the records that are surely no comments; or, where all may be, of them all.
std::vector<Index> later_half(const std::vector<Record>& records) {
  std::vector<Index> rows;
  const auto marked = [](const Record& record) { return record.cells.front().text.starts_with('#'); };
  const bool all_marked = records.size() > 1 && std::all_of(records.begin() + 1, records.end(), marked);
  for (Index i = 0; i < std::ssize(records); ++i) {
    if (all_marked || !marked(records[i])) {
      rows.push_back(i);
    }
  }
  rows.erase(rows.begin(), rows.begin() + std::ssize(rows) / 2);
  return rows;
}

// A sample, and how well its dialect accounts for the text.
struct Trial {
  Sample sample;
  double regular = 0;  // the share of the later records that have the commonest width
  double numeric = 0;  // the share of their text that is numbers

  [[nodiscard]] bool splits() const { return sample.width > 1 && regular >= 0.5; }
  [[nodiscard]] double merit() const { return regular * (1 + numeric); }
  [[nodiscard]] bool perfect() const { return splits() && regular == 1 && numeric == 1; }
};

// Cells that are numbers under only one decimal mark vote for it. "1,234" and "1.234" could be either.
// Between semicolons, which spreadsheets use where the comma is taken, the first is a fraction and the second
// in doubt.
char likely_decimal(const Sample& sample, std::string_view text) {
  Index points = 0;
  Index commas = 0;
  Index either = 0;
  for (const Index row : sample.typical) {
    for (const RawCell& cell : sample.cells(row)) {
      if (!cell.has_decimal_mark()) continue;
      const bool by_point = read_number(cell.text, {'.', true}).has_value();
      const bool by_comma = read_number(cell.text, {',', true}).has_value();
      points += by_point && !by_comma ? 1 : 0;
      commas += by_comma && !by_point ? 1 : 0;
      either += by_point && by_comma ? 1 : 0;
    }
  }
  const bool semicolons = sample.dialect.separator == ';' && sample.width > 1;
  if (semicolons && points == 0 && (either > 0 || text.find('.') == std::string_view::npos)) return ',';
  return commas > points ? ',' : '.';
}

double numeric_share(const Sample& sample) {
  double numeric = 0;
  double all = 0;
  for (const Index row : sample.typical) {
    for (const RawCell& cell : sample.records[row].cells) {
      const auto length = static_cast<double>(
          is_gap(cell.text) || sample.dialect.gaps.is_stated(cell.text) ? 0 : cell.text.size());
      all += length;
      numeric += read_number(cell.text, {sample.dialect.notation.decimal, true}) ? length : 0;
    }
  }
  return all == 0 ? 0 : numeric / all;
}

Trial try_separator(const Source& source, std::string_view text, char separator, const ReadOptions& options) {
  Trial trial;
  Sample& sample = trial.sample;
  sample.source = &source;
  sample.begin = text.data();
  sample.dialect.separator = separator;
  sample.records = first_records(source, text, separator);
  const auto later = later_half(sample.records);
  std::map<Index, std::vector<Index>> by_width;
  for (const Index row : later) {
    by_width[std::ssize(sample.records[row].cells)].push_back(row);
  }
  for (const auto& [width, rows] : by_width) {
    const bool tie = rows.size() == sample.typical.size();
    // Of widths as common, the first record's is kept, or else the largest.
    if (rows.size() > sample.typical.size() || (tie && sample.width != std::ssize(sample.cells(0)))) {
      sample.width = width;
      sample.typical = rows;
    }
  }
  const bool stated = !options.decimal.empty();
  sample.dialect.notation = {stated ? options.decimal.front() : likely_decimal(sample, text), stated};
  sample.dialect.gaps = {options.gaps, sample.dialect.notation};
  trial.regular =
      later.empty() ? 0 : static_cast<double>(sample.typical.size()) / static_cast<double>(later.size());
  trial.numeric = numeric_share(sample);
  return trial;
}

// Blanks also stand within names and dates, so they win only where they make better numbers than any sign.
Trial best_trial(const Source& source, std::string_view text, const ReadOptions& options) {
  // One column has no separator. This sign stands in: it leaves decimal commas whole.
  Trial best = try_separator(source, text, ';', options);
  const auto& records = best.sample.records;
  const std::string_view head = records.empty() ? "" : std::string_view(text.data(), records.back().end);
  const auto occurs = [&](char sign) { return head.find(sign) != std::string_view::npos; };
  for (const char sign : {'\t', ',', '|'}) {
    if (!occurs(sign) || best.perfect()) {
      continue;
    }
    Trial trial = try_separator(source, text, sign, options);
    // A decimal comma could also separate only if every fraction were in quotes.
    const bool cuts_numbers = sign == ',' && options.decimal == "," && !occurs('"');
    // A bar is often part of a text, so it has to yield numbers.
    const bool plausible = trial.splits() && !cuts_numbers && (sign != '|' || trial.numeric > 0);
    if (plausible && (!best.splits() || trial.merit() > best.merit())) {
      best = std::move(trial);
    }
  }
  if (!best.perfect() && (occurs(' ') || occurs('\t'))) {
    Trial blanks = try_separator(source, text, kBlanks, options);
    // One column of labels such as "class 1", under its name.
    const bool labels = blanks.sample.width == 2 && blanks.sample.cells(0).size() == 1 && blanks.numeric < 1;
    if (best.splits() ? blanks.perfect() : blanks.splits() && blanks.numeric > 0 && !labels) {
      return blanks;
    }
  }
  return best;
}

}  // namespace

Sample sample_table(const Source& source, const ReadOptions& options) {
  if (!options.decimal.empty() && options.decimal != "." && options.decimal != ",") {
    throw BadInput(fmt::format(R"(decimal {} is not known. Give "." or ",".)", excerpt(options.decimal)));
  }
  std::string_view text = without_lines(source.text, options.skip.value_or(0));
  std::string separator = options.separator;
  constexpr std::string_view kHint = "sep=";  // a first line such as "sep=;" tells Excel the separator
  if (text.starts_with(kHint) && text.find_first_of("\r\n") == kHint.size() + 1) {
    separator = separator.empty() ? text.substr(kHint.size(), 1) : separator;
    text = without_lines(text, 1);
  }
  return separator.empty() ? best_trial(source, text, options).sample
                           : try_separator(source, text, stated_separator(separator), options).sample;
}

}  // namespace trivet::files
