#include "core/formats/delimited/write_delimited.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/base/text.hpp"
#include "core/formats/delimited/delimited_text.hpp"

namespace trivet::files {
namespace {

constexpr std::string_view kGapText = "NA";

bool looks_like_gap(std::string_view text) {
  return !text.empty() && !begins_as_word(text) && (is_gap(text) || is_placeholder(text));
}

// Quotes around the two-letter codes of such a column show that its bare NA is not one of them.
std::vector<bool> texts_with_gaps(std::span<const Part> parts) {
  std::vector<bool> gappy;
  for (const Part& part : parts) {
    for (const Index column : part.columns) {
      bool found = false;
      for (Index row = 0; part.is_text(column) && !found && row < part.row_count(); ++row)
        found = part.source_row(row) < 0 || part.integer(part.source_row(row), column) < 0;
      gappy.push_back(found);
    }
  }
  return gappy;
}

// A name that is written as it was read gets its padding back.
std::string padded(const std::string& name, const Part& part, Index column) {
  if (part.typed == nullptr || column >= std::ssize(part.typed->padded_names)) return name;
  const std::string& typed = part.typed->padded_names[column];
  return trimmed(typed) == name ? typed : name;
}

// Names that a reader takes for a header, and can look up.
std::vector<std::string> header_names(std::span<const Part> parts) {
  std::vector<std::string> names;
  std::unordered_map<std::string, int> uses;
  const bool alone = parts.size() == 1 && parts.front().names.size() == 1;
  for (const Part& part : parts) {
    for (std::size_t i = 0; i < part.names.size(); ++i) {
      std::string name = part.names[i];
      if (name.empty() && (alone || !names.empty())) name = "row_name";
      if (read_number(name, {'.', true}) || looks_like_gap(name)) {
        name.insert(0, "column_");
      }
      const std::string given = name;
      while (uses[name]++ > 0)
        name = fmt::format("{}_{}", given, name == given ? uses[given] : ++uses[given]);
      names.push_back(padded(name, part, part.columns[i]));
    }
  }
  return names;
}

// Spells rows. Every cell is followed by a separator, and the last of those becomes the line end.
class Speller {
 public:
  // `gappy` says, for each column of the file, whether it is computed text with gaps.
  Speller(std::string& text, char separator, const std::vector<bool>& gappy)
      : text_(text), separator_(separator), one_column_(gappy.size() == 1), gappy_(gappy) {}

  void words(std::string_view words, bool quoted = false) {
    // Other separators are quoted too: a spreadsheet that splits at ";" must find no formula after one.
    quoted = quoted || words.starts_with('#') || trimmed(words) != words || (words.empty() && one_column_) ||
             std::any_of(words.begin(), words.end(), [&](char c) {
               return c == ',' || c == ';' || c == '"' || c == '|' || c == '\t' || c == '\n' || c == '\r' ||
                      (c == ' ' && one_column_);
             });
    if (quoted) text_ += '"';
    if (resembles_formula(words) && !read_number(words, {})) text_ += '\'';
    for (const char c : words) {
      if (c == '"') text_ += '"';
      text_ += c;
    }
    if (quoted) text_ += '"';
    text_ += separator_;
  }

  void part(const Part& part, Index row) {
    const bool typed = row >= 0 && part.typed != nullptr;
    if (typed) part.typed->split_row(row, record_);
    for (const Index column : part.columns) {
      if (row < 0) {
        plain(kGapText);
      } else if (typed) {
        typed_cell(part, row, column);
      } else {
        computed_cell(part, row, column);
      }
      ++column_;
    }
  }

  void end_row() {
    text_.back() = '\n';
    column_ = 0;
  }

 private:
  void plain(std::string_view cell) {
    text_ += cell;
    text_ += separator_;
  }

  // A number keeps its digits, but takes the decimal point of the file that it goes to.
  void typed_cell(const Part& part, Index row, Index column) {
    const Table& table = *part.table;
    const RawCell cell = column < std::ssize(record_) ? record_[column] : RawCell();
    const GapMarks& gaps = part.typed->dialect.gaps;
    if (gaps.is_stated(cell.text)) return plain(kGapText);
    if (table.columns[column].kind == ColumnKind::kText) {
      const bool sure_text = (cell.quoted || gaps.are_stated()) && !gaps.among_words(cell, column);
      return words(cell.unescaped(), sure_text && (looks_like_gap(cell.text) || is_code(cell.text)));
    }
    if (std::isnan(table.cells(row, column)))  // an empty line is no row
      return cell.text.empty() && one_column_ ? plain(kGapText) : words(cell.unescaped());
    const Notation notation = part.typed->dialect.notation;
    const bool common = std::all_of(cell.text.begin(), cell.text.end(), [](char c) {
      return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E';
    });
    if (common && notation.decimal == '.') return plain(cell.text);
    plain(respell_number(cell.text, notation));
  }

  void computed_cell(const Part& part, Index row, Index column) {
    if (part.is_truth(column) && !std::isnan(part.value(row, column)))
      return plain(part.value(row, column) != 0 ? "True" : "False");
    if (part.is_integer(column)) {
      const Index number = part.integer(row, column);
      if (number < 0 && (part.negative_is_gap || part.is_text(column))) return plain(kGapText);
      if (part.is_text(column)) {
        const std::string& text = (*part.value.table[column].dictionary)[number];
        return words(text, looks_like_gap(text) || (gappy_[column_] && is_code(text)));
      }
      append_number(text_, number);
    } else {
      const double number = part.value(row, column);
      if (std::isnan(number)) return plain(kGapText);
      append_number(text_, number);
    }
    text_ += separator_;
  }

  std::string& text_;
  char separator_;
  bool one_column_;
  const std::vector<bool>& gappy_;
  std::size_t column_ = 0;  // of the file
  std::vector<RawCell> record_;
};

}  // namespace

void write_delimited(OutputFile& file, std::span<const Part> parts, char separator,
                     std::span<const std::string> remarks, const Control& control) {
  auto names = header_names(parts);
  if (names.empty()) return;
  for (const std::string& remark : remarks) names.back().append(kRemarkMark).append(remark);
  const std::vector<bool> gappy = texts_with_gaps(parts);
  std::string header;
  Speller header_speller(header, separator, gappy);
  for (const std::string& name : names) header_speller.words(name);
  header_speller.end_row();
  file.write(header);
  constexpr Index kCellBytes = 16;
  write_rows(file, parts.front().row_count(), kCellBytes * std::ssize(names), control,
             [&](Index begin, Index end, std::string& text) {
               Speller speller(text, separator, gappy);
               for (Index row = begin; row < end; ++row) {
                 for (const Part& part : parts) speller.part(part, part.source_row(row));
                 speller.end_row();
               }
             });
}

}  // namespace trivet::files
